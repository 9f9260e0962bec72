// The rules for a table's columns and values are those of a save. These are the ones that only frame state
// has: events that are spent, readers, and the tables of removals, which follow the tables that they serve.
#include "src/runtime/snapshot/state_migration.h"

#include <algorithm>
#include <set>

#include "src/base/removals.h"
#include "storage/persistent/catalog_text.h"

namespace tidepool::detail {
namespace {

Sources owners_of_removals(const Catalog& catalog) {
  Sources owners(catalog.tables.size());
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    if (const std::optional<TableIndex> removals = catalog.tables[table].removals) owners[*removals] = table;
  }
  return owners;
}

/// The frame tables that a schema declares.
struct DeclaredTables {
  explicit DeclaredTables(const Catalog& catalog) {
    const Sources owners = owners_of_removals(catalog);
    for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
      if (catalog.tables[table].kind == TableKind::persistent || owners[table]) continue;
      positions.push_back(table);
      names.emplace_back(catalog.tables[table]);
    }
  }

  std::vector<TableIndex> positions;
  std::vector<Naming> names;
};

}  // namespace

StateMigration::StateMigration(const StoredState& stored, EphemeralStore& store,
                               std::span<const SystemInfo> systems, const Origin* owner)
    : stored_(stored),
      store_(store),
      systems_(systems),
      owner_(owner),
      absent_(absent_origins(stored.parts().find(kOriginsPart), store.catalog())),
      sources_(match_tables(stored.catalog(), store.catalog())),
      domains_(stored, store, sources_),
      stored_owners_(owners_of_removals(stored.catalog())),
      moves_(sources_.size()) {}

// A table that has become another kind is a new one.
Sources StateMigration::match_tables(const Catalog& old, const Catalog& catalog) {
  const DeclaredTables before(old);
  const DeclaredTables after(catalog);
  const Sources matches = match_by_name(before.names, after.names, TableKind::ephemeral);
  Sources sources(catalog.tables.size());
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const TableInfo& table = catalog.tables[after.positions[i]];
    if (!matches[i] || old.tables[before.positions[*matches[i]]].kind != table.kind) continue;
    sources[after.positions[i]] = before.positions[*matches[i]];
    if (table.removals) sources[*table.removals] = old.tables[before.positions[*matches[i]]].removals;
  }
  return sources;
}

// A removed row has its table's defaults, and its losses go by that table's name.
TableInfo StateMigration::as_wanted(TableIndex table, std::optional<TableIndex> owner) const {
  TableInfo wanted = without_lent_columns(store_.catalog().tables[table]);
  if (!owner) return wanted;
  const TableInfo& served = store_.catalog().tables[*owner];
  wanted.name = served.name;
  for (ColumnInfo& column : wanted.columns) {
    if (const auto kept = served.find_column(column.name))
      column.default_value = served.columns[*kept].default_value;
  }
  // The id and the handle come last, under whatever names are free.
  const std::vector<ColumnInfo>& old = source(table)->info().columns;
  for (const std::ptrdiff_t last : {0, 1})
    wanted.columns.rbegin()[last].renamed_from = old.rbegin()[last].name;
  return wanted;
}

Status StateMigration::plan(const ContentPatch& patch, std::set<DomainIndex>& filled,
                            MigrationReport& report) {
  TIDEPOOL_TRY(domains_.load(filled, report));
  const Catalog& catalog = store_.catalog();
  const Sources owners = owners_of_removals(catalog);
  for (TableIndex table = 0; table < sources_.size(); ++table) {
    if (catalog.tables[table].kind == TableKind::persistent) continue;
    if (!sources_[table] && !owners[table])
      report.changes.push_back("add table " + catalog.tables[table].name);
    if (!sources_[table]) continue;
    Move& move = *(moves_[table] = std::make_unique<Move>(Move{as_wanted(table, owners[table])}));
    move.conversion.emplace(stored_.catalog(), source(table)->info(), catalog, move.wanted, &domains_);
    if (catalog.tables[table].layout != Layout::external) move.conversion->follow(patch, table);
    if (returning_columns(table)) move.conversion->leave_other_columns();
    const std::size_t changes = report.changes.size();
    TIDEPOOL_TRY(survey(table, report));
    if (owners[table]) report.changes.resize(changes);
    if (catalog.tables[table].kind == TableKind::event) survey_cursors(table, report);
  }
  survey_dropped(report);
  // At worst a system then sees a singleton as changed.
  std::erase_if(report.changes,
                [](const std::string& change) { return change.find(kSeenPrefix) != std::string::npos; });
  std::erase_if(report.losses,
                [](const MigrationReport::Loss& loss) { return loss.subject.starts_with(kSeenPrefix); });
  std::set<std::string> subjects;
  std::erase_if(report.losses,
                [&](const MigrationReport::Loss& loss) { return !subjects.insert(loss.subject).second; });
  return {};
}

// An event that every reading system has had is spent. With no such system it may be for the host, unless it
// is a removal.
bool StateMigration::is_needed(const StoredRows& rows, std::uint32_t id) const {
  if (rows.info().kind != TableKind::event) return true;
  const auto position = static_cast<std::size_t>(&rows.info() - stored_.catalog().tables.data());
  if (rows.readers().empty()) return !stored_owners_[position];
  for (std::size_t flag = 0; flag <= rows.readers().size(); ++flag) {
    if (!rows.flag(id, flag)) return true;
  }
  return false;
}

Status StateMigration::survey(TableIndex table, MigrationReport& report) const {
  TableConversion& conversion = *moves_[table]->conversion;
  conversion.describe(report);
  if (conversion.is_same()) return {};
  struct Dropped {
    std::string_view name;
    /// The place in a record of the flag that says whether it has a value, if it is nullable.
    std::optional<std::uint32_t> flag;
    std::int64_t values = 0;
  };
  const StoredRows& rows = *source(table);
  const TableLayout layout = lay_out_table(stored_.catalog(), rows.info());
  std::vector<Dropped> dropped;
  for (ColumnIndex column = 0; column < layout.columns.size(); ++column) {
    if (conversion.is_kept(column)) continue;
    const ColumnInfo& old = rows.info().columns[column];
    const std::optional<TableIndex> owner = stored_owners_[*sources_[table]];
    const auto has_it = [&](const Origin& origin) {
      return origin.has_column(stored_.catalog().tables[owner.value_or(*sources_[table])].name, old.name);
    };
    if (std::ranges::any_of(absent_, has_it)) continue;
    dropped.push_back({old.name});
    if (old.type.nullable)
      dropped.back().flag =
          layout.columns[column].record_offset + presence_offset(stored_.catalog(), old.type);
  }
  TIDEPOOL_TRY(rows.each([&](std::int64_t id, const std::byte* record) {
    if (!is_needed(rows, static_cast<std::uint32_t>(id))) return Status();
    for (Dropped& column : dropped)
      column.values += !column.flag || load<bool>(record + *column.flag) ? 1 : 0;
    return conversion.convert(record, id).status();
  }));
  conversion.report_misfits(report);
  for (const Dropped& column : dropped) conversion.report_dropped(report, column.name, column.values);
  return {};
}

// A renamed system looks like one that is gone and one that is new, and a new one gets every event.
void StateMigration::survey_cursors(TableIndex table, MigrationReport& report) const {
  const std::vector<ReaderId> known = readers(table);
  bool had_some = false;
  for (std::size_t position = 0; position < known.size(); ++position)
    had_some |=
        known[position] == kNoReader && source(table)->flag(1, reader_flag(TableKind::event, position));
  const EventLog& log = store_.events(table);
  bool readers_differ = false;
  source(table)->each_id([&](std::uint32_t id) {
    const auto has_had = [&](std::size_t reader) {
      return source(table)->flag(id, reader_flag(TableKind::event, reader));
    };
    for (std::size_t reader = 1; reader < known.size(); ++reader)
      readers_differ |= has_had(reader) != has_had(0);
  });
  if (readers_differ && log.info().lifetime != EventLifetime::until_read) {
    report.losses.push_back({log.info().name,
                             "it is no longer `until_read`, so the systems that have had its waiting events "
                             "would get them again"});
    return;
  }
  log.each_backlog([&](ReaderId reader, std::size_t /*unread*/, const Lag& /*lag*/) {
    if (!had_some || std::ranges::count(known, reader) != 0) return;
    report.losses.push_back(
        {log.info().name, concat("system `", systems_[reader].name,
                                 "` is new, and would get events that a system which is gone has had; if it "
                                 "was renamed, give it its old name")});
  });
}

void StateMigration::survey_dropped(MigrationReport& report) const {
  const std::vector<TableInfo>& old = stored_.catalog().tables;
  std::vector<bool> is_kept(old.size());
  for (const std::optional<TableIndex> source : sources_) {
    if (source) is_kept[*source] = true;
  }
  for (TableIndex table = 0; table < old.size(); ++table) {
    if (is_kept[table] || is_absent(table)) continue;
    const std::optional<TableIndex> owner = stored_owners_[table];
    if (!owner) report.changes.push_back("drop table " + old[table].name);
    std::int64_t count = 0;
    stored_.rows(table).each_id(
        [&](std::uint32_t id) { count += is_needed(stored_.rows(table), id) ? 1 : 0; });
    if (count == 0) continue;
    report.losses.push_back(dropped_table(old[owner && !is_kept[*owner] ? *owner : table].name, count,
                                          old[table].kind == TableKind::event ? "unread event" : "row"));
  }
}

bool StateMigration::is_absent(TableIndex stored) const {
  const std::string& name = stored_.catalog().tables[stored_owners_[stored].value_or(stored)].name;
  return std::ranges::any_of(absent_, [&](const Origin& origin) { return origin.has_table(name); });
}

std::optional<std::vector<ColumnIndex>> StateMigration::returning_columns(TableIndex table) const {
  if (owner_ == nullptr || !sources_[table] || stored_owners_[*sources_[table]] ||
      owner_->has_table(source(table)->info().name))
    return std::nullopt;
  std::vector<ColumnIndex> columns;
  for (ColumnIndex column = 0; column < moves_[table]->wanted.columns.size(); ++column) {
    if (column != moves_[table]->wanted.id_column && moves_[table]->conversion->source(column))
      columns.push_back(column);
  }
  return columns;
}

std::vector<ReaderId> StateMigration::readers(TableIndex table) const {
  std::vector<ReaderId> ids;
  for (const StoredReader& reader : source(table)->readers()) {
    const auto found = std::ranges::find(systems_, reader.name, &SystemInfo::name);
    ids.push_back(found != systems_.end() ? static_cast<ReaderId>(found - systems_.begin()) : kNoReader);
  }
  return ids;
}

std::uint32_t StateMigration::new_id(TableIndex table, std::uint32_t stored_id) const {
  const TableInfo& info = store_.catalog().tables[table];
  return info.kind == TableKind::ephemeral
             ? domains_.new_id(source(table)->info().domain, stored_id, info.domain)
             : stored_id;
}

bool StateMigration::is_verbatim(TableIndex table) const {
  return sources_[table] && moves_[table]->conversion->keeps_records() &&
         domains_.keeps(source(table)->info().domain, store_.catalog().tables[table].domain);
}

Status StateMigration::each_row(TableIndex table, const RowVisitor& visit) const {
  if (!sources_[table]) return {};
  const TableInfo& info = store_.catalog().tables[table];
  if (info.layout == Layout::external) {
    const std::vector<std::byte> unused = default_record(store_.catalog(), info);
    return source(table)->each(
        [&](std::int64_t id, const std::byte* /*record*/) { return visit(id, unused.data()); });
  }
  TableConversion& conversion = *moves_[table]->conversion;
  if (conversion.keeps_records()) return source(table)->each(visit);
  return source(table)->each([&](std::int64_t id, const std::byte* old_record) -> Status {
    TIDEPOOL_TRY_VALUE(record, conversion.convert(old_record, id));
    return visit(id, record);
  });
}

bool StateMigration::has_followed_deletes(TableIndex table, ColumnIndex column) const {
  if (!sources_[table] || store_.catalog().tables[table].layout == Layout::external) return true;
  const std::optional<ColumnIndex> old = moves_[table]->conversion->source(column);
  return !old || (owner_ == nullptr && source(table)->info().columns[*old].on_delete != OnDelete::nothing);
}

}  // namespace tidepool::detail
