// Makes and ends entities and their rows: at once, or inside a system as effects for its boundary.
#include <algorithm>

#include "src/c/session.h"
#include "tidepool/detail/concat.h"

namespace tidepool::c {
namespace {

bool is_recording(const Session& session) { return session.world.running() != nullptr; }

Status check_may_change(const Session& session, TableIndex table, std::string_view action) {
  TIDEPOOL_TRY(session.check_access({table, std::nullopt, AccessMode::record}));
  return is_recording(session) ? Status() : session.world.may_restructure(action);
}

Result<detail::NewRow> new_row(Session& session, const TidepoolRow& row, std::string_view action) {
  TIDEPOOL_TRY_VALUE(shape, session.shape(row.table, action, {TableKind::ephemeral}));
  TIDEPOOL_TRY(check_may_change(session, shape->index, action));
  detail::Table& table = session.world.table(shape->index);
  TIDEPOOL_TRY(detail::EphemeralStore::check_insertable(table));
  TIDEPOOL_TRY(shape->make(row, session.world.commands(), Provisional{is_recording(session)}));
  return detail::NewRow{&table, shape->record()};
}

// A living entity, or inside a system also one that it is about to make.
Result<detail::RawHandle> target_in(const Session& session, DomainIndex domain, TidepoolHandle handle) {
  const detail::CommandBuffer& commands = session.world.commands();
  const detail::RawHandle entity = resolved(commands, handle);
  const bool exists = detail::is_provisional(entity)
                          ? is_recording(session) && commands.promise_of(entity) != nullptr
                          : session.world.domain(domain).is_alive(entity);
  if (exists) return entity;
  return stale_handle(session.schema->catalog.domains[domain], entity);
}

// `place` is the record of the effect that was just added.
Status fill_effect(detail::CommandBuffer& commands, std::byte* place, const detail::NewRow& row) {
  if (place == nullptr) return commands.out_of_memory();
  std::copy_n(row.record, row.table->layout().record.size, place);
  return row.table->layout().text_columns.empty() ? Status() : commands.keep_text(*row.table, place);
}

Result<detail::RawHandle> record_spawn(detail::CommandBuffer& commands,
                                       std::span<const detail::NewRow> rows) {
  const std::size_t start = commands.position();
  const detail::CommandBuffer::Insertion first = commands.insert(*rows[0].table);
  Status status = fill_effect(commands, first.record, rows[0]);
  for (const detail::NewRow& row : rows.subspan(1)) {
    if (status.ok()) status = fill_effect(commands, commands.upsert(*row.table, first.handle), row);
  }
  if (status.ok()) return first.handle;
  commands.discard_from(start);
  return status;
}

Status check_joins(std::span<const detail::NewRow> earlier, const detail::Table& table) {
  for (const detail::NewRow& row : earlier) {
    if (row.table == &table)
      return {Code::invalid_argument,
              detail::concat("an entity has one row of ", table.info().name, "; give it once")};
    if (&row.table->domain() == &table.domain()) continue;
    return {Code::invalid_argument,
            detail::concat(
                row.table->info().name, " and ", table.info().name,
                " are in different domains; spawn an entity for each, or put both in one `entity domain`")};
  }
  return {};
}

Status spawn_rows(Session& session, std::span<const TidepoolRow> given, TidepoolHandle* made) {
  if (given.empty()) return {Code::invalid_argument, "an entity starts with at least one row; give one"};
  Few<detail::NewRow> rows;
  for (const TidepoolRow& fields : given) {
    TIDEPOOL_TRY_VALUE(row, new_row(session, fields, "spawn"));
    TIDEPOOL_TRY(check_joins(rows, *row.table));
    rows.push_back(row);
  }
  TIDEPOOL_TRY_VALUE(entity, is_recording(session) ? record_spawn(session.world.commands(), rows)
                                                   : session.world.ephemeral().spawn(rows));
  if (made != nullptr) *made = to_c(entity);
  return {};
}

Status attach_row(Session& session, TidepoolHandle handle, const TidepoolRow& fields) {
  TIDEPOOL_TRY_VALUE(row, new_row(session, fields, "attach a row"));
  TIDEPOOL_TRY_VALUE(entity, target_in(session, row.table->info().domain, handle));
  if (!is_recording(session)) return session.world.ephemeral().attach(*row.table, entity, row.record);
  detail::CommandBuffer& commands = session.world.commands();
  return fill_effect(commands, commands.upsert(*row.table, entity), row);
}

Status detach_row(Session& session, TidepoolHandle handle, const char* name) {
  TIDEPOOL_TRY_VALUE(shape, session.shape(name, "detach a row", {TableKind::ephemeral}));
  TIDEPOOL_TRY(check_may_change(session, shape->index, "detach a row"));
  TIDEPOOL_TRY_VALUE(entity, target_in(session, shape->info.domain, handle));
  detail::Table& table = session.world.table(shape->index);
  if (!is_recording(session)) return session.world.ephemeral().detach(table, entity);
  detail::CommandBuffer& commands = session.world.commands();
  return commands.delete_row(table, entity) ? Status() : commands.out_of_memory();
}

Status destroy_entity(Session& session, TidepoolHandle handle, const char* name) {
  TIDEPOOL_TRY_VALUE(domain, session.domain(name));
  // A manifest that records in a domain has a line for each of its tables.
  const std::vector<TableIndex>& tables = session.schema->catalog.domains[domain].tables;
  if (!tables.empty()) TIDEPOOL_TRY(check_may_change(session, tables.front(), "destroy an entity"));
  TIDEPOOL_TRY_VALUE(entity, target_in(session, domain, handle));
  if (!is_recording(session)) return session.world.ephemeral().destroy(session.world.domain(domain), entity);
  detail::CommandBuffer& commands = session.world.commands();
  return commands.delete_entity(domain, entity) ? Status() : commands.out_of_memory();
}

}  // namespace
}  // namespace tidepool::c

using tidepool::Status;
using tidepool::c::null_argument;
using tidepool::c::Session;
using tidepool::c::with_session;

TidepoolCode tidepool_spawn(TidepoolDatabase* database, const TidepoolRow* rows, size_t row_count,
                            TidepoolHandle* entity) {
  return with_session(database, [&](Session& session) {
    return rows != nullptr ? tidepool::c::spawn_rows(session, {rows, row_count}, entity)
                           : null_argument("rows");
  });
}

TidepoolCode tidepool_attach(TidepoolDatabase* database, TidepoolHandle entity, const TidepoolRow* row) {
  return with_session(database, [&](Session& session) {
    return row != nullptr ? tidepool::c::attach_row(session, entity, *row) : null_argument("row");
  });
}

TidepoolCode tidepool_detach(TidepoolDatabase* database, TidepoolHandle entity, const char* table) {
  return with_session(database,
                      [&](Session& session) { return tidepool::c::detach_row(session, entity, table); });
}

TidepoolCode tidepool_destroy(TidepoolDatabase* database, TidepoolHandle entity, const char* domain) {
  return with_session(database,
                      [&](Session& session) { return tidepool::c::destroy_entity(session, entity, domain); });
}

TidepoolCode tidepool_is_alive(TidepoolDatabase* database, TidepoolHandle entity, const char* domain,
                               bool* is_alive) {
  return with_session(database, [&](Session& session) -> Status {
    if (is_alive == nullptr) return null_argument("is_alive");
    TIDEPOOL_TRY_VALUE(index, session.domain(domain));
    *is_alive = session.world.domain(index).is_alive(tidepool::c::resolved(session.world.commands(), entity));
    return {};
  });
}

TidepoolCode tidepool_resolve(TidepoolDatabase* database, TidepoolHandle* entity) {
  return with_session(database, [&](Session& session) -> Status {
    if (entity == nullptr) return null_argument("entity");
    const tidepool::detail::RawHandle real = tidepool::c::resolved(session.world.commands(), *entity);
    if (tidepool::detail::is_provisional(real)) return tidepool::c::stale_handle({}, real);
    *entity = tidepool::c::to_c(real);
    return {};
  });
}
