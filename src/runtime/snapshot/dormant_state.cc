// Parts go by the names of their tables and columns, so those are copied as they are.
#include "src/runtime/snapshot/dormant_state.h"

#include <algorithm>

#include "storage/persistent/catalog_text.h"

namespace tidepool::detail {
namespace {

// The entities of the origin's tables that could not stay, for want of any other row.
std::string list_ended(const StoredState& stored, DomainIndex domain, const Origin& origin,
                       const DomainMap& domains) {
  std::map<std::uint32_t, std::uint64_t> words;
  for (const TableIndex table : stored.catalog().domains[domain].tables) {
    if (!origin.has_table(stored.catalog().tables[table].name)) continue;
    stored.rows(table).each_id([&](std::uint32_t id) {
      if (domains.has_ended(domain, id)) words[id / kWordRows] |= bit_of(id);
    });
  }
  std::string out;
  for (const auto& [position, bits] : words) put_values(out, position, bits);
  return out;
}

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

Status put_away(const StoredState& stored, const std::vector<Origin>& absent, const DomainMap& domains,
                DormantState& dormant, MigrationReport& report) {
  for (const Origin& origin : absent) {
    const Catalog share = share_of(origin, stored.catalog(), absent);
    if (share.tables.empty()) continue;
    const auto encode = [&](const PartSink& sink) {
      TIDEPOOL_TRY(send_share(stored, share, sink));
      for (DomainIndex domain = 0; domain < share.domains.size(); ++domain)
        TIDEPOOL_TRY(
            sink(ended_part(share.domains[domain].name), 0, list_ended(stored, domain, origin, domains)));
      return sink(kOriginsPart, 0, origin.line());
    };
    TIDEPOOL_TRY_VALUE(bytes, join_parts(encode));
    dormant.worlds.push_back(std::move(bytes));
    report.changes.push_back(concat("keep the data of ", origin.file, ", which is absent"));
  }
  return {};
}

}  // namespace tidepool::detail
