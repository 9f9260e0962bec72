// Parts go by the names of their tables and columns, so those are copied as they are.
#include "src/runtime/snapshot/dormant_state.h"

#include <algorithm>

#include "storage/persistent/catalog_text.h"

namespace tidepool::detail {
namespace {

Status send_share(const StoredState& stored, const Catalog& share, const PartSink& sink) {
  std::vector<std::string> names = {std::string(kHeadPart), std::string(kContentKeysPart)};
  for (const DomainInfo& domain : share.domains) {
    names.push_back(ids_part(domain.name));
    names.push_back(entities_part(domain.name));
  }
  for (const TableInfo& table : share.tables) {
    names.push_back(table.name);
    names.push_back(readers_part(table.name));
    for (const ColumnInfo& column : table.columns) names.push_back(column_part(table.name, column.name));
  }
  for (const std::string& name : names) {
    for (const auto& [number, bytes] : stored.parts().all(name)) TIDEPOOL_TRY(sink(name, number, bytes));
  }
  return sink(kCatalogPart, 0, serialise_frame_catalog(share));
}

}  // namespace

Status put_away(const StoredState& stored, const std::vector<Origin>& absent, DormantState& dormant,
                MigrationReport& report) {
  for (const Origin& origin : absent) {
    const Catalog share = share_of(origin, stored.catalog(), absent);
    if (share.tables.empty()) continue;
    const auto encode = [&](const PartSink& sink) {
      TIDEPOOL_TRY(send_share(stored, share, sink));
      return sink(kOriginsPart, 0, origin.line());
    };
    TIDEPOOL_TRY_VALUE(bytes, join_parts(encode));
    dormant.worlds.push_back(std::move(bytes));
    report.changes.push_back(concat("keep the data of ", origin.file, ", which is absent"));
  }
  return {};
}

}  // namespace tidepool::detail
