// Under random writes, commits, rollbacks and restores, each view equals its own pipeline run as a query, and
// equals what its deltas add up to.
#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>
#include <random>

#include "tests/views/back_ends.h"
#include "tidepool/prepare.h"

namespace tidepool::testing {
namespace {

using Actor = Handle<views::Actor>;

std::string pipeline_of(const Catalog& catalog, const std::string& view) {
  const std::size_t begin = catalog.source.find("view " + view + " {") + view.size() + 7;
  std::size_t end = begin;
  for (int depth = 1; (depth += catalog.source[end] == '{' ? 1 : catalog.source[end] == '}' ? -1 : 0) != 0;)
    ++end;
  return catalog.source.substr(begin, std::min(end, catalog.source.find("@@", begin)) - begin);
}

bool is_ranked(const std::string& pipeline) {
  return pipeline.find("take") != std::string::npos && pipeline.find("group") == std::string::npos;
}

class Watched {
 public:
  Watched(Database& db, TableIndex index)
      : db_(db),
        index_(index),
        info_(db.catalog().tables[index]),
        layout_(detail::lay_out_table(db.catalog(), info_)),
        is_ranked_(is_ranked(pipeline_of(db.catalog(), info_.name))),
        afresh_(*prepare(db, pipeline_of(db.catalog(), info_.name))),
        stored_(*prepare(db, "from " + info_.name)),
        mirror_(contents()) {
    REQUIRE(
        db.world()
            .subscribe(index, [this](detail::RowRef before, detail::RowRef after) { apply(before, after); })
            .ok());
  }

  const std::string& name() const { return info_.name; }

  std::map<std::int64_t, std::string> contents() const {
    std::map<std::int64_t, std::string> rows;
    detail::SavedCursor cursor(db_.world().saved(index_));
    while (const detail::RowRef row = cursor.next()) rows.insert(entry_of(row));
    CHECK(rows.size() == db_.world().saved(index_).size());
    return rows;
  }

  /// Returns whether it has rows.
  bool check() {
    CAPTURE(info_.name);
    const std::string expected = text_of(afresh_);
    REQUIRE(text_of(stored_) == expected);
    REQUIRE(mirror_ == contents());
    return !expected.empty();
  }

 private:
  std::pair<std::int64_t, std::string> entry_of(detail::RowRef row) const {
    const auto cell = [&](ColumnIndex column) {
      return row.external_cell(column, layout_.columns[column].size);
    };
    std::string text;
    for (ColumnIndex column = 0; column < *info_.id_column; ++column)
      text += format_value(db_.catalog(), info_.columns[column].type, cell(column)) + "; ";
    return {detail::load<std::int64_t>(cell(*info_.id_column)), text};
  }

  void apply(detail::RowRef before, detail::RowRef after) {
    if (before && after) REQUIRE(entry_of(before) != entry_of(after));
    if (before) {
      REQUIRE(mirror_[entry_of(before).first] == entry_of(before).second);
      mirror_.erase(entry_of(before).first);
    }
    if (after) REQUIRE(mirror_.insert(entry_of(after)).second);
  }

  // Sorts and groups take -0 for 0, and may show either.
  std::string text_of(PreparedStatement& statement) const {
    Lines rows;
    const Status status = statement.run([&](const ResultRow& row) {
      rows.emplace_back();
      for (std::size_t column = 0; column < row.columns().size(); ++column) {
        const std::string value = *row.format(column);
        rows.back() += (value == "-0" ? "0" : value) + "; ";
      }
    });
    REQUIRE_MESSAGE(status.ok(), status.message());
    if (!is_ranked_) std::sort(rows.begin(), rows.end());
    std::string text;
    for (const std::string& row : rows) text += row + "\n";
    return text;
  }

  Database& db_;
  TableIndex index_;
  const TableInfo& info_;
  detail::TableLayout layout_;
  bool is_ranked_;
  PreparedStatement afresh_;
  PreparedStatement stored_;
  std::map<std::int64_t, std::string> mirror_;
};

class Game {
 public:
  Game(Database& db, std::uint32_t seed) : db_(db), random_(seed) {
    for (TableIndex table = 0; table < db.catalog().tables.size(); ++table) {
      if (db.catalog().tables[table].backing == Backing::view) views_.emplace_back(db, table);
    }
  }

  void play(int rounds) {
    std::set<std::string> filled;
    for (int round = 0; round < rounds; ++round) {
      CAPTURE(round);
      const int choice = below(20);
      if (choice < 11) transact(0);
      if (choice >= 11 && choice < 18) run_frame();
      if (choice == 18) snapshot_.empty() || below(2) == 0 ? remember() : restore();
      if (choice == 19 && below(6) == 0) REQUIRE(db_.reset_frame_state().ok());
      for (Watched& view : views_) {
        if (view.check()) filled.insert(view.name());
      }
    }
    CHECK(filled.size() == views_.size());
  }

 private:
  int below(int limit) { return static_cast<int>(random_() % static_cast<std::uint32_t>(limit)); }
  std::string word() {
    return std::array{"", "ax", "bow", "a rather long name", "a rather long name too"}[below(5)];
  }
  template <class T>
  Nullable<T> maybe(T value) {
    return below(4) != 0 ? Nullable<T>(std::move(value)) : Nullable<T>();
  }
  // Their sums are exact, so a query's rounding cannot differ.
  double real() {
    using Limits = std::numeric_limits<double>;
    const std::array odd = {-0.0, Limits::quiet_NaN(), Limits::infinity(), -Limits::infinity()};
    return below(6) == 0 ? odd[below(4)] : (below(5) - 2) / 4.0;
  }

  // Some fail, as for an item with no owner.
  void write_saved() {
    const int id = 1 + below(12);
    switch (below(10)) {
      case 0:
        return static_cast<void>(below(2) == 0 ? db_.table<views::Player>().erase(id)
                                               : db_.table<views::Deed>().erase(id));
      case 1: return static_cast<void>(db_.table<views::Item>().erase(1 + below(20)));
      case 2: return static_cast<void>(db_.table<views::Deed>().upsert({id, below(12), word()}));
      case 3:
      case 4:
      case 5:
        return static_cast<void>(db_.table<views::Item>().upsert(
            {1 + below(20), id, maybe(word()), maybe(below(6)), static_cast<float>(real())}));
      default:
        REQUIRE(db_.table<views::Player>()
                    .upsert({id, word(), static_cast<views::Class>(below(3)), below(5), maybe(below(3)),
                             maybe(real()), below(9) - 2})
                    .ok());
    }
  }

  void transact(int depth) {
    if (below(3) == 0 || depth == 2) return write_saved();
    const bool commits = below(4) != 0;
    const Status status = db_.transaction([&] {
      for (int count = 1 + below(5); count > 0; --count) transact(depth + 1);
      return commits ? Status() : Status(Code::refused, "a change of mind");
    });
    REQUIRE(status.ok() == commits);
  }

  // Some are through stale handles, and fail.
  void write_frame() {
    const Actor some =
        actors_.empty() ? Actor()
                        : actors_[actors_.size() - 1 - random_() % std::min<std::size_t>(actors_.size(), 16)];
    const auto units = db_.table<views::Unit>();
    const auto unit = units.find(some);
    switch (below(10)) {
      case 0: return static_cast<void>(db_.destroy(some));
      case 1: return static_cast<void>(units.set_enabled(some, below(2) == 0));
      case 2: return static_cast<void>(db_.table<views::Burn>().attach(some, {below(4), {}}));
      case 3: return static_cast<void>(db_.table<views::Burn>().detach(some));
      case 4:
        if (unit) unit->owner = below(5);
        return;
      case 5:
        if (unit) unit->cell = maybe(views::Cell{below(2), maybe(below(2))});
        return;
      case 6:
        if (unit) unit->health = below(8);
        return;
      default:
        if (units.size() < 14)
          actors_.push_back(*db_.spawn(views::Unit{below(5), below(8), {}, unit ? some : Actor()}));
    }
  }

  void run_frame() {
    const Status written = db_.in_scene(Scene{static_cast<std::uint32_t>(below(3))}, [&] {
      for (int count = below(8); count > 0; --count) write_frame();
      return Status();
    });
    REQUIRE(written.ok());
    if (below(12) == 0) REQUIRE(db_.unload_scene(Scene{1}).ok());
    REQUIRE(db_.frame().step().ok());
  }

  std::vector<std::map<std::int64_t, std::string>> frame_views() const {
    std::vector<std::map<std::int64_t, std::string>> all;
    for (const Watched& view : views_) {
      if (view.name().starts_with("Frame")) all.push_back(view.contents());
    }
    return all;
  }

  void remember() {
    REQUIRE(db_.snapshot(snapshot_).ok());
    remembered_ = frame_views();
  }

  // The rows must have their old ids too, since systems visit them in that order.
  void restore() {
    write_frame();
    REQUIRE(db_.restore(snapshot_).ok());
    REQUIRE(frame_views() == remembered_);
  }

  Database& db_;
  std::mt19937 random_;
  std::deque<Watched> views_;
  std::vector<Actor> actors_;
  Snapshot snapshot_;
  std::vector<std::map<std::int64_t, std::string>> remembered_;
};

TEST_CASE("every view equals its query run afresh") {
  const std::uint32_t seeds = std::getenv("TIDEPOOL_LONG") != nullptr ? 100 : 2;
  for (std::uint32_t seed = 1; seed <= seeds; ++seed) {
    CAPTURE(seed);
    on_both_back_ends([&](Database& db) { Game(db, seed).play(400); });
  }
}

}  // namespace
}  // namespace tidepool::testing
