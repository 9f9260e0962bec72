// Seeded writes, rollbacks and reopenings on both residencies, checked against a map and a sort.
#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <random>
#include <tuple>
#include <vector>

#include "saves.tide.h"
#include "tests/persistent/faulty_disk.h"
#include "tests/persistent/support.h"

namespace tidepool::testing {
namespace {

using detail::KeyPart;
using detail::KeyRange;

/// Orders as an index does: null, then numbers, then NaN.
using ModelKey = std::tuple<int, double, std::string>;

ModelKey number_key(double value) { return std::isnan(value) ? ModelKey{2, 0, ""} : ModelKey{1, value, ""}; }

ModelKey key_of(const KeyPart& part) {
  if (const auto* text = part.as_bytes()) return {1, 0, std::string(*text)};
  return number_key(part.as_real() != nullptr ? *part.as_real() : static_cast<double>(*part.as_signed()));
}

template <class Row>
class Trial {
 public:
  Trial(unsigned seed, Durability durability)
      : random_(seed), options_{.path = folder_ / "save.db", .durability = durability} {
    reopen();
  }

  void run(int steps) {
    for (int step = 0; step < steps; ++step) {
      CAPTURE(step);
      if (below(40) == 0) reopen();
      act(0);
      check_rows();
    }
  }

 private:
  static constexpr TableIndex kTable = detail::TraitsOf<Row>::kIndex;
  enum Column : ColumnIndex { kId, kName, kTeam, kScore, kRank };

  struct Model {
    std::map<std::int64_t, Row> rows;
    std::int64_t highest_id = 0;
  };

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }
  auto table() { return db_->template table<Row>(); }

  void reopen() {
    db_.reset();
    db_.emplace(must(saves::Database::open(options_)));
  }

  static ModelKey cell(const Row& row, ColumnIndex column) {
    if (column == kName) return {1, 0, row.name};
    if (column == kTeam) return row.team ? number_key(*row.team) : ModelKey();
    if (column == kScore) return row.score ? number_key(*row.score) : ModelKey();
    return number_key(row.rank);
  }

  double any_score() {
    constexpr std::array kScores = {-HUGE_VAL, -1.5,     -0.0,        0.0,         1.0,
                                    2.5,       HUGE_VAL, double{NAN}, -double{NAN}};
    return kScores[static_cast<std::size_t>(below(kScores.size()))];
  }
  std::string any_name() {
    return std::string(static_cast<std::size_t>(below(3) * 140), 'n') + std::to_string(below(90));
  }

  std::int64_t any_id() {
    if (!model_.rows.empty() && below(2) == 0)
      return std::next(model_.rows.begin(), below(static_cast<int>(model_.rows.size())))->first;
    const std::int64_t small = below(200) + 1;
    return below(3) == 0 ? small : below(2) == 0 ? -small : small << 33;
  }

  Row any_row(std::int64_t id) {
    Row row{.id = id, .name = any_name(), .rank = below(4)};
    if (below(5) != 0) row.team = below(4);
    if (below(5) != 0) row.score = any_score();
    return row;
  }

  bool repeats_a_key(const Row& row) const {
    return std::ranges::any_of(model_.rows, [&](const auto& entry) {
      const Row& other = entry.second;
      const bool both_lead = row.rank == 0 && other.rank == 0 && row.team && row.score &&
                             cell(row, kTeam) == cell(other, kTeam) &&
                             cell(row, kScore) == cell(other, kScore);
      return other.id != row.id && (other.name == row.name || both_lead);
    });
  }

  void expect(const Status& status, Code code, const Row& row) {
    REQUIRE_MESSAGE(status.code() == code, status.message());
    if (!status) return;
    model_.rows[row.id] = row;
    model_.highest_id = std::max(model_.highest_id, row.id);
  }

  void act(int depth) {
    const int choice = below(depth < 3 ? 10 : 8);
    Row row = any_row(choice == 0 ? 0 : any_id());
    const bool exists = model_.rows.contains(row.id);
    if (choice < 3) {
      const Status status = table().insert(row).status();
      if (row.id == 0) row.id = model_.highest_id + 1;
      expect(status, exists || repeats_a_key(row) ? Code::already_exists : Code::ok, row);
    } else if (choice < 6) {
      if (exists && choice == 3) row.name = model_.rows[row.id].name;
      expect(table().update(row),
             !exists              ? Code::not_found
             : repeats_a_key(row) ? Code::already_exists
                                  : Code::ok,
             row);
    } else if (choice < 8) {
      REQUIRE(must(table().erase(row.id)) == (model_.rows.erase(row.id) == 1));
    } else {
      transact(depth + 1, choice == 8);
    }
  }

  void transact(int depth, bool commits) {
    const Model before = model_;
    const Status status = db_->transaction([&] {
      for (int count = below(8); count > 0; --count) act(depth);
      if (below(2) == 0) check_rows();
      return commits ? Status() : Status(Code::refused, "rolled back");
    });
    REQUIRE_MESSAGE(status.ok() == commits, status.message());
    if (!commits) model_ = before;
  }

  void check_rows() {
    REQUIRE(table().size() == model_.rows.size());
    auto expected = model_.rows.begin();
    bool same = true;
    static_cast<void>(table().each([&](const Row& row) {
      same = same && expected != model_.rows.end() && row.id == expected->first;
      for (const ColumnIndex column : {kName, kTeam, kScore, kRank})
        same = same && cell(row, column) == cell(expected->second, column);
      if (same) ++expected;
    }));
    REQUIRE((same && expected == model_.rows.end()));
    const std::int64_t id = any_id();
    REQUIRE(static_cast<bool>(table().find(id)) == model_.rows.contains(id));
    for (std::uint32_t index = 0; index < db_->catalog().tables[kTable].indexes.size(); ++index)
      check_walk(index);
  }

  KeyPart any_key(ColumnIndex column) {
    if (column == kName) return std::string_view(names_.emplace_back(any_name()));
    return column == kScore ? KeyPart(any_score()) : KeyPart(std::int64_t{below(5) - 1});
  }

  // One random range of the index, which keeps only the first row of each group if `grouped` is not 0.
  void check_walk(std::uint32_t position) {
    const IndexInfo& index = db_->catalog().tables[kTable].indexes[position];
    const int width = static_cast<int>(index.columns.size());
    const bool sorted = index.kind == IndexKind::sorted_set || index.kind == IndexKind::grouped_sorted;
    const int fixed = sorted ? below(width + 1) : width;
    names_.clear();
    std::vector<KeyPart> keys;
    for (int i = 0; i < fixed; ++i) keys.push_back(any_key(index.columns[static_cast<std::size_t>(i)]));
    KeyRange range{.index = position, .equal = keys, .descending = below(2) == 0};
    std::array<KeyPart, 2> bounds;
    for (const std::size_t edge : {0U, 1U}) {
      if (fixed == width || below(2) == 0) continue;
      bounds[edge] = any_key(index.columns[keys.size()]);
      (edge == 0 ? range.lower : range.upper) = KeyRange::Bound{&bounds[edge], below(2) == 0};
    }
    const auto grouped = static_cast<std::uint32_t>(sorted ? below(width + 1) : 0);

    std::vector<std::int64_t> found;
    detail::SavedCursor cursor(db_->world().saved(kTable), range);
    while (const detail::RowRef row = cursor.next()) {
      found.push_back(detail::load<std::int64_t>(row.external_cell(kId, sizeof(std::int64_t))));
      if (grouped != 0) cursor.skip_group(grouped);
    }
    must(cursor.status());
    CAPTURE(index.name);
    REQUIRE(found == expected_walk(index, range, grouped));
  }

  std::vector<std::int64_t> expected_walk(const IndexInfo& index, const KeyRange& range,
                                          std::uint32_t grouped) const {
    std::vector<std::pair<std::vector<ModelKey>, std::int64_t>> entries;
    for (const auto& [id, row] : model_.rows) {
      std::vector<ModelKey> key;
      for (const ColumnIndex column : index.columns) key.push_back(cell(row, column));
      bool kept = index.name == "best" ? row.rank > 1 : index.name != "leader" || row.rank == 0;
      for (std::size_t i = 0; i < range.equal.size(); ++i) kept = kept && key[i] == key_of(range.equal[i]);
      const auto passes = [&](const KeyRange::Bound& bound, bool is_lower) {
        if (bound.value == nullptr) return true;
        const ModelKey& own = key[range.equal.size()];
        return own == key_of(*bound.value) ? bound.inclusive : (own > key_of(*bound.value)) == is_lower;
      };
      if (kept && passes(range.lower, true) && passes(range.upper, false)) entries.emplace_back(key, id);
    }
    std::sort(entries.begin(), entries.end());
    if (range.descending) std::reverse(entries.begin(), entries.end());
    std::vector<std::int64_t> ids;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const auto key = entries[i].first.begin();
      if (i == 0 || grouped == 0 || !std::equal(key, key + grouped, entries[i - 1].first.begin()))
        ids.push_back(entries[i].second);
    }
    return ids;
  }

  std::mt19937 random_;
  FaultyDisk quick_disk_;
  Folder folder_;
  Options options_;
  std::optional<saves::Database> db_;
  Model model_;
  std::deque<std::string> names_;
};

TEST_CASE_TEMPLATE("a table and its indexes follow the model", Row, saves::Thing, saves::DiskThing) {
  for (unsigned seed = 1; seed <= 3; ++seed) {
    CAPTURE(seed);
    Trial<Row>(seed, Durability::sync).run(500);
  }
}

TEST_CASE_TEMPLATE("they follow it with background durability too", Row, saves::Thing, saves::DiskThing) {
  Trial<Row>(4, Durability::background).run(500);
}

}  // namespace
}  // namespace tidepool::testing
