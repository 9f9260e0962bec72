// Turns cells into values.
#include "src/import/records.h"

#include <algorithm>

#include "src/base/content.h"
#include "src/base/numbers.h"
#include "src/base/strings.h"
#include "src/import/csv_format.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::sheets {
namespace {

using detail::concat;

constexpr std::size_t kRowsBetweenReports = 4096;

// After any other, the rows that follow would fail for no fault of theirs.
bool is_fault_of_row(Code code) {
  return code == Code::invalid_argument || code == Code::already_exists || code == Code::constraint ||
         code == Code::not_found || code == Code::overflow;
}

}  // namespace

std::vector<std::byte> record_with_text(const detail::TableLayout& layout, const std::byte* record) {
  std::vector<std::byte> copy(layout.record.size + detail::text_bytes(record, layout.text_offsets));
  std::byte* const text = std::copy_n(record, layout.record.size, copy.data());
  detail::copy_text(record, layout.text_offsets, text);
  detail::point_at_text(copy.data(), layout.text_offsets, text);
  return copy;
}

Status unresolved(const Link& link) {
  return {Code::not_found, concat("a handle refers to the id ", link.id,
                                  ", which no entity has; load that entity too, or write `none`")};
}

RecordReader::RecordReader(detail::World& world, TableIndex table, std::shared_ptr<const Targets> targets,
                           std::unique_ptr<Sheet> sheet, const CsvOptions& options, Resolver resolve)
    : world_(world),
      index_(table),
      table_(world.catalog().tables[table]),
      key_(detail::key_column(table_)),
      targets_(std::move(targets)),
      sheet_(std::move(sheet)),
      options_(options),
      resolve_(std::move(resolve)),
      conventions_(*sheet_, options,
                   [this](const Cell& cell) {
                     const Target* const target = target_of(cell);
                     return target != nullptr ? &target->part.type : nullptr;
                   }),
      given_(targets_->parts().size()),
      defaults_(detail::default_record(world.catalog(), table_)) {
  defaults_.resize(defaults_.size() + sizeof(std::int64_t));
  for (const Target& target : targets_->parts()) {
    const bool is_zeroless = target.part.type.is_scalar() && !table_.columns[target.column].default_value &&
                             detail::enum_without_zero(world.catalog(), target.part.type) != nullptr;
    if (is_zeroless || target.column == key_) required_.push_back(&target);
  }
}

void RecordReader::each_identity(const std::function<void(const Record& record)>& visit) {
  record_ = {.bytes = defaults_};
  static_cast<void>(sheet_->each_row([&](Row& row) {
    if (const Result<bool> is_row = is_data(row); is_row && !*is_row) return true;
    record_.place = row.place;
    record_.id.reset();
    record_.key.reset();
    for (Cell& cell : row.cells) {
      const Target* const target = target_of(cell);
      const bool is_identity =
          target != nullptr && (target->column == table_.id_column || target->column == key_);
      if (is_identity && !is_missing(*target, cell, row)) static_cast<void>(read_cell(*target, cell));
    }
    visit(record_);
    ++record_.position;
    return true;
  }));
}

void RecordReader::each_record(const std::function<Status(Record& record)>& take) {
  std::size_t rows = 0;
  problems_.add(sheet_->each_row([&](Row& row) {
    const Result<bool> is_row = is_data(row);
    if (is_row && !*is_row) return true;
    record_.position = rows++;
    Status status = is_row ? row.flaw : is_row.status();
    if (status.ok() && read_row(row)) status = take(record_);
    if (status.ok() && rows % kRowsBetweenReports == 0) status = options_.progress.call(row.share);
    if (!status.ok()) report(row.place, status);
    return !problems_.is_full() && (status.ok() || is_fault_of_row(status.code()));
  }));
}

void RecordReader::report_cell(const Target& target, Place place, const Status& failure) {
  report(place, {failure.code(), concat("column `", target.part.header, "`: ", failure.message())});
}

bool RecordReader::read_row(Row& row) {
  record_.place = row.place;
  record_.bytes = defaults_;
  record_.id.reset();
  record_.key.reset();
  record_.links.clear();
  ++stamp_;
  // A nullable value is null unless one of its cells has something in it.
  bool names_column = row.cells.empty();
  for (const Cell& cell : row.cells) {
    const Target* const target = target_of(cell);
    names_column |= target != nullptr;
    if (target == nullptr || target->part.flags.empty()) continue;
    for (const std::uint32_t flag : target->part.flags) detail::store(&record_.bytes[flag], false);
    if (target->part.type.is_unbounded())
      detail::store(&record_.bytes[target->part.offset], detail::TextCell());
  }
  if (!names_column) {
    report(row.place, {Code::invalid_argument, concat("the row names no column of `", table_.name,
                                                      "`, such as `", table_.columns.back().name, "`")});
    return false;
  }
  bool is_sound = true;
  for (Cell& cell : row.cells) {
    const Target* const target = header_[cell.heading];
    if (target == nullptr || is_missing(*target, cell, row)) continue;
    const Status status = claim(*target)
                              ? read_cell(*target, cell)
                              : Status(Code::invalid_argument, "the row gives it twice; remove one");
    if (!status.ok()) report_cell(*target, cell.place, status);
    is_sound &= status.ok();
  }
  return check_omissions(row) && is_sound;
}

bool RecordReader::is_missing(const Target& target, const Cell& cell, const Row& row) const {
  const Type& type = target.part.type;
  if (cell.form == Cell::Form::null) return true;
  const bool is_bare = cell.form == Cell::Form::bare;
  if (!is_bare && (type.is_text() || type.kind == TypeKind::binary)) return false;
  const std::string_view text =
      type.is_text() && target.column != table_.key_column ? std::string_view(cell.text) : trimmed(cell.text);
  if (text.empty()) return true;
  if (target.part.flags.empty() || text.size() != kNullRow.size() || !equal_ignoring_case(text, kNullRow))
    return false;
  // Text may say so, and an enum may have a member of that name.
  if (!type.is_text() && type.kind != TypeKind::enumeration) return true;
  const auto is_empty = [](const Cell& other) {
    return other.form == Cell::Form::bare && other.text.empty();
  };
  return is_bare && cell.text == kNullRow &&
         std::ranges::count_if(row.cells, is_empty) + 1 == std::ssize(row.cells);
}

Status RecordReader::read_cell(const Target& target, Cell& cell) {
  const Part& part = target.part;
  for (const std::uint32_t flag : part.flags) detail::store(&record_.bytes[flag], true);
  if (cell.form == Cell::Form::bare || cell.form == Cell::Form::quoted) unguard(cell.text);
  const bool is_relation = table_.columns[target.column].references.has_value();
  // A stray space would make another key of it.
  const bool is_typed_key = target.column == table_.key_column && cell.form == Cell::Form::bare;
  if ((is_typed_key || (!part.type.is_text() && !is_relation)) &&
      trimmed(cell.text).size() != cell.text.size())
    cell.text = std::string(trimmed(cell.text));
  const Status status =
      !part.type.is_scalar() ? read_nested(target, cell)
      : cell.form == Cell::Form::nested
          ? Status(Code::invalid_argument, concat("expected one `", world_.catalog().spell(part.type),
                                                  "`, not an array or an object"))
      : is_relation                        ? read_relation(target, cell)
      : part.type.kind == TypeKind::handle ? read_handle(target, cell)
                                           : read_scalar(target, cell);
  if (!status.ok()) return {status.code(), concat("cannot read ", shown(cell.text), ": ", status.message())};
  const std::byte* const value = &record_.bytes[part.offset];
  if (target.column == table_.id_column) record_.id = detail::load_integer(part.type.kind, value);
  if (target.column == key_) record_.key = format_value(world_.catalog(), part.type, value);
  return {};
}

// A `string` or `binary` points into the cell.
Status RecordReader::read_scalar(const Target& target, Cell& cell) {
  const Type& type = target.part.type;
  const bool may_respell = type.is_number() || type.kind == TypeKind::datetime;
  if (may_respell) {
    spelling_ = cell.text;
    TIDEPOOL_TRY(conventions_.respell(type, cell.form, spelling_));
  }
  return parse_scalar(world_.catalog(), type, may_respell ? spelling_ : cell.text,
                      &record_.bytes[target.part.offset]);
}

Status RecordReader::read_relation(const Target& target, const Cell& cell) {
  const Type id_type{.kind = TypeKind::int64};
  Mention mention{*table_.columns[target.column].references, cell.text, std::nullopt, target.reference};
  spelling_ = trimmed(cell.text);
  Status numeric = conventions_.respell(id_type, cell.form, spelling_);
  std::int64_t number = 0;
  if (numeric.ok())
    numeric = parse_scalar(world_.catalog(), id_type, spelling_, reinterpret_cast<std::byte*>(&number));
  if (numeric.ok()) mention.number = number;
  const TableInfo& referred = world_.catalog().tables[mention.table];
  if (detail::key_column(referred)) {
    TIDEPOOL_TRY_VALUE(id, resolve_(mention));
    number = id;
  } else if (!numeric.ok()) {
    return {numeric.code(),
            concat(numeric.message(), referred.kind == TableKind::persistent
                                          ? concat("; to name its rows, give `", referred.name, "` a `@key`")
                                          : "")};
  }
  spelling_ = concat(number);
  return parse_scalar(world_.catalog(), target.part.type, spelling_, &record_.bytes[target.part.offset]);
}

detail::RawHandle RecordReader::find_entity(const Link& link) {
  const detail::RawHandle handle = world_.domain(link.domain).find(link.id);
  if (!handle) record_.links.push_back(link);
  return handle;
}

// A list points into the cell, whose text becomes the elements' bytes.
Status RecordReader::read_nested(const Target& target, Cell& cell) {
  const Catalog& catalog = world_.catalog();
  const Type& type = target.part.type;
  std::byte* const value = &record_.bytes[target.part.offset];
  if (type.is_list()) {
    TIDEPOOL_TRY_VALUE(elements, parse_list(catalog, type, cell.text));
    cell.text = std::move(elements);
    detail::store(value, detail::TextCell::of(cell.text));
  } else {
    TIDEPOOL_TRY(parse_composite(catalog, type, cell.text, value));
  }
  std::byte* const base =
      type.is_list() ? reinterpret_cast<std::byte*>(cell.text.data()) : record_.bytes.data();
  const std::uint32_t start = type.is_list() ? 0 : target.part.offset;
  const std::uint32_t stride = detail::extent_of(catalog, type.is_list() ? *type.element : type).size;
  const std::size_t end = type.is_list() ? cell.text.size() : start + stride;
  for (const detail::HandlePlace& place : detail::handles_in(catalog, type)) {
    for (std::uint32_t offset = start + place.offset; offset < end; offset += stride) {
      if (const std::uint32_t id = detail::load<detail::RawHandle>(base + offset).id)
        detail::store(base + offset, find_entity({target.column, offset, place.domain, id, cell.place}));
    }
  }
  return {};
}

// `none` or an id. A generation would mean nothing in another run, so files have none.
Status RecordReader::read_handle(const Target& target, const Cell& cell) {
  const Part& part = target.part;
  detail::RawHandle handle;
  if (!equal_ignoring_case(cell.text, "none")) {
    std::uint32_t id = 0;
    if (!parse_into(cell.text, id)) return {Code::invalid_argument, "expected an entity's id, or `none`"};
    handle = find_entity({target.column, part.offset, part.type.target, id, cell.place});
  }
  detail::store(&record_.bytes[part.offset], handle);
  return {};
}

}  // namespace tidepool::sheets
