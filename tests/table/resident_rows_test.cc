// A resident table's rows, ids and order while its arrays grow, against a map.
#include "storage/table/resident_rows.h"

#include <doctest/doctest.h>

#include <map>
#include <random>

namespace tidepool::detail {
namespace {

class RowsModel {
 public:
  RowsModel() : shape_(catalog_, table_), rows_(memory_, shape_, view_, ResidentRows::Scanned::yes) {}

  void put(std::int64_t id, std::int64_t value) {
    const std::array record = {id, value};
    const std::uint32_t slot = view_.slot_of(id);
    const std::uint32_t staged = rows_.stage(reinterpret_cast<const std::byte*>(record.data()), {});
    if (staged == kNoSlot) FAIL("out of memory");
    if (slot == kNoSlot) {
      rows_.link(staged);
    } else {
      rows_.exchange(slot, staged);
      rows_.discard(staged);
    }
    model_[id] = value;
  }

  // The row at or after this id, which may be put back as a rollback would.
  void erase_near(std::int64_t id, bool is_undone) {
    const auto found = model_.lower_bound(id);
    if (found == model_.end()) return;
    const std::uint32_t slot = view_.slot_of(found->first);
    rows_.unlink(slot);
    if (is_undone) return rows_.link(slot);
    rows_.discard(slot);
    gone_.push_back(found->first);
    model_.erase(found);
  }

  /// Returns how many rows came in straight batches.
  std::size_t check() {
    std::vector<std::pair<const std::int64_t, std::int64_t>> scanned;
    std::array<std::uint32_t, std::size_t{2} * kWordRows> list{};
    SlotScan scan;
    rows_.open(scan);
    std::size_t straight = 0;
    std::size_t misplaced = 0;
    while (const SlotBatch batch = scan.next_batch(list)) {
      straight += batch.is_straight() ? batch.count : 0;
      for (std::uint32_t i = 0; i < batch.count; ++i) {
        const RowRef row = view_.at(batch[i]);
        scanned.emplace_back(shape_.id(row), load<std::int64_t>(shape_.cell(row, 1)));
        misplaced += view_.slot_of(shape_.id(row)) != batch[i] ? 1 : 0;
      }
    }
    for (const std::int64_t id : gone_)
      misplaced += (view_.slot_of(id) != kNoSlot) != model_.contains(id) ? 1 : 0;
    CHECK(std::ranges::equal(scanned, model_));
    CHECK(misplaced == 0);
    CHECK(rows_.bytes() == memory_.bytes_in_use());
    return straight;
  }

 private:
  Catalog catalog_;
  TableInfo table_{.columns = {{.type = {TypeKind::int64}}, {.type = {TypeKind::int64}}}, .id_column = 0};
  TableShape shape_;
  Memory memory_;
  SavedView view_;
  ResidentRows rows_;
  std::map<std::int64_t, std::int64_t> model_;
  std::vector<std::int64_t> gone_;
};

TEST_CASE("rows that are written while their arrays are being copied keep their values, ids and order") {
  constexpr std::int64_t kSteps = 100'000;
  enum class Ids : std::uint8_t { rising, falling, scattered };
  for (const Ids ids : {Ids::rising, Ids::falling, Ids::scattered}) {
    RowsModel table;
    std::mt19937_64 random(3);
    const auto id_at = [&](std::int64_t step) {
      return ids == Ids::rising    ? step
             : ids == Ids::falling ? kSteps - step
                                   : static_cast<std::int64_t>(scramble(step));
    };
    for (std::int64_t step = 1; step <= kSteps; ++step) {
      table.put(id_at(step), step);
      const std::int64_t earlier = id_at(1 + static_cast<std::int64_t>(random() % step));
      if (step % 4 == 0) table.put(earlier, -step);
      if (step % 16 == 1) table.erase_near(earlier, step % 32 == 1);
      if (step % 31'000 == 0) table.check();
    }
    table.check();
  }
}

TEST_CASE("an erase that is undone leaves a table's rows side by side") {
  RowsModel table;
  for (std::int64_t id = 1; id <= 640; ++id) table.put(id, id);
  for (const std::int64_t id : {1, 300, 640}) table.erase_near(id, true);
  CHECK(table.check() == 640);
  table.erase_near(100, false);
  CHECK(table.check() == 576);
}

}  // namespace
}  // namespace tidepool::detail
