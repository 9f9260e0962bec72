// Finds tables and domains by name, and decides whether a call may reach them.
#include "src/c/session.h"

#include <algorithm>
#include <array>

#include "src/base/removals.h"
#include "src/base/strings.h"
#include "src/compiler/driver/live.h"
#include "src/runtime/scheduler/manifest.h"
#include "tidepool/detail/concat.h"

namespace tidepool::c {
namespace {

Status no_table(const Catalog& catalog, std::string_view name) {
  std::vector<std::string> names;
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    if (!detail::serves_tracking(catalog, table)) names.push_back(catalog.tables[table].name);
  }
  return {Code::not_found, detail::concat("no table is named `", name, "`; the schema has: ",
                                          names.empty() ? "none" : join_text(names, ", "))};
}

Status wrong_kind(const TableInfo& table, std::string_view use, std::initializer_list<TableKind> kinds) {
  static constexpr std::array kKinds = {"persistent", "ephemeral", "an event table", "a singleton"};
  const auto spell = [](TableKind kind) { return kKinds[static_cast<std::size_t>(kind)]; };
  return {Code::invalid_argument,
          detail::concat("cannot ", use, ": ", table.name, " is not ", join_text(kinds, " or ", spell),
                         ", but ", table.backing == Backing::view ? "a view" : spell(table.kind),
                         table.kind == TableKind::persistent ? "; use a statement" : "")};
}

}  // namespace

Session::Session(const std::shared_ptr<const compiler::Compilation>& compilation, Database opened)
    : compilation_(compilation),
      owned_(std::move(opened)),
      schema(compilation, &compilation->schema),
      database(*owned_),
      world(database.world()),
      lifetime_(compiler::lifetime_of(database)) {}

Session::Session(std::shared_ptr<const sql::Schema> bound, Database& wrapped)
    : schema(std::move(bound)),
      database(wrapped),
      world(wrapped.world()),
      lifetime_(compiler::lifetime_of(wrapped)) {}

Status Session::check_open() const {
  if (lifetime_.expired())
    return {Code::refused, "the C++ Database that this handle wraps has closed; close the handle"};
  if (&database.world() == &world) return {};
  return {Code::refused,
          "the C++ Database that this handle wraps was moved; wrap the one that it was moved to"};
}

Result<compiler::Console*> Session::console() {
  if (compilation_ == nullptr) {
    TIDEPOOL_TRY_VALUE(compiled, compiler::opened_compilation(database));
    compilation_ = compiled;
  }
  if (!console_) console_.emplace(*compilation_, database);
  return &*console_;
}

Result<TableShape*> Session::shape(const char* table, std::string_view use,
                                   std::initializer_list<TableKind> kinds) {
  if (table == nullptr) return null_argument("table");
  const Catalog& catalog = schema->catalog;
  auto found = shapes_.find(std::string_view(table));
  if (found == shapes_.end()) {
    const std::optional<TableIndex> index = catalog.find_table(table);
    if (!index || detail::serves_tracking(catalog, *index)) return no_table(catalog, table);
    found = shapes_.try_emplace(table, std::shared_ptr<const Catalog>(schema, &catalog), *index).first;
  }
  TableShape& shape = found->second;
  if (std::ranges::count(kinds, shape.info.kind) == 0) return wrong_kind(shape.info, use, kinds);
  return &shape;
}

Result<DomainIndex> Session::domain(const char* name) const {
  if (name == nullptr) return null_argument("domain");
  const Catalog& catalog = schema->catalog;
  for (DomainIndex domain = 0; domain < catalog.domains.size(); ++domain) {
    if (catalog.domains[domain].name == name) return domain;
  }
  const std::optional<TableIndex> table = catalog.find_table(name);
  if (table && catalog.tables[*table].kind == TableKind::ephemeral) return catalog.tables[*table].domain;
  const std::string names =
      join_text(catalog.domains, ", ", [](const DomainInfo& info) { return info.name; });
  return Status(Code::not_found, detail::concat("no domain or ephemeral table is named `", name,
                                                "`; the domains are: ", names.empty() ? "none" : names));
}

Status Session::check_access(const Access& access) const {
  TIDEPOOL_TRY(world.check_thread("use a table"));
  TIDEPOOL_TRY(world.check_alone("use the database's tables"));
  detail::Run* const run = world.running();
  if (run == nullptr || detail::allows(run->system.access, access)) return {};
  Status refusal(Code::refused,
                 detail::concat("`", run->system.name, "` did not declare that it ",
                                detail::describe(schema->catalog, access), "; add that to its manifest"));
  run->fail(refusal);
  return refusal;
}

void Session::end_callbacks() {
  *has_ended = true;
  for (const auto& [number, subscription] : subscriptions) subscription.end();
}

}  // namespace tidepool::c
