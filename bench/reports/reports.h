// The queries of `reports.tide`, each with its call through generated code.
#pragma once

#include "bench/realm/checksum.h"
#include "reports.tide.h"

namespace bench {

struct Report {
  const char* name;
  tidepool::Status (*compiled)(reports::Database& db, Checksum& rows);
};

#define TIDEPOOL_REPORT(name)                                                    \
  {                                                                              \
#name, [](reports::Database & db, Checksum & rows) { return db.name(rows); } \
  }
inline constexpr Report kReports[] = {
    TIDEPOOL_REPORT(channel_summary), TIDEPOOL_REPORT(bulk_revenue),     TIDEPOOL_REPORT(monthly_volume),
    TIDEPOOL_REPORT(late_deliveries), TIDEPOOL_REPORT(gift_notes),       TIDEPOOL_REPORT(top_spenders),
    TIDEPOOL_REPORT(local_trade),     TIDEPOOL_REPORT(trade_routes),     TIDEPOOL_REPORT(market_share),
    TIDEPOOL_REPORT(margins),         TIDEPOOL_REPORT(promotions),       TIDEPOOL_REPORT(rarity_by_family),
    TIDEPOOL_REPORT(account_history), TIDEPOOL_REPORT(small_lots),       TIDEPOOL_REPORT(whales),
    TIDEPOOL_REPORT(idle_rich),       TIDEPOOL_REPORT(questing_traders), TIDEPOOL_REPORT(activity),
    TIDEPOOL_REPORT(quest_income),    TIDEPOOL_REPORT(distinct_buyers),  TIDEPOOL_REPORT(best_sellers),
    TIDEPOOL_REPORT(weekly_trend),    TIDEPOOL_REPORT(cheapest_offers),  TIDEPOOL_REPORT(underpriced),
    TIDEPOOL_REPORT(guild_hoards),    TIDEPOOL_REPORT(crafters),         TIDEPOOL_REPORT(self_dealing),
    TIDEPOOL_REPORT(resellers),
};
#undef TIDEPOOL_REPORT

}  // namespace bench
