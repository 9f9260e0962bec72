// Fills records from fields, with every check.
#include "src/c/shape.h"

#include <algorithm>

#include "src/c/session.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"

namespace tidepool::c {
namespace {

bool is_stored(const TableInfo& table, ColumnIndex column) {
  return table.kind != TableKind::ephemeral || column != table.id_column;
}

loop::Record stored_columns(const TableInfo& table, const detail::TableLayout& layout) {
  loop::Record record{.size = layout.record.size};
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    if (!is_stored(table, column)) continue;
    record.columns.push_back({table.columns[column].name, table.columns[column].type});
    record.offsets.push_back(layout.columns[column].record_offset);
  }
  return record;
}

}  // namespace

TableShape::TableShape(const std::shared_ptr<const Catalog>& catalog, TableIndex table)
    : index(table),
      info(catalog->tables[table]),
      layout(detail::lay_out_table(*catalog, info)),
      scalars(catalog, stored_columns(info, layout)),
      defaults_(detail::default_record(*catalog, info)),
      // A table of only ids still needs an address for its record.
      record_(std::max<std::size_t>(defaults_.size(), 1)),
      texts_(scalars.infos.size()) {
  for (ColumnIndex column = 0; column < info.columns.size(); ++column) {
    if (!is_stored(info, column)) continue;
    const ColumnInfo& about = info.columns[column];
    std::map<std::uint32_t, std::uint32_t> start_by_flag;
    for (const sheets::Part& part :
         sheets::parts_of(*catalog, about.name, about.type, layout.columns[column].record_offset)) {
      const std::uint32_t start =
          part.flags.empty() ? 0 : start_by_flag.try_emplace(part.flags.back(), part.offset).first->second;
      if (part.type.is_composite()) continue;
      if (!about.has_default && part.flags.empty() && part.type.kind == TypeKind::enumeration &&
          detail::enum_without_zero(*catalog, part.type) != nullptr)
        required_.push_back(columns.size());
      types.push_back(catalog->spell(scalars.infos[columns.size()].type));
      columns.push_back(column);
      nullable_starts_.push_back(start);
    }
  }
}

bool TableShape::is_entity_id(std::string_view name) const {
  return info.kind == TableKind::ephemeral && info.id_column && info.columns[*info.id_column].name == name;
}

Result<std::size_t> TableShape::find(const char* name) const {
  if (name == nullptr) return null_argument("a column's name");
  const auto found = std::ranges::find(scalars.infos, std::string_view(name), &ValueInfo::name);
  if (found != scalars.infos.end()) return static_cast<std::size_t>(found - scalars.infos.begin());
  return Status(Code::not_found, detail::concat(info.name, " stores no `", name, "`; it has: ",
                                                scalars.infos.empty() ? "only ids" : scalars.names()));
}

Status TableShape::make(const TidepoolRow& row, const detail::CommandBuffer& commands,
                        Provisional provisional) {
  if (row.fields == nullptr && row.field_count != 0) return null_argument("fields");
  std::ranges::copy(defaults_, record_.begin());
  Few<std::size_t> given;
  for (const TidepoolField& field : std::span(row.fields, row.field_count)) {
    TIDEPOOL_TRY_VALUE(position, find(field.name));
    TIDEPOOL_TRY(put(position, field.value, commands, provisional));
    if (std::ranges::count(required_, position) != 0) given.push_back(position);
  }
  for (const std::size_t position : required_) {
    if (std::ranges::count(given, position) != 0) continue;
    return {Code::invalid_argument,
            detail::concat(info.name, ".", scalars.infos[position].name, " has no default, and `",
                           types[position], "` has no member that is 0; give it a value")};
  }
  return {};
}

Status TableShape::put(std::size_t position, const TidepoolValue& value,
                       const detail::CommandBuffer& commands, Provisional provisional) {
  const Status status = put_value(position, value, commands, provisional);
  if (status.ok()) return {};
  return {status.code(), detail::concat("cannot set ", info.name, ".", scalars.infos[position].name, ": ",
                                        status.message())};
}

Status TableShape::put_value(std::size_t position, TidepoolValue value, const detail::CommandBuffer& commands,
                             Provisional provisional) {
  const sheets::Part& scalar = scalars.scalars[position];
  if (value.kind == TIDEPOOL_NULL) {
    if (scalar.flags.empty())
      return {Code::invalid_argument, detail::concat("`", types[position], "` cannot be null")};
    // The stores expect zeros under a null.
    std::fill(record() + nullable_starts_[position], record() + scalar.flags.back() + 1, std::byte{0});
    return {};
  }
  if (value.kind == TIDEPOOL_HANDLE && scalar.type.kind == TypeKind::handle) {
    const detail::RawHandle entity = resolved(commands, value.handle);
    if (detail::is_provisional(entity) &&
        (provisional == Provisional::refused || commands.promise_of(entity) == nullptr))
      return stale_handle(scalars.catalog->domains[scalar.type.target], entity);
    value.handle = to_c(entity);
  }
  const detail::DefaultFloatMode float_mode;
  TIDEPOOL_TRY_VALUE(loose, loose_for(scalar.type.kind, value));
  return scalars.write(position, loose, texts_[position], record());
}

Few<TidepoolField> TableShape::fields_of(const std::byte* record) const {
  Few<TidepoolField> fields;
  for (std::size_t position = 0; position < scalars.infos.size(); ++position)
    fields.push_back({scalars.infos[position].name.c_str(), value_at(scalars, position, record)});
  return fields;
}

detail::RawHandle resolved(const detail::CommandBuffer& commands, TidepoolHandle handle) {
  const detail::RawHandle entity = commands.resolve(from_c(handle));
  // A spawn that has not been played may know its id, but no entity has the generation 0.
  return entity.generation != 0 ? entity : from_c(handle);
}

Status stale_handle(const DomainInfo& domain, detail::RawHandle entity) {
  if (!entity)
    return {Code::stale_handle, detail::concat("the handle is none; give an entity of ", domain.name)};
  if (!detail::is_provisional(entity))
    return {Code::stale_handle, detail::concat("entity ", entity.id, " of ", domain.name, " is gone")};
  return {
      Code::stale_handle,
      "the handle is provisional, and has an entity only from its boundary until the end of the next frame; "
      "call tidepool_resolve() in that time"};
}

}  // namespace tidepool::c
