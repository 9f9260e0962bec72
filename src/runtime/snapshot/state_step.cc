// SQL cannot reach a table without spelling its name, so a search of the text finds all that it needs.
#include "src/runtime/snapshot/state_step.h"

#include "src/base/strings.h"
#include "storage/persistent/migration/step.h"

namespace tidepool::detail {
namespace {

bool is_name_letter(char letter) {
  return letter == '_' || std::isalnum(static_cast<unsigned char>(letter)) != 0;
}

// `sql` is in lower case.
bool mentions(std::string_view sql, std::string_view table) {
  const std::string name = fold_case(table);
  for (std::size_t at = sql.find(name); at != std::string_view::npos; at = sql.find(name, at + 1)) {
    const std::size_t end = at + name.size();
    if ((at == 0 || !is_name_letter(sql[at - 1])) && (end == sql.size() || !is_name_letter(sql[end])))
      return true;
  }
  return false;
}

std::uint32_t highest_living_id(const Domain& domain) {
  for (std::uint32_t id = domain.chunk_limit() * kChunkRows; id != 0; id -= kWordRows) {
    const EntityChunk* entities = domain.chunk(chunk_of(id - 1));
    const std::uint64_t alive = entities != nullptr ? entities->alive[word_of(id - 1)] : 0;
    if (alive != 0) return id - 1 - static_cast<std::uint32_t>(std::countl_zero(alive));
  }
  return 0;
}

}  // namespace

Result<TableIndex> StagedState::find_ephemeral(std::string_view name) const {
  const std::optional<TableIndex> table = store_.catalog().find_table(name);
  if (table && store_.catalog().tables[*table].kind == TableKind::ephemeral) return *table;
  return Status(Code::not_found, concat("the schema has no ephemeral table `", name, "`"));
}

Result<RawHandle> StagedState::entity(Domain& domain, std::int64_t id) {
  if (id < 1 || id > kMaxEntityId) {
    return Status(Code::incompatible, concat("the migration step gave ", domain.info().name, " the id ", id,
                                             ", which must be from 1 to ", kMaxEntityId));
  }
  if (const RawHandle found = domain.find(static_cast<std::uint32_t>(id))) return found;
  TIDEPOOL_TRY_VALUE(made, domain.claim(static_cast<std::uint32_t>(id)));
  made_.emplace_back(&domain, made);
  return made;
}

Status StagedState::open() {
  using Value = Result<std::optional<std::int64_t>>;
  TIDEPOOL_TRY_VALUE(staging, Staging::open("its tables"));
  staging_ = std::move(staging);
  TIDEPOOL_TRY(staging_->define("tidepool_handle", [this](std::string_view name, std::int64_t id) -> Value {
    TIDEPOOL_TRY_VALUE(table, find_ephemeral(name));
    TIDEPOOL_TRY_VALUE(handle, id == 0 ? RawHandle{} : entity(store_.table(table).domain(), id));
    return std::optional(static_cast<std::int64_t>(index_key(handle)));
  }));
  return staging_->define("tidepool_new_id", [this](std::string_view name, std::int64_t id) -> Value {
    TIDEPOOL_TRY_VALUE(table, find_ephemeral(name));
    const auto stored_id = static_cast<std::uint32_t>(id);
    const StoredRows* const source = migration_.source(table);
    const bool is_known = stored_id == id && source != nullptr && source->contains(stored_id);
    return is_known ? std::optional<std::int64_t>(migration_.new_id(table, stored_id)) : std::nullopt;
  });
}

Status StagedState::stage(TableIndex table) {
  const TableInfo& info = store_.catalog().tables[table];
  const auto rows = [&](const RowVisitor& visit) -> Status {
    bool has_rows = false;
    TIDEPOOL_TRY(migration_.each_row(table, [&](std::int64_t id, const std::byte* record) {
      has_rows = true;
      return visit(migration_.new_id(table, static_cast<std::uint32_t>(id)), record);
    }));
    return info.kind == TableKind::singleton && !has_rows ? visit(1, store_.singleton(table)) : Status();
  };
  const bool has_entities = info.kind == TableKind::ephemeral;
  return staging_->add(info.name, store_.catalog(), info, rows,
                       has_entities ? highest_living_id(store_.domain(info.domain)) : 0);
}

Result<const Connection*> StagedState::connect(const std::string& sql) {
  if (!staging_) TIDEPOOL_TRY(open());
  const std::string text = fold_case(sql);
  const Catalog& catalog = store_.catalog();
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    const TableInfo& info = catalog.tables[table];
    if (info.kind != TableKind::persistent && !has(table) && mentions(text, info.name))
      TIDEPOOL_TRY(stage(table));
  }
  const StoredState& stored = migration_.stored();
  for (TableIndex table = 0; table < stored.catalog().tables.size(); ++table) {
    const StoredRows& rows = stored.rows(table);
    const std::string name = set_aside_name(rows.info().name);
    if (staging_->has(name) || !mentions(text, name)) continue;
    TIDEPOOL_TRY(staging_->add(name, stored.catalog(), rows.info(),
                               [&](const RowVisitor& visit) { return rows.each(visit); }));
  }
  return &staging_->connection();
}

}  // namespace tidepool::detail
