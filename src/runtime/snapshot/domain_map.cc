// Matches domains by name or by their tables, and makes the entities of tables that move.
#include "src/runtime/snapshot/domain_map.h"

#include <algorithm>

namespace tidepool::detail {

DomainMap::DomainMap(const StoredState& stored, EphemeralStore& store, const Sources& sources)
    : stored_(stored),
      store_(store),
      sources_(sources),
      heirs_(stored.catalog().domains.size()),
      ancestors_(store.catalog().domains.size()),
      stand_ins_(heirs_.size()) {
  match_domains();
}

void DomainMap::inherit(DomainIndex from, DomainIndex to) {
  if (heirs_[from] || ancestors_[to]) return;
  heirs_[from] = to;
  ancestors_[to] = from;
}

// An implicit domain has only its table's name, so it goes where that table goes.
void DomainMap::match_domains() {
  const Catalog& old = stored_.catalog();
  const Catalog& catalog = store_.catalog();
  const std::vector<Naming> old_names(old.domains.begin(), old.domains.end());
  const std::vector<Naming> names(catalog.domains.begin(), catalog.domains.end());
  const Sources named = match_by_name(old_names, names, TableKind::ephemeral);
  for (DomainIndex to = 0; to < named.size(); ++to) {
    if (!named[to] || catalog.domains[to].implicit) continue;
    const DomainInfo& from = old.domains[*named[to]];
    if (!from.implicit || from.name != catalog.domains[to].name) inherit(*named[to], to);
  }
  for (TableIndex table = 0; table < sources_.size(); ++table) {
    if (sources_[table] && catalog.tables[table].kind == TableKind::ephemeral)
      inherit(old.tables[*sources_[table]].domain, catalog.tables[table].domain);
  }
  // A dormant world lacks the tables of the other domains that its handles refer to.
  for (DomainIndex from = 0; from < old.domains.size(); ++from) {
    const DomainInfo& domain = old.domains[from];
    if (!domain.tables.empty()) continue;
    for (const TableInfo& table : catalog.tables) {
      if (table.kind == TableKind::ephemeral && (table.name == domain.name || was_named(table, domain.name)))
        inherit(from, table.domain);
    }
  }
}

const StoredRows* DomainMap::mover(TableIndex table) const {
  const TableInfo& info = store_.catalog().tables[table];
  if (!sources_[table] || info.kind != TableKind::ephemeral) return nullptr;
  const StoredRows& rows = stored_.rows(*sources_[table]);
  return heirs_[rows.info().domain] == info.domain ? nullptr : &rows;
}

Status DomainMap::load(std::set<DomainIndex>& filled, MigrationReport& report) {
  for (DomainIndex from = 0; from < heirs_.size(); ++from) {
    const DomainInfo& old = stored_.catalog().domains[from];
    const bool fills = heirs_[from] && filled.insert(*heirs_[from]).second;
    if (!fills) stand_ins_[from] = std::make_unique<Domain>(store_.memory(), old, 0);
    Domain& domain = fills ? store_.domain(*heirs_[from]) : *stand_ins_[from];
    TIDEPOOL_TRY_VALUE(has_left_scenes, stored_.read_domain(from, domain, store_));
    const DomainInfo& info = domain.info();
    if (old.name != info.name && !(old.implicit && info.implicit))
      report.changes.push_back(concat("rename domain ", old.name, " to ", info.name));
    if (has_left_scenes)
      report.losses.push_back(
          {info.name, "its entities are in scenes, which a dense or external table does not allow"});
  }
  // All that can keep their ids come first, so that no other is given one of those.
  for (const bool keeps_ids : {true, false}) {
    for (TableIndex table = 0; table < sources_.size(); ++table) {
      if (mover(table) == nullptr) continue;
      TIDEPOOL_TRY_VALUE(renumbered, move_entities(table, keeps_ids));
      const TableInfo& info = store_.catalog().tables[table];
      const std::string& domain = store_.catalog().domains[info.domain].name;
      filled.insert(info.domain);
      if (keeps_ids) report.changes.push_back(concat("move table ", info.name, " to domain ", domain));
      // A scene's entities get new ids whenever it is loaded.
      if (keeps_ids || renumbered == 0 || stored_.head().kind == WorldKind::scene) continue;
      report.losses.push_back(
          {concat(info.name, ".", info.columns[*info.id_column].name),
           concat("other entities of the domain ", domain, " have the ids of ", renumbered,
                  " of its rows, so those would be "
                  "new entities with other ids")});
    }
  }
  return {};
}

Result<std::int64_t> DomainMap::move_entities(TableIndex table, bool keeps_ids) {
  const StoredRows& rows = *mover(table);
  const Domain& from = before(rows.info().domain);
  Domain& to = store_.table(table).domain();
  Moved& moved = moved_[{rows.info().domain, to.index()}];
  Status status;
  std::int64_t renumbered = 0;
  rows.each_id([&](std::uint32_t id) {
    if (status && !from.find(id)) status = stored_.damage();
    const EntityChunk* const entities = to.chunk(chunk_of(id));
    const bool is_free = entities == nullptr || !test_bit(entities->taken, id);
    if (!status || (keeps_ids && !is_free)) return;
    RawHandle& entity = moved[id];
    if (!entity) {
      const SceneScope scope(store_, from.scenes().scene_of(id));
      const Result<RawHandle> made = keeps_ids ? to.claim(id) : to.create(store_.table(table).shape());
      status = made && !*made ? store_.cannot_create(to) : made.status();
      if (status) entity = *made;
    }
    renumbered += entity.id != id ? 1 : 0;
  });
  return status ? Result<std::int64_t>(renumbered) : status;
}

std::uint32_t DomainMap::new_id(DomainIndex from, std::uint32_t id, DomainIndex to) const {
  if (keeps(from, to) || (heirs_[from] == to && store_.domain(to).is_alive(before(from).find(id)))) return id;
  const auto moved = moved_.find({from, to});
  if (moved == moved_.end()) return 0;
  const auto found = moved->second.find(id);
  return found != moved->second.end() ? found->second.id : 0;
}

std::optional<RawHandle> DomainMap::carry(DomainIndex from, RawHandle handle, DomainIndex to) const {
  if (keeps(from, to)) return handle;
  const bool was_alive = before(from).is_alive(handle);
  if (const std::uint32_t id = was_alive ? new_id(from, handle.id, to) : 0) return store_.domain(to).find(id);
  // One whose entity has died since is left for its `@on_delete`.
  if (heirs_[from] == to) return handle;
  return was_alive ? std::nullopt : std::optional(RawHandle{});
}

std::vector<DomainIndex> DomainMap::destinations(DomainIndex from) const {
  std::vector<DomainIndex> domains;
  if (heirs_[from]) domains.push_back(*heirs_[from]);
  for (auto move = moved_.lower_bound({from, 0}); move != moved_.end() && move->first.first == from; ++move)
    domains.push_back(move->first.second);
  return domains;
}

bool DomainMap::was_disabled(DomainIndex to, std::uint32_t id) const {
  if (!ancestors_[to]) return false;
  bool had_row = false;
  for (const TableIndex table : stored_.catalog().domains[*ancestors_[to]].tables) {
    if (stored_.rows(table).flag(id, 0)) return false;
    had_row |= stored_.rows(table).contains(id);
  }
  return had_row;
}

}  // namespace tidepool::detail
