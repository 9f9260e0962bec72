// Matches headings to columns, and cells to values.
#include "src/import/records.h"

#include <algorithm>

#include "src/base/strings.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::csv {
namespace {

using detail::concat;

constexpr std::size_t kMostTitleRows = 10;
constexpr std::size_t kMostQuotedBytes = 60;
constexpr std::size_t kRowsBetweenReports = 4096;

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  const auto is_space = [](char letter) { return letter == ' ' || letter == '\t'; };
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace)))
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace)))
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  return text;
}

std::string shown(std::string_view text) {
  return concat("`", text.substr(0, kMostQuotedBytes), text.size() > kMostQuotedBytes ? "...`" : "`");
}

bool is_blank(const Field& field) { return trimmed(field.text).empty(); }

bool is_whole(std::string_view number) {
  const std::size_t point = number.find('.');
  return point == std::string_view::npos ||
         number.find_first_not_of('0', point + 1) == std::string_view::npos;
}

}  // namespace

RecordReader::RecordReader(detail::World& world, TableIndex table, std::string file, std::string_view text,
                           const CsvOptions& options)
    : world_(world),
      table_(world.catalog().tables[table]),
      file_(std::move(file)),
      text_(text),
      options_(options),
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
  // The header is the first row that names a column, under the separator with which it names the most. A lone
  // cell may be a title all the same.
  std::ptrdiff_t most = 0;
  std::optional<Reader> best;
  std::vector<Field> fields;
  const bool has_decimal_comma = options_.decimal == CsvOptions::Decimal::comma;
  for (const char separator : std::string_view(has_decimal_comma ? ";,\t|" : ",;\t|")) {
    Reader reader(text_, separator);
    for (std::size_t row = 0; row <= kMostTitleRows; ++row) {
      const Reader before = reader;
      if (const Result<bool> more = reader.next(fields); !more || !*more) break;
      const auto named = std::count_if(fields.begin(), fields.end(),
                                       [&](const Field& field) { return find_target(field) != nullptr; });
      if (named > most) best = before;
      most = std::max(most, named);
      if (named > 0 && std::count_if(fields.begin(), fields.end(), is_blank) + 1 < std::ssize(fields)) break;
    }
  }
  if (best) reader_ = *best;
  const Result<bool> more = reader_.next(fields_);
  if (!more) return at_line(more.status());
  if (!*more)
    return at_line({Code::invalid_argument, "the file is empty; its first line should name the columns"});
  rows_ = reader_;
  return at_line(match_header());
}

Status RecordReader::match_header() {
  const auto is_padded = [](const Field& heading) {
    return !heading.quoted && heading.text.starts_with(' ');
  };
  pads_cells_ = fields_.size() > 1 && std::all_of(fields_.begin() + 1, fields_.end(), is_padded);
  quotes_cells_ =
      std::all_of(fields_.begin(), fields_.end(), [](const Field& heading) { return heading.quoted; });
  const auto is_known = [&](const Field& heading) { return find_target(heading) != nullptr; };
  const bool names_all = std::count_if(fields_.begin(), fields_.end(), is_known) == std::ssize(targets_);
  for (const Field& heading : fields_) {
    const Target* target = find_target(heading);
    const bool is_unknown =
        target == nullptr && !is_blank(heading) && !trimmed(heading.text).starts_with('#');
    is_remark_.push_back(target == nullptr && !is_blank(heading));
    if (is_unknown && names_all) {
      world_.log(LogLevel::warning, concat(file_, ":", reader_.line(), ": `", table_.name, "` has no column ",
                                           shown(heading.text), ", so it is ignored"));
    } else if (is_unknown) {
      const std::string names = join_first(std::min<std::size_t>(targets_.size(), 20), ", ",
                                           [&](std::size_t i) { return targets_[i].scalar.header; });
      return {Code::invalid_argument,
              concat("`", table_.name, "` has no column ", shown(heading.text),
                     "; the header should name some of: ", names, targets_.size() > 20 ? ", ..." : "",
                     "; start a heading with # to have its column ignored")};
    }
    if (target != nullptr && std::count(header_.begin(), header_.end(), target) > 0) {
      return {Code::invalid_argument,
              concat("the header names `", target->scalar.header, "` twice; remove one")};
    }
    header_.push_back(target);
  }
  return check_omissions();
}

Status RecordReader::check_omissions() const {
  for (const Target& target : targets_) {
    const EnumInfo* info = detail::enum_without_zero(world_.catalog(), target.scalar.type);
    if (info == nullptr || table_.columns[target.column].default_value ||
        std::ranges::count(header_, &target) > 0)
      continue;
    // A nullable value stays null, unless the file has some other part of it.
    const std::vector<std::uint32_t>& flags = target.scalar.flags;
    const auto may_fill = [&](const Target* other) {
      return other != nullptr && std::ranges::count(other->scalar.flags, flags.back()) > 0;
    };
    if (!flags.empty() && std::ranges::none_of(header_, may_fill)) continue;
    return {Code::invalid_argument,
            concat("the header leaves out `", target.scalar.header, "`, and 0 is no member of ", info->name,
                   "; add the column, or give it a `@default`")};
  }
  return {};
}

Result<bool> RecordReader::next() {
  Result<bool> more = reader_.next(fields_);
  if (!more) return at_line(more.status());
  if (!*more) return false;
  if (++rows_read_ % kRowsBetweenReports == 0)
    TIDEPOOL_TRY(
        options_.progress.call(static_cast<double>(reader_.position()) / static_cast<double>(text_.size())));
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
      if (target == nullptr && !is_blank(fields_[i]) && (i >= header_.size() || !is_remark_[i])) {
        return at_line({Code::invalid_argument,
                        concat("cell ", i + 1, ", ", shown(fields_[i].text),
                               ", has no heading; name its column, or quote a value that holds a separator",
                               header_.size() == 1 && reader_.separator() == ','
                                   ? ", or for decimal commas pass `--decimal comma`"
                                   : "")});
      }
      if (target == nullptr || blanks != is_missing(*target, fields_[i])) continue;
      if (const Status status = blanks ? read_blank(*target) : read_cell(*target, fields_[i]); !status.ok()) {
        return at_line({status.code(), concat("column `", target->scalar.header, "`: ", status.message())});
      }
    }
  }
  return true;
}

bool RecordReader::is_missing(const Target& target, const Field& field) const {
  if (quotes_cells_ && field.text.empty() && !target.scalar.flags.empty()) return true;
  const bool keeps_spaces = target.scalar.type.is_text();
  if (field.quoted && (keeps_spaces || target.scalar.type.kind == TypeKind::binary)) return false;
  if (keeps_spaces) return field.text.empty();
  // An enum may have a member of that name.
  const bool may_say_null = !target.scalar.flags.empty() && target.scalar.type.kind != TypeKind::enumeration;
  return is_blank(field) || (may_say_null && equal_ignoring_case(trimmed(field.text), "null"));
}

Status RecordReader::read_blank(const Target& target) {
  const std::vector<std::uint32_t>& flags = target.scalar.flags;
  const bool is_null = std::any_of(flags.begin(), flags.end(),
                                   [&](std::uint32_t flag) { return !detail::load<bool>(&record_[flag]); });
  if (target.scalar.type.is_unbounded()) detail::store(&record_[target.scalar.offset], detail::TextCell());
  if (is_null || target.column == table_.id_column || target.scalar.type.kind == TypeKind::handle ||
      target.scalar.type.is_list())
    return {};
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
  std::string& written = field.text;
  const bool is_date = scalar.type.kind == TypeKind::datetime;
  const bool is_unusual =
      is_date ? !parse_datetime(written)
              : scalar.type.is_number() &&
                    (options_.decimal == CsvOptions::Decimal::comma || !is_plain_number(written));
  Status status;
  if (is_unusual) {
    spelling_ = written;
    status = is_date ? respell_date(spelling_) : respell_number(scalar.type, spelling_);
  }
  if (status.ok()) {
    status = scalar.type.kind == TypeKind::handle ? read_handle(target, written)
             : scalar.type.is_list()
                 ? read_list(target, written)
                 : parse_scalar(world_.catalog(), scalar.type, is_unusual ? spelling_ : written, cell);
  }
  if (!status.ok()) return {status.code(), concat("cannot read ", shown(written), ": ", status.message())};
  if (target.column == table_.id_column) {
    id_ = scalar.type.kind == TypeKind::int64 ? detail::load<std::int64_t>(cell)
                                              : detail::load<std::int32_t>(cell);
  }
  return {};
}

// 1,234 in a column of whole numbers groups thousands, unless semicolons hint at decimal commas.
Readings RecordReader::readings_of_number(const Type& type, std::string_view text) const {
  Readings readings = read_number(text);
  const bool may_be_fraction = !type.is_integer() || reader_.separator() == ';';
  if (!may_be_fraction && readings.first && readings.second && !is_whole(*readings.second))
    readings.second.reset();
  return readings;
}

const RecordReader::Habits& RecordReader::habits() {
  if (habits_) return *habits_;
  Habits& seen = habits_.emplace();
  std::vector<Field> fields;
  for (Result<bool> more = rows_->next(fields); more && *more; more = rows_->next(fields)) {
    for (std::size_t i = 0; i < std::min(fields.size(), header_.size()); ++i) {
      if (header_[i] == nullptr) continue;
      const Type& type = header_[i]->scalar.type;
      const std::string_view text = trimmed(fields[i].text);
      if (type.kind == TypeKind::datetime) seen.dates.note(read_date(text));
      if (type.is_number() && text.find_first_of(".,") != std::string_view::npos)
        seen.numbers.note(readings_of_number(type, text));
    }
  }
  return seen;
}

// Text that is no number under either convention is left for the parser, which knows NaN and what to expect.
Status RecordReader::respell_number(const Type& type, std::string& text) {
  using Decimal = CsvOptions::Decimal;
  const auto [with_point, with_comma] = read_number(text);
  if (!with_point && !with_comma) return {};
  Decimal mark = options_.decimal;
  if (mark == Decimal::detect && (!with_point || !with_comma || with_point == with_comma))
    mark = with_point ? Decimal::point : Decimal::comma;
  if (mark == Decimal::detect) {
    const Habit& habit = habits().numbers;
    const bool is_usual = habit.is_unknown() && !type.is_integer() && text.find('.') != std::string::npos;
    if (!habit.is_only_first() && !habit.is_only_second() && !is_usual) {
      return {Code::invalid_argument,
              "its mark may be for thousands or decimals, and the other cells do not tell; write it without "
              "grouping, or give the `decimal` option: point or comma"};
    }
    mark = habit.is_only_second() ? Decimal::comma : Decimal::point;
  }
  const std::optional<std::string>& chosen = mark == Decimal::point ? with_point : with_comma;
  if (!chosen)
    return {Code::invalid_argument, concat("expected a decimal ", mark == Decimal::point ? "point" : "comma",
                                           ", as the `decimal` option says")};
  text = *chosen;
  return {};
}

Status RecordReader::respell_date(std::string& text) {
  using Dates = CsvOptions::Dates;
  const auto [day_first, month_first] = read_date(text);
  Dates order = options_.dates;
  if (order == Dates::detect &&
      (!day_first || !month_first || parse_datetime(*day_first) == parse_datetime(*month_first)))
    order = day_first ? Dates::day_first : Dates::month_first;
  if (order == Dates::detect) {
    const Habit& habit = habits().dates;
    if (!habit.is_only_first() && !habit.is_only_second()) {
      return {Code::invalid_argument,
              "the day or the month may come first, and the other cells do not tell; write the year first, "
              "or give the `dates` option: day-first or month-first"};
    }
    order = habit.is_only_first() ? Dates::day_first : Dates::month_first;
  }
  const std::optional<std::string>& chosen = order == Dates::day_first ? day_first : month_first;
  if (!chosen && (day_first || month_first))
    return {Code::invalid_argument, "its day and month are not in the order that the `dates` option says"};
  if (!chosen)
    return {
        Code::invalid_argument,
        "expected a date that exists, with a year of four digits, such as 2026-03-01 or 1 Mar 2026 14:30"};
  text = *chosen;
  return {};
}

// `none` or an id. A generation would mean nothing in another run, so files have none.
detail::RawHandle RecordReader::find_entity(const Target& target, std::uint32_t offset, DomainIndex domain,
                                            std::uint32_t id) {
  const detail::RawHandle handle = world_.domain(domain).find(id);
  if (!handle) links_.push_back({target.column, offset, domain, id, reader_.line()});
  return handle;
}

// The cell points into `text`, which becomes the elements' bytes.
Status RecordReader::read_list(const Target& target, std::string& text) {
  const Type& list = target.scalar.type;
  TIDEPOOL_TRY_VALUE(elements, parse_list(world_.catalog(), list, text));
  text = std::move(elements);
  const std::uint32_t stride = detail::extent_of(world_.catalog(), *list.element).size;
  for (const detail::HandlePlace& place : detail::handles_in(world_.catalog(), list)) {
    for (std::uint32_t offset = place.offset; offset < text.size(); offset += stride) {
      auto* const cell = reinterpret_cast<std::byte*>(&text[offset]);
      if (const std::uint32_t id = detail::load<detail::RawHandle>(cell).id)
        detail::store(cell, find_entity(target, offset, place.domain, id));
    }
  }
  detail::store(&record_[target.scalar.offset], detail::TextCell::of(text));
  return {};
}

Status RecordReader::read_handle(const Target& target, std::string_view text) {
  const Scalar& scalar = target.scalar;
  detail::RawHandle handle;
  if (!equal_ignoring_case(text, "none")) {
    std::uint32_t id = 0;
    if (!parse_into(text, id)) {
      return {Code::invalid_argument, "expected an entity's id, or `none`"};
    }
    handle = find_entity(target, scalar.offset, scalar.type.target, id);
  }
  detail::store(&record_[scalar.offset], handle);
  return {};
}

}  // namespace tidepool::csv
