// A workload whose state after any number of whole transactions is known.
#pragma once

#include "bank.tide.h"
#include "tests/persistent/support.h"

namespace tidepool::testing {

inline constexpr std::int64_t kOpeningGold = 100000;

inline void found_bank(const std::string& path) {
  bank::Database db = must(bank::Database::open({.path = path}));
  must(db.table<bank::Account>().insert({.name = "giver", .gold = kOpeningGold}));
  must(db.table<bank::Account>().insert({.name = "taker"}));
}

/// Long enough to spill onto overflow pages now and then.
inline std::string memo_of(int move) {
  return std::string(static_cast<std::size_t>(move % 4 * 1500), static_cast<char>('a' + move % 26));
}

/// Moves one coin and journals it. `audited` also writes the disk table.
inline Status transfer(bank::Database& db, bool audited = false) {
  return db.transaction([&]() -> Status {
    const int move = static_cast<int>(db.table<bank::Move>().size()) + 1;
    for (const int id : {1, 2}) {
      bank::Account account = *db.table<bank::Account>().find(id);
      account.gold += id == 1 ? -1 : 1;
      TIDEPOOL_TRY(db.table<bank::Account>().update(account));
    }
    if (audited) TIDEPOOL_TRY(db.table<bank::Audit>().insert({.move = move, .memo = memo_of(move)}).status());
    return db.table<bank::Move>()
        .insert({.account = 1, .memo = (audited ? "+" : "-") + memo_of(move)})
        .status();
  });
}

/// Checks that the database holds whole transfers only, and returns how many.
inline int count_transfers(bank::Database& db) {
  int moves = 0;
  std::size_t audited = 0;
  bool journal_is_right = true;
  db.table<bank::Move>().each([&](const auto& move) {
    journal_is_right &= move.id == ++moves && move.memo.substr(1) == memo_of(moves);
    if (move.memo[0] == '-') return;
    ++audited;
    journal_is_right &= must(db.table<bank::Audit>().by_move(moves).first()).memo == memo_of(moves);
  });
  CHECK(journal_is_right);
  CHECK(db.table<bank::Audit>().size() == audited);
  CHECK(db.table<bank::Account>().find(1)->gold == kOpeningGold - moves);
  CHECK(db.table<bank::Account>().by_gold(moves).first()->id == 2);
  return moves;
}

inline int count_transfers(const std::string& path) {
  bank::Database db = must(bank::Database::open({.path = path, .read_only = true}));
  CHECK(run_sql(path, "PRAGMA integrity_check") == "ok");
  return count_transfers(db);
}

/// The bank a release later: every table has to be rebuilt.
inline constexpr const char* kLaterBank = R"(
    table Account { id: long @id; name: string @unique; coins: long @renamed_from("gold"); vip: bool }
    table Move { id: long @id; account: long @relation(references: Account.id); memo: string? }
    table Audit(residency: disk) { id: long @id; move: int @index; memo: string })";

}  // namespace tidepool::testing
