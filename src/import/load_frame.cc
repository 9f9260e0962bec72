// Adds a load's entities, events and singletons to the frame state, all or none.
#include "src/import/load.h"
#include "storage/ephemeral/link_order.h"
#include "tidepool/detail/concat.h"

namespace tidepool::sheets {
namespace {

using detail::concat;

/// A link of a row that has been added.
struct WaitingLink {
  std::uint32_t row = 0;
  Link link;
};
using WaitingLinks = std::vector<WaitingLink>;

Status fill_link(detail::World& world, detail::Table& table, std::uint32_t id, const Link& link) {
  const detail::RawHandle target = world.domain(link.domain).find(link.id);
  if (!target) return unresolved(link);
  if (table.info().columns[link.column].type.is_list())
    return table.splice(
        id, link.column,
        {link.offset, sizeof(target), {reinterpret_cast<const char*>(&target), sizeof(target)}});
  std::vector<std::byte> record(table.layout().record.size);
  table.read(table.at(id), record.data());
  detail::store(&record[link.offset], target);
  return table.store(id, link.column, &record[table.layout().columns[link.column].record_offset]);
}

// The parents go last, from the roots down.
WaitingLinks in_linking_order(const detail::Table& table, const WaitingLinks& links) {
  const std::optional<HierarchyInfo>& hierarchy = table.info().hierarchy;
  WaitingLinks ordered;
  WaitingLinks to_parents;
  std::vector<detail::ParentLink> pairs;
  for (const WaitingLink& waiting : links) {
    const bool is_parent = hierarchy && waiting.link.column == hierarchy->parent;
    (is_parent ? to_parents : ordered).push_back(waiting);
    if (is_parent) pairs.push_back({waiting.row, waiting.link.id});
  }
  for (const std::size_t position : detail::ancestors_first(table, pairs))
    ordered.push_back(to_parents[position]);
  return ordered;
}

// The rows with a blank id wait for the others, so that they take none of theirs. Dense ids leave no choice.
WaitingLinks add_entities(detail::Batch& batch, detail::Table& table, RecordReader& sheet) {
  struct LateRow {
    std::vector<std::byte> bytes;
    Place place;
    std::vector<Link> links;
  };
  std::size_t given_until = 0;
  if (!table.info().dense_ids)
    sheet.each_identity(
        [&](const Record& record) { given_until = record.id ? record.position : given_until; });
  WaitingLinks waiting;
  const auto insert = [&](const std::byte* bytes, std::int64_t id, std::span<const Link> links) -> Status {
    TIDEPOOL_TRY_VALUE(entity, batch.insert(table, bytes, static_cast<std::uint32_t>(id)));
    for (const Link& link : links) waiting.push_back({entity.id, link});
    return {};
  };
  std::vector<LateRow> late;
  const auto add_late_rows = [&] {
    for (const LateRow& row : late) sheet.report(row.place, insert(row.bytes.data(), 0, row.links));
    late.clear();
  };
  sheet.each_record([&](const Record& record) -> Status {
    if (record.id && (*record.id < 1 || *record.id > detail::kMaxEntityId))
      return {Code::invalid_argument, concat("an entity's id must be from 1 to ", detail::kMaxEntityId)};
    if (record.position > given_until) add_late_rows();
    if (record.id || record.position >= given_until)
      return insert(record.bytes.data(), record.id.value_or(0), record.links);
    late.push_back({record_with_text(table.layout(), record.bytes.data()), record.place, record.links});
    return {};
  });
  add_late_rows();
  return waiting;
}

std::vector<std::byte> read_singleton(const Catalog& catalog, RecordReader& sheet) {
  const TableInfo& info = catalog.tables[sheet.table()];
  std::vector<std::byte> row;
  bool has_row = false;
  sheet.each_record([&](const Record& record) -> Status {
    if (record.position > 0)
      return {Code::invalid_argument, concat("`", info.name, "` is a singleton, so it takes one row")};
    if (!record.links.empty()) return unresolved(record.links[0]);
    has_row = true;
    row = record_with_text(detail::lay_out_table(catalog, info), record.bytes.data());
    return {};
  });
  if (!has_row && sheet.problems().empty())
    sheet.report({}, {Code::invalid_argument, "a row should follow the header"});
  return row;
}

}  // namespace

// A handle may name an entity of a later row or file, so all entities are made before any such handle is
// filled in.
Status Load::fill_frame(Outcome outcome) {
  const Catalog& catalog = world_.catalog();
  const auto kind_of = [&](const RecordReader* sheet) { return catalog.tables[sheet->table()].kind; };
  detail::Batch batch(world_.ephemeral());
  std::vector<std::pair<RecordReader*, WaitingLinks>> links;
  for (RecordReader* sheet : sheets_in(Store::frame)) {
    if (kind_of(sheet) == TableKind::ephemeral)
      links.emplace_back(sheet, add_entities(batch, world_.table(sheet->table()), *sheet));
  }
  // A row that failed would make each handle to it fail too.
  if (std::ranges::any_of(links, [](const auto& entry) { return !entry.first->problems().empty(); }))
    return {};
  for (const auto& [sheet, waiting] : links) {
    detail::Table& table = world_.table(sheet->table());
    for (const auto& [row, link] : in_linking_order(table, waiting))
      sheet->report(link.place, fill_link(world_, table, row, link));
  }
  std::vector<std::pair<TableIndex, std::vector<std::byte>>> singletons;
  for (RecordReader* sheet : sheets_in(Store::frame)) {
    if (kind_of(sheet) == TableKind::singleton)
      singletons.emplace_back(sheet->table(), read_singleton(catalog, *sheet));
    if (kind_of(sheet) != TableKind::event) continue;
    sheet->each_record([&](const Record& record) {
      return record.links.empty() ? batch.append(sheet->table(), record.bytes.data())
                                  : unresolved(record.links[0]);
    });
  }
  if (outcome == Outcome::trial || !problems().ok()) return {};
  for (const auto& [table, record] : singletons)
    TIDEPOOL_TRY(world_.ephemeral().assign_singleton(table, record.data()));
  batch.commit();
  world_.refresh_views();
  return {};
}

}  // namespace tidepool::sheets
