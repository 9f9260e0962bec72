// A library that uses another's database, under the macros that Windows and Unreal define.
#if __has_include(<bits/stdc++.h>)
// This standard library would not survive them itself.
#include <bits/stdc++.h>
#endif

#define min(...) "a public header used min"()
#define max(...) "a public header used max"()
#define check(...) "a public header used check"()
#define verify(...) "a public header used verify"()

#include "tests/portability/modules.h"
#include "tidepool/csv.h"
#include "tidepool/inbox.h"
#include "tidepool/output.h"
#include "tidepool/prepare.h"
#include "tidepool/recording.h"
#include "tidepool/report.h"
#include "tidepool/runner.h"

tidepool::Status plugin::watch(arena::Database& db, int& bodies) {
  return db.frame().add_system({.name = "watch", .phase = tidepool::Phase::late_update},
                               [&bodies](tidepool::Read<arena::Body> rows) {
                                 bodies = 0;
                                 rows.each([&](auto) { ++bodies; });
                               });
}

tidepool::Status plugin::enrol_players(arena::Database& db) {
  return db.transaction([&]() -> tidepool::Status {
    for (int id = 1; id <= 1000; ++id)
      TIDEPOOL_TRY(
          db.table<arena::Player>().insert({.id = id, .name = "player", .level = id % 50 + 1}).status());
    return {};
  });
}

arena::outcome::Row plugin::outcome(const arena::Database& db) { return db.outcome()->front(); }
