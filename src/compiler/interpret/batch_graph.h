// The steps of a BatchLoop while they are being written. It shares those that compute the same, drops those
// that nothing needs, and fits the vectors into little enough memory to stay in the first-level cache.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <tuple>

#include "src/compiler/interpret/batch_loop.h"

namespace tidepool::interpret {

/// A vector, and what is known of it before it runs.
struct Value : Vector {
  bool is_mask() const { return lane_bytes == 0; }
  bool is_uniform() const { return lane_filter == 0; }
  /// Of masks: whether this one has no lane that `other` lacks.
  bool is_within(const Value* other) const {
    return this == other || (guard != nullptr && guard->is_within(other));
  }

  /// 0 for a mask.
  std::uint32_t lane_bytes = 0;
  /// A position in BatchLoop::batches.
  std::uint32_t depth = 0;
  /// That of its step. Null if no step computes it.
  const Value* guard = nullptr;
  /// Whether it has the keys of its batch's own rows.
  bool is_own_keys = false;
  /// The table and column whose memory it may be.
  std::optional<std::pair<TableIndex, ColumnIndex>> column;
};

class BatchGraph {
 public:
  /// The loop and `values` must outlive it.
  BatchGraph(BatchLoop& loop, std::deque<Value>& values, const Kernels& kernels);

  const Kernels& kernels() const { return kernels_; }
  /// Starts the batch of an inner loop.
  Batch& add_batch();
  std::uint32_t depth() const { return static_cast<std::uint32_t>(lists_.size() - 1); }
  const Value* live(std::uint32_t at_depth) const {
    return static_cast<const Value*>(loop_.batches[at_depth].live);
  }

  /// One that an instruction fills.
  Value* new_uniform(std::uint32_t lane_bytes);
  Value* new_value(std::uint32_t lane_bytes, const Value* guard);

  /// The result of a step that has no effect. It may be one computed under a wider guard, unless it is a
  /// mask.
  Value* compute(Step step, const Value* guard, std::uint32_t lane_bytes);
  /// Adds a step that must run. It also reads and writes those vectors that only its details name.
  void perform(Step step, const Value* guard, std::vector<const Value*> also_reads = {},
               const Value* also_writes = nullptr);

  /// Fills the loop's batches, and places its vectors from the offset `start`. Returns where they end.
  std::size_t finish(std::size_t start);

 private:
  struct Entry {
    Step step;
    std::vector<const Value*> reads;
    std::vector<const Value*> writes;
    bool has_effect = false;
  };
  using Key = std::tuple<std::uintptr_t, std::array<const Vector*, 3>, RowSource::Form, std::uint32_t,
                         std::uint32_t, ColumnIndex>;

  Entry& add(Step step, const Value* guard);
  void drop_unused();
  /// Gives each vector a register, which is a Value whose memory it uses.
  std::map<const Value*, const Value*> assign_registers() const;

  BatchLoop& loop_;
  std::deque<Value>& values_;
  const Kernels& kernels_;
  /// By depth.
  std::vector<std::vector<Entry>> lists_;
  std::multimap<Key, Value*> computed_;
};

}  // namespace tidepool::interpret
