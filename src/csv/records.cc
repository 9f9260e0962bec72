// Matches headings to columns, and cells to values.
#include "src/csv/records.h"

#include <algorithm>
#include <charconv>

#include "tidepool/detail/concat.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::csv {
namespace {

using detail::concat;

constexpr std::size_t kMostTitleRows = 10;
constexpr std::size_t kMostQuotedBytes = 60;

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string_view::npos ? std::string_view()
                                         : text.substr(first, text.find_last_not_of(" \t") + 1 - first);
}

std::string shown(std::string_view text) {
  return concat("`", text.substr(0, kMostQuotedBytes), text.size() > kMostQuotedBytes ? "...`" : "`");
}

bool is_blank(const Field& field) { return trimmed(field.text).empty(); }

// Whether `mark` could be grouping thousands, as in 1,234.
bool may_group_thousands(std::string_view number, char mark) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  const std::size_t at = number.find(mark);
  return at >= 1 && at <= 3 && number.size() == at + 4 && number[0] != '0';
}

// Reads 1,5 as 1.5, as spreadsheets write it in much of the world.
Status fix_decimal_comma(std::string& number) {
  const std::size_t comma = number.find(',');
  if (comma == std::string::npos) return {};
  if (may_group_thousands(number, ',')) {
    return {Code::invalid_argument,
            "the comma may mark thousands or decimals; write the number with a point, or with no comma"};
  }
  number[comma] = '.';
  return {};
}

}  // namespace

RecordReader::RecordReader(detail::World& world, TableIndex table, std::string file, std::string_view text)
    : world_(world),
      table_(world.catalog().tables[table]),
      file_(std::move(file)),
      text_(text),
      reader_(text, ','),
      defaults_(detail::default_record(world.catalog(), table_)) {
  const detail::TableLayout layout = detail::lay_out_table(world.catalog(), table_);
  // An ephemeral id is not part of the record, so it is read into some spare bytes after it.
  defaults_.resize(layout.record.size + sizeof(std::int64_t));
  for (ColumnIndex column = 0; column < table_.columns.size(); ++column) {
    const ColumnInfo& info = table_.columns[column];
    const std::uint32_t offset =
        layout.columns[column].size != 0 ? layout.columns[column].record_offset : layout.record.size;
    for (Scalar& scalar : scalars_of(world.catalog(), info.name, info.type, offset))
      targets_.push_back({std::move(scalar), column});
  }
}

Status RecordReader::unresolved(const Link& link) {
  return {Code::not_found, concat("a handle refers to the id ", link.id,
                                  ", which no entity has; load that entity first, or write `none`")};
}

Status RecordReader::at_line(const Status& failure, std::optional<std::size_t> line) const {
  if (failure.ok()) return {};
  return {failure.code(), concat(file_, ":", line.value_or(reader_.line()), ": ", failure.message())};
}

const RecordReader::Target* RecordReader::find_target(const Field& heading) const {
  std::string name(trimmed(heading.text));
  std::replace(name.begin(), name.end(), ' ', '_');
  const Target* alike = nullptr;
  std::size_t likenesses = 0;
  for (const Target& target : targets_) {
    if (target.scalar.header == name) return &target;
    if (equal_ignoring_case(target.scalar.header, name) && likenesses++ == 0) alike = &target;
  }
  return likenesses == 1 ? alike : nullptr;
}

Status RecordReader::start() {
  // The header is the first row that names a column, under the separator with which it names the most.
  std::ptrdiff_t most = 0;
  std::optional<Reader> best;
  std::vector<Field> fields;
  for (const char separator : {',', ';', '\t', '|'}) {
    Reader reader(text_, separator);
    for (std::size_t row = 0; row <= kMostTitleRows; ++row) {
      const Reader before = reader;
      if (const Result<bool> more = reader.next(fields); !more || !*more) break;
      const auto named = std::count_if(fields.begin(), fields.end(),
                                       [&](const Field& field) { return find_target(field) != nullptr; });
      if (named > most) best = before;
      most = std::max(most, named);
      if (named > 0) break;
    }
  }
  if (best) reader_ = *best;
  const Result<bool> more = reader_.next(fields_);
  if (!more) return at_line(more.status());
  if (!*more)
    return at_line({Code::invalid_argument, "the file is empty; its first line should name the columns"});
  return at_line(match_header());
}

Status RecordReader::match_header() {
  const auto is_padded = [](const Field& heading) {
    return !heading.quoted && heading.text.starts_with(' ');
  };
  pads_cells_ = fields_.size() > 1 && std::all_of(fields_.begin() + 1, fields_.end(), is_padded);
  for (const Field& heading : fields_) {
    const Target* target = find_target(heading);
    if (target == nullptr && !is_blank(heading)) {
      std::string names;
      for (std::size_t i = 0; i < std::min<std::size_t>(targets_.size(), 20); ++i)
        names += concat(i > 0 ? ", " : "", targets_[i].scalar.header);
      return {Code::invalid_argument,
              concat("`", table_.name, "` has no column ", shown(heading.text),
                     "; the header should name some of: ", names, targets_.size() > 20 ? ", ..." : "")};
    }
    if (target != nullptr && std::count(header_.begin(), header_.end(), target) > 0) {
      return {Code::invalid_argument,
              concat("the header names `", target->scalar.header, "` twice; remove one")};
    }
    header_.push_back(target);
  }
  return {};
}

Result<bool> RecordReader::next() {
  Result<bool> more = reader_.next(fields_);
  if (!more) return at_line(more.status());
  if (!*more) return false;
  const auto last =
      std::find_if(header_.rbegin(), header_.rend(), [](const Target* target) { return target != nullptr; });
  const auto wanted = static_cast<std::size_t>(header_.rend() - last);
  if (fields_.size() < wanted) {
    return at_line(
        {Code::invalid_argument, concat("the row has ", fields_.size(), " cells but the header has ", wanted,
                                        "; add the missing separators")});
  }
  for (std::size_t i = 0; pads_cells_ && i < fields_.size(); ++i) {
    if (!fields_[i].quoted) fields_[i].text = std::string(trimmed(fields_[i].text));
  }
  record_ = defaults_;
  id_.reset();
  links_.clear();
  // A nullable value is null unless one of its cells has something in it.
  for (const Target* target : header_) {
    if (target == nullptr) continue;
    for (const std::uint32_t flag : target->scalar.flags) detail::store(&record_[flag], false);
  }
  for (const bool blanks : {false, true}) {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      const Target* target = i < header_.size() ? header_[i] : nullptr;
      if (target == nullptr && !is_blank(fields_[i])) {
        return at_line(
            {Code::invalid_argument,
             concat("cell ", i + 1, ", ", shown(fields_[i].text),
                    ", has no heading; name its column, or quote a value that holds a separator")});
      }
      if (target == nullptr || blanks != is_missing(*target, fields_[i])) continue;
      if (const Status status = blanks ? read_blank(*target) : read_cell(*target, fields_[i]); !status.ok()) {
        return at_line({status.code(), concat("column `", target->scalar.header, "`: ", status.message())});
      }
    }
  }
  return true;
}

bool RecordReader::is_missing(const Target& target, const Field& field) {
  const bool keeps_spaces = target.scalar.type.is_text();
  if (field.quoted && (keeps_spaces || target.scalar.type.kind == TypeKind::binary)) return false;
  return keeps_spaces ? field.text.empty() : is_blank(field);
}

Status RecordReader::read_blank(const Target& target) {
  const std::vector<std::uint32_t>& flags = target.scalar.flags;
  const bool is_null = std::any_of(flags.begin(), flags.end(),
                                   [&](std::uint32_t flag) { return !detail::load<bool>(&record_[flag]); });
  if (is_null || target.column == table_.id_column || target.scalar.type.kind == TypeKind::handle) return {};
  return {Code::invalid_argument,
          concat("an empty cell is null, which this column cannot hold; fill it in",
                 target.scalar.type.is_text() ? ", or write \"\" for empty text" : "")};
}

Status RecordReader::read_cell(const Target& target, Field& field) {
  const Scalar& scalar = target.scalar;
  std::byte* cell = &record_[scalar.offset];
  for (const std::uint32_t flag : scalar.flags) detail::store(&record_[flag], true);
  if (scalar.type.is_text()) {
    unguard(field.text);
  } else if (trimmed(field.text).size() != field.text.size()) {
    field.text = std::string(trimmed(field.text));
  }
  const std::string written = field.text.substr(0, kMostQuotedBytes + 1);
  Status status = scalar.type.is_number() ? fix_decimal_comma(field.text) : Status();
  if (status.ok() && scalar.type.is_integer() && may_group_thousands(field.text, '.')) {
    status = {Code::invalid_argument,
              "the point may mark thousands or decimals; write the number without it"};
  }
  if (status.ok()) {
    status = scalar.type.kind == TypeKind::handle
                 ? read_handle(target, field.text)
                 : parse_scalar(world_.catalog(), scalar.type, field.text, cell);
  }
  if (!status.ok()) return {status.code(), concat("cannot read ", shown(written), ": ", status.message())};
  if (target.column == table_.id_column) {
    id_ = scalar.type.kind == TypeKind::int64 ? detail::load<std::int64_t>(cell)
                                              : detail::load<std::int32_t>(cell);
  }
  return {};
}

// `none` or an id. A generation would mean nothing in another run, so files have none.
Status RecordReader::read_handle(const Target& target, std::string_view text) {
  const Scalar& scalar = target.scalar;
  detail::RawHandle handle;
  if (!equal_ignoring_case(text, "none")) {
    std::uint32_t id = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
    if (error != std::errc() || end != text.data() + text.size()) {
      return {Code::invalid_argument, "expected an entity's id, or `none`"};
    }
    handle = world_.domain(scalar.type.target).find(id);
    if (!handle) links_.push_back({target.column, scalar.offset, scalar.type.target, id, reader_.line()});
  }
  detail::store(&record_[scalar.offset], handle);
  return {};
}

}  // namespace tidepool::csv
