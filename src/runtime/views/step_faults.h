// The rows that a step of a view could not compute, such as one that divides by zero.
#pragma once

#include <optional>
#include <vector>

#include "src/runtime/views/step_rows.h"
#include "tidepool/status.h"

namespace tidepool::detail {

/// Each fault has the id that its row would have had. Adding or removing one takes logarithmic time.
class StepFaults {
 public:
  struct Fault {
    std::int64_t id = 0;
    Status cause;
  };

  StepFaults(Memory& memory, const Catalog& catalog) : memory_(memory), catalog_(catalog) {}

  /// Replaces any fault with this id. False when out of memory.
  [[nodiscard]] bool add(std::int64_t id, const Status& cause);
  void remove(std::int64_t id) {
    if (table_) erase(id);
  }
  void clear() { table_.reset(); }

  /// The one with the lowest id, so that it does not depend on the order in which the rows changed.
  std::optional<Fault> first() const;

 private:
  void erase(std::int64_t id);

  Memory& memory_;
  const Catalog& catalog_;
  /// Made at the first fault. Its one column is a position in `causes_`.
  std::optional<PrivateTable> table_;
  /// Each place in a step's functions fails in one way, so a million faults share a few of these.
  std::vector<Status> causes_;
  std::vector<bool> covered_ = {true};
};

}  // namespace tidepool::detail
