// Compares lines of access.
#include "src/runtime/scheduler/manifest.h"

#include <algorithm>
#include <array>

#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// `Commands` names a whole domain, so recording on any of its tables is as good as on all.
bool records_in_domain(const Catalog& catalog, std::span<const Access> manifest, DomainIndex domain) {
  return std::any_of(manifest.begin(), manifest.end(), [&](const Access& line) {
    const TableInfo& table = catalog.tables[line.table];
    return line.mode == AccessMode::record && table.kind == TableKind::ephemeral && table.domain == domain;
  });
}

bool is_engine_written(const Catalog& catalog, const Access& access) {
  const TableInfo& table = catalog.tables[access.table];
  return table.hierarchy && access.column == table.hierarchy->depth;
}

}  // namespace

bool allows(std::span<const Access> manifest, const Access& access) {
  return std::any_of(manifest.begin(), manifest.end(), [&](const Access& line) {
    const bool mode_fits =
        line.mode == access.mode || (line.mode == AccessMode::write && access.mode == AccessMode::read);
    return line.table == access.table && mode_fits && (!access.column || line.column == access.column);
  });
}

bool allows_whole_table(const Catalog& catalog, std::span<const Access> manifest, TableIndex table,
                        AccessMode mode) {
  const TableInfo& info = catalog.tables[table];
  if (info.kind == TableKind::event) return allows(manifest, {table, std::nullopt, mode});
  for (ColumnIndex column = 0; column < info.columns.size(); ++column) {
    if (column != info.id_column && !allows(manifest, {table, column, mode})) return false;
  }
  return allows(manifest, {table, std::nullopt, AccessMode::read});
}

Status check_substitute(const Catalog& catalog, const SystemInfo& original,
                        std::span<const Access> substitute) {
  const auto mismatch = [&](std::string_view who, const Access& access, std::string_view other) {
    return Status(Code::invalid_argument,
                  concat("cannot substitute `", original.name, "`: ", who, " ", describe(catalog, access),
                         " and ", other, " does not; give the substitute parameters that match"));
  };
  for (const Access& access : substitute) {
    const bool allowed =
        access.mode == AccessMode::record
            ? records_in_domain(catalog, original.access, catalog.tables[access.table].domain)
            : allows(original.access, access);
    if (!allowed) return mismatch("the substitute", access, "the original");
  }
  for (const Access& access : original.access) {
    const bool changes = access.mode == AccessMode::write || access.mode == AccessMode::append;
    if (!changes || is_engine_written(catalog, access)) continue;
    const bool is_event = access.mode == AccessMode::append;
    if (!allows(substitute, {access.table, is_event ? std::nullopt : access.column, access.mode})) {
      return mismatch("the original", access, "the substitute");
    }
  }
  return {};
}

std::string describe(const Catalog& catalog, const Access& access) {
  constexpr std::array<std::string_view, 5> kVerbs = {"reads ", "writes ", "sends ", "records changes to ",
                                                      "watches "};
  const TableInfo& table = catalog.tables[access.table];
  return concat(kVerbs[static_cast<std::size_t>(access.mode)], table.name,
                access.column ? "." + table.columns[*access.column].name : "");
}

}  // namespace tidepool::detail
