// Random changes to text and lists beside standard containers, with statements that are rolled back, restores
// into the same and another database, trimming, and allocations that fail.
#include <algorithm>
#include <map>
#include <random>

#include "storage/ephemeral/undo_log.h"
#include "tests/ephemeral/support.h"
#include "text.tide.h"
#include "tidepool/detail/program.h"

namespace tidepool::test {
namespace {

using testing::must;
using text::Camp;
using text::Diary;
using text::Pawn;
using Person = Handle<text::Folk>;

struct TextModel {
  struct Entity {
    Person handle;
    Pawn pawn;
    Diary diary;
  };

  bool admits(std::uint32_t id, const Pawn& pawn) const {
    const auto is_ranked = [](const Pawn& row) { return row.rank > 0 && !row.path.empty(); };
    return std::ranges::none_of(entities, [&](const auto& entry) {
      const Pawn& other = entry.second.pawn;
      return entry.first != id &&
             (other.name == pawn.name || (is_ranked(other) && is_ranked(pawn) && other.rank == pawn.rank));
    });
  }
  void destroy(Person handle) {
    entities.erase(handle.id);
    for (auto& [id, entity] : entities) std::erase(entity.pawn.friends, handle);
  }

  std::map<std::uint32_t, Entity> entities;
  Camp camp;
};

class TextTrial {
 public:
  /// What the trials have been through, so that none passes for want of it.
  struct Seen {
    long commits = 0;
    long rollbacks = 0;
    long refusals = 0;
  };

  TextTrial(unsigned seed, Seen& seen) : random_(seed), seen_(seen), db_(open()) {}

  void play(int steps) {
    for (int step = 0; step < steps; ++step) {
      allocator_.countdown = below(3) == 0 ? static_cast<long>(below(2)) : -1;
      const std::size_t action = below(20);
      if (action < 4 || model_.entities.empty()) {
        spawn();
      } else if (action < 13) {
        static_cast<void>(change(model_, true));
      } else if (action < 15) {
        destroy();
      } else if (action < 18) {
        run_statement();
      } else {
        travel();
      }
      allocator_.countdown = -1;
      compare(db_);
    }
    for (const auto& [id, entity] : model_.entities) REQUIRE_OK(db_.destroy(entity.handle));
    REQUIRE_OK(db_.reset_frame_state());
    REQUIRE_OK(db_.trim_memory());
    CHECK(db_.memory_report().text_bytes == 0);
    seen_.refusals += allocator_.refusals;
  }

 private:
  text::Database open() {
    Options options;
    options.allocator = allocator_.hook();
    options.log = [](LogLevel, std::string_view) {};
    return must(text::Database::open(std::move(options)));
  }

  std::size_t below(std::size_t limit) { return random_() % limit; }
  std::string words() {
    const std::size_t size = below(200) == 0 ? 1 << 20 : below(8) == 0 ? below(3000) : below(4);
    return std::string(size, static_cast<char>('a' + below(3)));
  }
  TextModel::Entity& someone(TextModel& model) {
    return std::next(model.entities.begin(), static_cast<long>(below(model.entities.size())))->second;
  }
  Pawn some_pawn() {
    Pawn pawn{.name = words(), .path = std::vector<text::Step>(below(3)), .rank = static_cast<int>(below(6))};
    if (below(2) == 0) pawn.motto = words();
    while (!model_.entities.empty() && below(2) == 0) pawn.friends.push_back(someone(model_).handle);
    return pawn;
  }

  // Whether the change was made. The model says if it must be refused, and any may run out of memory.
  static bool agrees(const Status& outcome, bool is_allowed) {
    if (outcome.code() != Code::out_of_memory) REQUIRE_MESSAGE(outcome.ok() == is_allowed, outcome.message());
    return outcome.ok();
  }

  void spawn() {
    const Pawn pawn = some_pawn();
    const Diary diary{words(), {1, 2}};
    const Result<Person> made = db_.spawn(diary, pawn);
    if (agrees(made.status(), model_.admits(0, pawn))) model_.entities[made->id] = {*made, pawn, diary};
  }

  void destroy() {
    const Person handle = someone(model_).handle;
    const long refusals = allocator_.refusals;
    REQUIRE_OK(db_.destroy(handle));
    CHECK(allocator_.refusals == refusals);
    model_.destroy(handle);
  }

  // Splices both alike. The new elements are the sequence's own half of the time.
  template <class Cell, class Sequence>
  Status splice(const Cell& cell, Sequence& expected, Sequence more) {
    const std::size_t from = below(expected.size() + 1);
    const std::size_t count = below(2) * below(expected.size() - from + 1);
    const bool is_own = below(2) == 0 && expected.size() < 100;
    if (is_own) more = expected;
    const auto first = expected.begin() + static_cast<long>(from);
    expected.insert(expected.erase(first, first + static_cast<long>(count)), more.begin(), more.end());
    return is_own ? cell.splice(from, count, cell) : cell.splice(from, count, more);
  }

  // A statement checks its keys only at its end.
  Status change(TextModel& model, bool checks_keys) {
    TextModel::Entity& entity = someone(model);
    TextModel::Entity next = entity;
    const auto pawn = *db_.table<Pawn>().find(entity.handle);
    Status outcome;
    switch (below(7)) {
      case 0: outcome = splice(pawn.name, next.pawn.name, words()); break;
      case 1: outcome = splice(pawn.path, next.pawn.path, {{1, static_cast<int>(below(9))}}); break;
      case 2: outcome = splice(pawn.friends, next.pawn.friends, {someone(model).handle}); break;
      case 3: outcome = pawn.rank.set(next.pawn.rank = static_cast<int>(below(6))); break;
      case 4:
        next.pawn.motto = words();
        outcome = pawn.motto.set(*next.pawn.motto);
        break;
      case 5:
        outcome = splice(db_.table<Diary>().find(entity.handle)->words, next.diary.words, words());
        break;
      default:
        next.pawn = some_pawn();
        std::erase_if(next.pawn.friends, [&](Person other) { return !model.entities.contains(other.id); });
        outcome = db_.table<Pawn>().replace(entity.handle, next.pawn);
    }
    if (outcome.ok()) outcome = db_.world().ephemeral().undo_log().status();
    if (agrees(outcome, !checks_keys || model.admits(entity.handle.id, next.pawn))) entity = next;
    if (std::vector<int> stock = model.camp.stock;
        checks_keys && splice(db_.singleton<Camp>().stock, stock, {7}).ok())
      model.camp.stock = stock;
    return outcome;
  }

  void run_statement() {
    struct Statement {
      TextTrial& trial;
      TextModel model;
      bool fails;
    } statement{*this, model_, below(2) == 0};
    const auto run = [](void* context, detail::Run& running) {
      auto& [trial, model, fails] = *static_cast<Statement*>(context);
      for (int i = 0; i < 4; ++i) {
        if (Status changed = trial.change(model, false); !changed) return running.fail(std::move(changed));
      }
      const Person doomed = trial.someone(model).handle;
      model.destroy(doomed);
      if (!running.commands().delete_entity(0, detail::raw(doomed)))
        return running.fail(running.commands().out_of_memory());
      // An insert into a full id fails when it is played, after the delete.
      if (!fails || model.entities.empty()) return true;
      const detail::Table& diaries = running.world.table(detail::TraitsOf<Diary>::kIndex);
      std::byte* const record =
          running.commands().insert_at(diaries, static_cast<int>(model.entities.begin()->first)).record;
      if (record != nullptr) std::fill_n(record, diaries.layout().record.size, std::byte{0});
      return record != nullptr || running.fail(running.commands().out_of_memory());
    };
    SystemInfo system{.name = "statement"};
    for (const TableIndex table : {detail::TraitsOf<Pawn>::kIndex, detail::TraitsOf<Diary>::kIndex}) {
      const TableInfo& info = db_.catalog().tables[table];
      for (ColumnIndex column = 0; column < info.columns.size(); ++column)
        system.access.push_back({table, column, AccessMode::write});
      system.access.push_back({table, std::nullopt, AccessMode::record});
    }
    const Status outcome =
        db_.world().run_once(system, {.run = run, .context = &statement, .is_undoable = true});
    if (outcome.ok()) model_ = statement.model;
    ++(outcome.ok() ? seen_.commits : seen_.rollbacks);
  }

  void travel() {
    const std::size_t way = below(4);
    if (way == 0) REQUIRE_OK(db_.trim_memory());
    if (way == 1 || snapshot_.empty()) {
      REQUIRE_OK(db_.snapshot(snapshot_));
      earlier_ = model_;
    } else if (agrees(db_.restore(snapshot_), true)) {
      model_ = earlier_;
      if (way != 2) return;
      allocator_.countdown = -1;
      text::Database other = open();
      REQUIRE_OK(other.restore(snapshot_));
      CHECK(other.digest() == db_.digest());
      db_ = std::move(other);
    }
  }

  void compare(text::Database& db) const {
    const auto pawns = db.table<const Pawn>();
    REQUIRE(pawns.size() == model_.entities.size());
    REQUIRE(Camp(db.singleton<const Camp>()) == model_.camp);
    std::size_t ranked = 0;
    for (const auto& [id, entity] : model_.entities) {
      REQUIRE(Pawn(*pawns.find(entity.handle)) == entity.pawn);
      REQUIRE(Diary(*db.table<const Diary>().find(entity.handle)) == entity.diary);
      REQUIRE(pawns.by_name(entity.pawn.name).first()->id == static_cast<int>(id));
      const auto has_motto = [&motto = entity.pawn.motto](const auto& other) {
        return other.second.pawn.motto == motto;
      };
      if (entity.pawn.motto)
        REQUIRE(pawns.by_motto(*entity.pawn.motto).size() ==
                static_cast<std::size_t>(std::ranges::count_if(model_.entities, has_motto)));
      ranked += entity.pawn.rank > 0 && !entity.pawn.path.empty() ? 1 : 0;
    }
    for (int rank = 0; rank < 6; ++rank) ranked -= pawns.by_ranked(rank).size();
    REQUIRE(ranked == 0);
  }

  std::mt19937 random_;
  Seen& seen_;
  FlakyAllocator allocator_;
  text::Database db_;
  TextModel model_;
  Snapshot snapshot_;
  TextModel earlier_;
};

TEST_CASE("text and lists agree with the model") {
  TextTrial::Seen seen;
  for (unsigned seed = 1; seed <= (std::getenv("TIDEPOOL_LONG") != nullptr ? 500U : 12U); ++seed) {
    CAPTURE(seed);
    TextTrial(seed, seen).play(300);
  }
  CHECK(seen.commits > 50);
  CHECK(seen.rollbacks > 50);
  CHECK(seen.refusals > 50);
}

}  // namespace
}  // namespace tidepool::test
