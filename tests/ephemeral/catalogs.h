// Builds catalogs by hand, for the tests that drive the untyped store or vary what a schema cannot.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "tests/ephemeral/support.h"
#include "tidepool/detail/program.h"
#include "tidepool/detail/world.h"

namespace tidepool::test {

inline ColumnInfo column(std::string name, TypeKind kind = TypeKind::int32,
                         OnDelete on_delete = OnDelete::nothing) {
  return {.name = std::move(name), .type = {.kind = kind}, .on_delete = on_delete};
}

/// Adds an ephemeral table, with an id before `columns`, to a domain that is made if it is the next one.
inline TableInfo& add_table(Catalog& catalog, std::string name, DomainIndex domain,
                            std::vector<ColumnInfo> columns) {
  if (domain == catalog.domains.size()) catalog.domains.push_back({.name = name + "Entity"});
  catalog.domains[domain].tables.push_back(static_cast<TableIndex>(catalog.tables.size()));
  columns.insert(columns.begin(), column("id"));
  return catalog.tables.emplace_back(TableInfo{.name = std::move(name),
                                               .kind = TableKind::ephemeral,
                                               .columns = std::move(columns),
                                               .id_column = 0,
                                               .domain = domain});
}

inline detail::Owned<detail::World> open_world(Catalog catalog, Options options = {}) {
  Result<detail::Owned<detail::World>> world =
      detail::World::open({.catalog = std::move(catalog)}, std::move(options));
  REQUIRE_OK(world);
  return *std::move(world);
}

template <class Record>
const std::byte* bytes_of(const Record& record) {
  return reinterpret_cast<const std::byte*>(&record);
}

/// Runs `record(commands)` as a system, and then its boundary.
template <class Function>
Status play(detail::World& world, Function record) {
  const auto run = [](void* context, detail::Run& running) {
    return (*static_cast<Function*>(context))(running.world.commands()) ||
           running.fail(running.world.commands().out_of_memory());
  };
  return world.run_once({.name = "recorder"}, {.run = run, .context = &record});
}

}  // namespace tidepool::test
