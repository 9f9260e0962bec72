// One operator of a view at run time. It learns what changed from its inputs, which have already settled, so
// it never sees a state that no commit or boundary left.
//
// A row's id depends on the sources' rows alone, and not on how they came to be. So a view's rows come in the
// same order after a restore, or on another machine.
#pragma once

#include <memory>
#include <string>

#include "src/runtime/views/step_faults.h"
#include "src/runtime/views/step_rows.h"
#include "tidepool/detail/view_code.h"

namespace tidepool::detail {

class IncrementalOperator;
class World;

/// The rows of one table that may have changed since the last update.
struct DirtyRows {
  explicit DirtyRows(Memory& memory) : ids(memory) {}

  bool empty() const { return ids.empty() && !are_all && !has_new_status; }
  void add(std::int64_t id) { are_all = are_all || !ids.push_back(id); }

  Buffer<std::int64_t> ids;
  bool are_all = false;
  /// For a view: its fault came, went or changed, which the views that read it pass on.
  bool has_new_status = false;
};

struct StepSetting {
  World& world;
  const ViewStep& code;
  std::array<const StepRows*, 2> inputs;
  StepRows& output;
  /// The steps that write `inputs`.
  std::array<IncrementalOperator*, 2> makers;
};

class IncrementalOperator {
 public:
  explicit IncrementalOperator(const StepSetting& setting);
  IncrementalOperator(const IncrementalOperator&) = delete;
  IncrementalOperator& operator=(const IncrementalOperator&) = delete;
  virtual ~IncrementalOperator() = default;

  /// Puts and removes rows of the output, which starts empty. A row that faults is left out, and is among
  /// faults() until it is mended or goes. Fails only for want of memory or on a disk's error, and the step is
  /// then of no more use.
  virtual Status update() = 0;

  const StepFaults& faults() const { return faults_; }
  /// What the row or the fault with this id comes from, such as "row 7 of `Player`". Call it between updates.
  virtual std::string describe(std::int64_t id) = 0;

 protected:
  /// Copies the function's arguments from a row of each input. A slot may be kNoSlot.
  void gather(const ViewFunction& function, std::uint32_t left, std::uint32_t right = kNoSlot);
  std::byte* place_of(const ViewFunction::Argument& argument) { return arguments_.data() + argument.offset; }
  /// Runs `output` on the arguments, and makes what it gives, or nothing, the row with this id.
  Status produce(std::int64_t id);
  /// Leaves the row out for this cause, or passes on a failure that is not the row's own.
  Status note_fault(std::int64_t id, Status cause);
  void remove(std::int64_t id) {
    output_.remove(id);
    faults_.remove(id);
  }
  void remove_all();
  std::string describe_input(std::size_t side, std::uint32_t slot) const;
  Result<bool> passes(const ViewFunction& test);
  Status out_of_memory() const;

  World& world_;
  const ViewStep& code_;
  std::array<const StepRows*, 2> inputs_;

 private:
  StepRows& output_;
  std::array<IncrementalOperator*, 2> makers_;
  StepFaults faults_;
  std::vector<std::byte> arguments_;
};

/// `dirty_rows` are those of the source's table.
std::unique_ptr<IncrementalOperator> make_source_step(const StepSetting& setting,
                                                      const DirtyRows& dirty_rows);
std::unique_ptr<IncrementalOperator> make_join_step(const StepSetting& setting);
std::unique_ptr<IncrementalOperator> make_group_step(const StepSetting& setting);
std::unique_ptr<IncrementalOperator> make_top_step(const StepSetting& setting);
std::unique_ptr<IncrementalOperator> make_group_top_step(const StepSetting& setting);
std::unique_ptr<IncrementalOperator> make_append_step(const StepSetting& setting);

/// The indexes that a step needs on the rows of an input.
std::vector<IndexInfo> join_indexes(const ViewStep::Input& input);
std::vector<IndexInfo> group_indexes(const ViewStep& group);
std::vector<IndexInfo> group_top_indexes(const ViewStep& step);

}  // namespace tidepool::detail
