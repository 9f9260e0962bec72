// A view as a back end hands it to the runtime: a tree of steps, each of which keeps its rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/detail/results.h"
#include "tidepool/status.h"

namespace tidepool::detail {

/// A record whose layout both sides know. It and its text last until the sink returns.
struct RecordBytes {
  const std::byte* data = nullptr;
};

/// A pure function from one record to another, or to none.
struct ViewFunction {
  /// One cell of its arguments, and where the step finds it.
  struct Argument {
    /// Stands for the entity's handle among the columns of an ephemeral source.
    static constexpr std::uint32_t kHandle = ~std::uint32_t{0};

    /// For a join, which input. For a group, 0 for one of `keys` and then `carried`, and 1 for a tally.
    std::uint32_t side = 0;
    std::uint32_t column = 0;
    std::uint32_t offset = 0;
  };

  std::vector<Argument> arguments;
  std::uint32_t argument_bytes = 0;
  Status (*run)(void* context, const std::byte* arguments, RowSink<RecordBytes> sink) = nullptr;
  void* context = nullptr;
};

struct ViewStep {
  enum class Kind : std::uint8_t {
    source,
    inner_join,
    left_join,
    semi_join,
    anti_join,
    group,
    top,
    top_of_groups,
    append
  };

  struct Input {
    /// An earlier step.
    std::uint32_t step = 0;
    /// The scalar columns to match, group or sort by.
    std::vector<ColumnIndex> keys;
    /// Whether there is one key, which is always the id of the input's row. For a group, that of its own.
    bool key_is_id = false;
  };

  struct Tally {
    enum class Function : std::uint8_t { count_rows, count, sum, avg, min, max };
    Function function = Function::count_rows;
    ColumnIndex column = 0;
  };

  Kind kind = Kind::source;
  std::vector<Input> inputs;
  /// The types of what `output` gives.
  std::vector<Type> columns;
  /// Makes the step's row, unless a filter drops it. In a left join that missed, the right side is zero.
  ViewFunction output;

  // A source.
  TableIndex table = 0;
  bool including_disabled = false;

  // A join.
  /// Whether a left row can give several rows.
  bool multiplies = false;
  /// Gives a record if two rows with equal keys match. With no `run`, all do.
  ViewFunction test;

  // A group.
  /// The columns that are the same in all rows of a group, besides the keys.
  std::vector<ColumnIndex> carried;
  std::vector<Tally> tallies;

  // An append has two inputs with the same columns. Its function reads either as side 0.

  // A top, or one for each group.
  /// How many of the input's keys make a group. The rest give the order, and `descending` is for all.
  std::uint32_t group_keys = 0;
  std::vector<bool> descending;
  std::uint64_t skip = 0;
  std::uint64_t take = 0;
};

struct ViewCode {
  TableIndex table = 0;
  /// The rows of the last are the view's.
  std::vector<ViewStep> steps;
};

}  // namespace tidepool::detail
