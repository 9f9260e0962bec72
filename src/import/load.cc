// Hands a file's records to the store that owns the table, all or nothing.
#include "tidepool/csv.h"

#include <algorithm>

#include "src/base/files.h"
#include "src/base/removals.h"
#include "src/base/strings.h"
#include "src/import/encoding.h"
#include "src/import/records.h"
#include "storage/ephemeral/link_order.h"
#include "storage/persistent/stored_table.h"
#include "tidepool/database.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::csv {
namespace {

using detail::concat;

template <class Add>
Status each_row(RecordReader& rows, Add add) {
  for (;;) {
    const Result<bool> more = rows.next();
    if (!more || !*more) return more.status();
    TIDEPOOL_TRY(rows.at_line(add()));
  }
}

Status load_saved(detail::World& world, TableIndex table, RecordReader& rows) {
  detail::Transaction transaction(world);
  TIDEPOOL_TRY(transaction.status());
  if (world.catalog().tables[table].backing == Backing::content)
    TIDEPOOL_TRY(detail::StoredTable::of(world.saved(table)).clear());
  TIDEPOOL_TRY(each_row(rows, [&] { return world.saved(table).insert(rows.record(), !rows.id()).status(); }));
  return transaction.commit();
}

Status load_singleton(detail::World& world, TableIndex table, RecordReader& rows) {
  const TableInfo& info = world.catalog().tables[table];
  const detail::TableLayout layout = detail::lay_out_table(world.catalog(), info);
  std::optional<std::vector<std::byte>> record;
  TIDEPOOL_TRY(each_row(rows, [&]() -> Status {
    if (record)
      return {Code::invalid_argument, concat("`", info.name, "` is a singleton, so it takes one row")};
    if (!rows.links().empty()) return RecordReader::unresolved(rows.links()[0]);
    record.emplace(layout.record.size + detail::text_bytes(rows.record(), layout.text_offsets));
    std::byte* const text = std::copy_n(rows.record(), layout.record.size, record->data());
    detail::copy_text(rows.record(), layout.text_offsets, text);
    detail::point_at_text(record->data(), layout.text_offsets, text);
    return {};
  }));
  if (!record) return rows.at_line({Code::invalid_argument, "a row should follow the header"});
  return world.ephemeral().assign_singleton(table, record->data());
}

Status load_events(detail::World& world, TableIndex table, RecordReader& rows) {
  detail::Batch batch(world.ephemeral());
  TIDEPOOL_TRY(each_row(rows, [&] {
    return rows.links().empty() ? batch.append(table, rows.record())
                                : RecordReader::unresolved(rows.links()[0]);
  }));
  batch.commit();
  return {};
}

Status resolve(detail::World& world, detail::Table& table, std::uint32_t id, const RecordReader::Link& link) {
  const detail::RawHandle target = world.domain(link.domain).find(link.id);
  if (!target) return RecordReader::unresolved(link);
  if (table.info().columns[link.column].type.is_list())
    return table.splice(
        id, link.column,
        {link.offset, sizeof(target), {reinterpret_cast<const char*>(&target), sizeof(target)}});
  std::vector<std::byte> record(table.layout().record.size);
  table.read(table.at(id), record.data());
  detail::store(&record[link.offset], target);
  return table.store(id, link.column, &record[table.layout().columns[link.column].record_offset]);
}

using WaitingLinks = std::vector<std::pair<std::uint32_t, RecordReader::Link>>;

// The parents go last, from the roots down.
WaitingLinks in_linking_order(const detail::Table& table, const WaitingLinks& links) {
  const std::optional<HierarchyInfo>& hierarchy = table.info().hierarchy;
  WaitingLinks ordered;
  WaitingLinks to_parents;
  std::vector<detail::ParentLink> pairs;
  for (const auto& [id, link] : links) {
    const bool is_parent = hierarchy && link.column == hierarchy->parent;
    (is_parent ? to_parents : ordered).emplace_back(id, link);
    if (is_parent) pairs.push_back({id, link.id});
  }
  for (const std::size_t position : detail::ancestors_first(table, pairs))
    ordered.push_back(to_parents[position]);
  return ordered;
}

// A row may refer to itself or to a later one, so such handles are filled in at the end.
Status load_entities(detail::World& world, detail::Table& table, RecordReader& rows) {
  detail::Batch batch(world.ephemeral());
  WaitingLinks links;
  TIDEPOOL_TRY(each_row(rows, [&]() -> Status {
    if (rows.id() && (*rows.id() < 1 || *rows.id() > detail::kMaxEntityId)) {
      return {Code::invalid_argument, concat("an entity's id must be from 1 to ", detail::kMaxEntityId)};
    }
    const Result<detail::RawHandle> entity =
        batch.insert(table, rows.record(), static_cast<std::uint32_t>(rows.id().value_or(0)));
    for (std::size_t i = 0; entity && i < rows.links().size(); ++i)
      links.emplace_back(entity->id, rows.links()[i]);
    return entity.status();
  }));
  for (const auto& [id, link] : in_linking_order(table, links))
    TIDEPOOL_TRY(rows.at_line(resolve(world, table, id, link), link.line));
  batch.commit();
  return {};
}

Status load(detail::World& world, std::string_view table, Result<std::string> text, const std::string& path,
            const CsvOptions& options) {
  const detail::DefaultFloatMode float_mode;
  const Catalog& catalog = world.catalog();
  const std::optional<TableIndex> index = catalog.find_table(table);
  if (!index || detail::holds_removals(catalog, *index)) {
    std::vector<std::string_view> names;
    for (TableIndex other = 0; other < catalog.tables.size(); ++other) {
      if (!detail::holds_removals(catalog, other)) names.push_back(catalog.tables[other].name);
    }
    return {Code::not_found,
            concat("there is no table `", table, "` to load; the schema has: ", join_text(names, ", "))};
  }
  TIDEPOOL_TRY(world.may_restructure("load a file"));

  if (catalog.tables[*index].backing == Backing::view)
    return detail::StoredTable::of(world.saved(*index)).check_writable();
  if (!text) return text.status();
  text = to_utf8(std::move(*text));
  if (!text) return {text.status().code(), concat(path, ": ", text.status().message())};

  // Some old programs end a text file with Ctrl-Z.
  if (text->ends_with('\x1A')) text->pop_back();

  RecordReader rows(world, *index, path, *text, options);
  TIDEPOOL_TRY(rows.start());
  switch (catalog.tables[*index].kind) {
    case TableKind::persistent: return load_saved(world, *index, rows);
    case TableKind::singleton: return load_singleton(world, *index, rows);
    case TableKind::event: return load_events(world, *index, rows);
    case TableKind::ephemeral: break;
  }
  TIDEPOOL_TRY(load_entities(world, world.table(*index), rows));
  world.refresh_views();
  return {};
}

}  // namespace
}  // namespace tidepool::csv

namespace tidepool {

Status load_csv(Database& database, std::string_view table, const std::string& path,
                const CsvOptions& options) {
  return csv::load(database.world(), table, read_file(path), path, options);
}

Status load_csv_bytes(Database& database, std::string_view table, std::string bytes, const std::string& name,
                      const CsvOptions& options) {
  return csv::load(database.world(), table, std::move(bytes), name, options);
}

}  // namespace tidepool
