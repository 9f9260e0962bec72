// Patches the content at random under a save and its worlds. The model holds keys, and knows no id.
#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "tests/content/support.h"

namespace tidepool::testing {
namespace {

using Keys = std::vector<std::string>;
/// The keys in each table, in the order of its rows. A lost one is "null".
using Holdings = std::map<std::string, Keys>;

std::string joined(const Keys& keys) {
  std::string text;
  for (const std::string& key : keys) text += (text.empty() ? "" : ";") + key;
  return text;
}

class PatchedGame {
 public:
  explicit PatchedGame(unsigned seed)
      : random_(seed), back_end_(seed % 2 == 0 ? BackEnd::generated : BackEnd::interpreter) {
    options_.durability = seed % 3 == 0 ? Durability::background : Durability::sync;
    options_.log = [](LogLevel, std::string_view) {};
    for (int i = 0; i < 5; ++i) base_.push_back(new_key());
  }

  void play_round() {
    patch();
    std::optional<Database> db = open();
    if (!db) return;
    check(*db, saved_);
    frame_.clear();
    if (!worlds_.empty()) load_world(*db);
    for (int turn = 0; turn < 2; ++turn) {
      acquire(*db);
      if (turn == 0 && chance(2)) reload(*db);
    }
    const std::string name = chance(2) ? "first" : "second";
    must(db->save_world(name));
    worlds_[name] = frame_;
  }

  int refusals = 0;

 private:
  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  std::string new_key() { return "k " + std::to_string(++keys_made_); }
  std::string any_key() { return present_[random_() % present_.size()]; }
  bool is_gone(const std::string& key) const {
    return key != "null" && std::ranges::count(present_, key) == 0;
  }

  void patch() {
    for (unsigned i = random_() % 3; i > 0; --i)
      base_.insert(base_.begin() + static_cast<std::ptrdiff_t>(random_() % base_.size()), new_key());
    if (chance(2)) std::ranges::shuffle(base_, random_);
    if (chance(3) && base_.size() > 3)
      base_.erase(base_.begin() + static_cast<std::ptrdiff_t>(random_() % base_.size()));
    present_ = base_;
    const bool has_ids = chance(3);
    std::string rows = "id,code\n";
    for (std::size_t i = 0; i < base_.size(); ++i)
      rows += (has_ids && !chance(4) ? std::to_string(90 - 3 * i) : "") + "," + base_[i] + "\n";
    std::vector<SheetFile> sheets = {sheet("Item", rows)};
    if (!chance(4)) {
      sheets.push_back(sheet("Item", "code,price,made_from\nmod,1,\n" + any_key() + ",7,mod\n"));
      present_.emplace_back("mod");
    }
    build_content(options_.content, std::move(sheets));
  }

  // Each table with a key that is gone must be named, with that key.
  bool check_refusal(const Status& status, const Holdings& holdings) {
    bool has_loss = false;
    for (const auto& holding : holdings) {
      const std::string& table = holding.first;
      for (const std::string& key : holding.second) {
        if (!is_gone(key)) continue;
        has_loss = true;
        INFO(table, ": ", key);
        const std::size_t line = status.message().find("\n  " + table + ".");
        REQUIRE_MESSAGE(line != std::string::npos, status.message());
        CHECK(status.message().find("`" + key + "`", line) < status.message().find('\n', line + 1));
      }
    }
    REQUIRE_MESSAGE(has_loss != status.ok(), status.message());
    refusals += has_loss ? 1 : 0;
    return has_loss;
  }

  void lose(Holdings& holdings) const {
    for (auto& [table, keys] : holdings) {
      std::ranges::replace_if(
          keys, [&](const std::string& key) { return is_gone(key); }, "null");
      if (table == "Known" || table == "Bag") std::erase(keys, "null");
    }
  }

  std::optional<Database> open() {
    Result<Database> opened = open_armoury(back_end_, options_);
    if (!check_refusal(opened.status(), saved_)) return *std::move(opened);
    if (chance(4)) return std::nullopt;
    lose(saved_);
    Options lossy = options_;
    lossy.migration.allow_data_loss = true;
    lossy.migration.step = [](MigrationStep& step) { step.execute("DELETE FROM Bag WHERE item = 0"); };
    must(open_armoury(back_end_, lossy));
    return must(open_armoury(back_end_, options_));
  }

  void load_world(Database& db) {
    const auto& [name, holdings] = chance(2) ? *worlds_.begin() : *worlds_.rbegin();
    frame_ = holdings;
    if (check_refusal(db.load_world(name), frame_)) must(db.load_world(name, {.allow_data_loss = true}));
    lose(frame_);
    check(db, frame_);
  }

  void acquire(Database& db) {
    const auto add = [&](Holdings& holdings, const std::string& table, const std::string& key,
                         const std::string& statement) {
      ask(db, statement + ask(db, "select " + id_of(key)) + " }");
      holdings[table].push_back(key);
    };
    const std::string key = any_key();
    if (std::ranges::count(saved_["Bag"], key) == 0) add(saved_, "Bag", key, "insert Bag { item = ");
    if (std::ranges::count(saved_["Known"], key) == 0)
      add(saved_, "Known", key, "insert Known { since = " + std::to_string(++keys_made_) + ", id = ");
    add(saved_, "Note", key, "insert Note { known = ");
    add(saved_, "Vault", any_key(), "insert Vault { item = ");
    add(frame_, "Drop", any_key(), "insert Drop { item = ");
    add(frame_, "Found", any_key(), "event Found { item = ");
    frame_.erase("Hand");
    add(frame_, "Hand", any_key(), "set { Hand.item = ");
  }

  void reload(Database& db) {
    const Keys running = present_;
    patch();
    const auto has_loss = [&](const auto& table) {
      return std::ranges::any_of(table.second, [&](const std::string& key) { return is_gone(key); });
    };
    const Status reloaded = db.reload_content();
    REQUIRE_MESSAGE(
        reloaded.ok() != (std::ranges::any_of(saved_, has_loss) || std::ranges::any_of(frame_, has_loss)),
        reloaded.message());
    if (!reloaded) present_ = running;
    Keys sorted = present_;
    std::ranges::sort(sorted);
    CHECK(ask(db, "from Item i | sort i.code | select i.code") == joined(sorted));
    check(db, saved_);
    check(db, frame_);
  }

  static void check(Database& db, const Holdings& holdings) {
    for (const auto& holding : holdings) {
      const std::string& table = holding.first;
      const auto& keys = holding.second;
      CAPTURE(table);
      const std::string column = table == "Known" ? "id" : table == "Note" ? "known" : "item";
      const std::string order = table == "Known"                      ? " | sort t.since"
                                : table == "Found" || table == "Hand" ? ""
                                                                      : " | sort t.id";
      CHECK(ask(db, "from " + table + " t" + order + " | select (from Item i | filter i.id == t." + column +
                        " | select i.code)") == joined(keys));
    }
  }

  std::mt19937 random_;
  BackEnd back_end_;
  Folder folder_;
  Options options_{.path = folder_ / "save.db", .content = folder_ / "content.db"};
  int keys_made_ = 0;
  /// The keys of the first sheet, and those of all layers.
  Keys base_;
  Keys present_;
  Holdings saved_;
  Holdings frame_;
  std::map<std::string, Holdings> worlds_;
};

TEST_CASE("through random patches each reference keeps its key, or its loss is refused by name" *
          doctest::skip(!has_posix_files())) {
  int refusals = 0;
  for (unsigned seed = 1; seed <= (std::getenv("TIDEPOOL_LONG") != nullptr ? 200U : 6U); ++seed) {
    CAPTURE(seed);
    PatchedGame game(seed);
    for (int round = 0; round < 8; ++round) {
      CAPTURE(round);
      game.play_round();
    }
    refusals += game.refusals;
  }
  CHECK(refusals > 5);
}

}  // namespace
}  // namespace tidepool::testing
