// Lists a schema's tables and routines.
#include "src/base/removals.h"
#include "src/c/session.h"
#include "src/compiler/driver/live.h"

namespace tidepool::c {
namespace {

static_assert(static_cast<int>(TableKind::singleton) == TIDEPOOL_ENTRY_SINGLETON);

// Each call returns whether to go on.
class EntryVisitor {
 public:
  EntryVisitor(const Catalog& catalog, TidepoolEntryFunction visit, void* context)
      : catalog_(catalog), visit_(visit), context_(context) {}

  bool table(const TableInfo& info) {
    for (const ColumnInfo& column : info.columns) add_scalars(column.name, column.type);
    return show(
        {.name = info.name.c_str(),
         .kind = info.backing == Backing::view ? std::uint32_t{TIDEPOOL_ENTRY_VIEW}
                                               : static_cast<std::uint32_t>(info.kind),
         .domain = info.kind == TableKind::ephemeral ? catalog_.domains[info.domain].name.c_str() : nullptr,
         .tracks_changes = info.removals.has_value()});
  }

  bool routine(const sql::Routine& routine, TidepoolEntryKind kind) {
    for (const sql::VariableId parameter : routine.parameters)
      add_scalars(routine.symbols.variables[parameter].name, routine.symbols.variables[parameter].type);
    return show({routine.name.c_str(), static_cast<std::uint32_t>(kind)});
  }

 private:
  void add_scalars(const std::string& name, const Type& type) {
    for (const sheets::Part& scalar : sheets::scalars_of(catalog_, name, type, 0))
      scalars_.emplace_back(scalar.header, catalog_.spell(scalar.type.with_null(!scalar.flags.empty())));
  }

  bool show(TidepoolEntry entry) {
    const auto scalars = std::exchange(scalars_, {});
    std::vector<TidepoolColumn> columns;
    columns.reserve(scalars.size());
    for (const auto& [name, type] : scalars) columns.push_back({name.c_str(), type.c_str()});
    entry.columns = columns.data();
    entry.column_count = columns.size();
    return visit_(context_, &entry);
  }

  const Catalog& catalog_;
  TidepoolEntryFunction visit_;
  void* context_;
  /// The names and types of the next entry.
  std::vector<std::pair<std::string, std::string>> scalars_;
};

void visit_entries(const sql::Schema& schema, TidepoolEntryFunction function, void* context) {
  const Catalog& catalog = schema.catalog;
  EntryVisitor visit(catalog, function, context);
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    if (!detail::serves_tracking(catalog, table) && !visit.table(catalog.tables[table])) return;
  }
  for (const sql::Query& query : schema.queries) {
    if (!visit.routine(query, TIDEPOOL_ENTRY_QUERY)) return;
  }
  for (const sql::Command& command : schema.commands) {
    if (!visit.routine(command, TIDEPOOL_ENTRY_COMMAND)) return;
  }
  for (std::size_t i = 0; i < schema.systems.size(); ++i) {
    const TidepoolEntryKind kind =
        catalog.systems[i].phase ? TIDEPOOL_ENTRY_SYSTEM : TIDEPOOL_ENTRY_CALLED_SYSTEM;
    if (!visit.routine(schema.systems[i], kind)) return;
  }
}

}  // namespace
}  // namespace tidepool::c

TidepoolCode tidepool_catalog(TidepoolDatabase* database, TidepoolEntryFunction visit, void* context) {
  return tidepool::c::with_session(database, [&](tidepool::c::Session& session) -> tidepool::Status {
    if (visit == nullptr) return tidepool::c::null_argument("visit");
    TIDEPOOL_TRY_VALUE(schema, tidepool::compiler::live_schema(session.database));
    tidepool::c::visit_entries(*schema, visit, context);
    return {};
  });
}
