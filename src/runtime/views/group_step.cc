// Groups and their aggregates. Counts and sums are adjusted by each change. A `min` or a `max` is an end of
// an ordered index of the input.
#include <absl/numeric/int128.h>

#include <algorithm>
#include <new>

#include "src/base/strings.h"
#include "src/runtime/views/exact_sum.h"
#include "src/runtime/views/step.h"
#include "tidepool/detail/value_text.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

using Tally = ViewStep::Tally;
using TallyFunction = Tally::Function;

bool is_extreme(const Tally& tally) {
  return tally.function == TallyFunction::min || tally.function == TallyFunction::max;
}

std::vector<ColumnIndex> extreme_columns(const ViewStep& group) {
  std::vector<ColumnIndex> columns;
  for (const Tally& tally : group.tallies) {
    if (is_extreme(tally) && std::count(columns.begin(), columns.end(), tally.column) == 0)
      columns.push_back(tally.column);
  }
  return columns;
}

class GroupStep final : public IncrementalOperator {
 public:
  explicit GroupStep(const StepSetting& setting)
      : IncrementalOperator(setting),
        input_(*inputs_[0]),
        key_columns_(code_.inputs[0].keys),
        own_columns_(own_columns()),
        groups_(world_.memory(), world_.catalog(), own_types(), own_indexes()),
        record_(groups_.shape.record_size),
        states_(world_.memory()),
        touched_(world_.memory()) {
    const std::vector<ColumnIndex> sorted = extreme_columns(code_);
    for (const Tally& tally : code_.tallies) {
      const bool adds = tally.function == TallyFunction::sum || tally.function == TallyFunction::avg;
      places_.push_back({.offset = state_bytes_,
                         .adds = adds,
                         .is_exact = adds && is_float(input_.shape().cells[tally.column].kind)});
      if (is_extreme(tally)) {
        places_.back().index = static_cast<std::uint32_t>(
            std::find(sorted.begin(), sorted.end(), tally.column) - sorted.begin());
        places_.back().presence = presence_offset(world_.catalog(), type_of(tally.column).with_null());
      } else if (tally.function != TallyFunction::count_rows) {
        state_bytes_ += sizeof(Total) + (places_.back().is_exact ? sizeof(ExactSum) : 0);
      }
    }
  }

  Status update() override {
    if (std::exchange(is_new_, false) && key_columns_.empty() && !touch(add_group(1, kNoSlot)))
      return out_of_memory();
    for (const StepRows::Change& change : input_.changes()) {
      if (!count(change.before, -1) || !count(change.after, 1)) return out_of_memory();
    }
    for (const std::uint32_t group : touched_) TIDEPOOL_TRY(refresh(group));
    touched_.clear();
    return {};
  }

  std::string describe(std::int64_t id) override {
    const RowRef group = groups_.rows.view().find(id);
    const std::string keys = join_first(key_columns_.size(), ", ", [&](std::size_t column) {
      return format_value(world_.catalog(), type_of(key_columns_[column]), groups_.shape.cell(group, column));
    });
    return key_columns_.empty() ? "the total of its rows" : "the group (" + keys + ")";
  }

 private:
  // A group's state is a Header, then a Total for each count or sum, and after that of floats an ExactSum.
  struct Header {
    std::int64_t rows = 0;
    bool is_touched = false;
  };
  struct Total {
    /// Of the values that are not null. The sum is a 128-bit integer, which no number of rows can overflow.
    std::int64_t count = 0;
    std::int64_t high = 0;
    std::uint64_t low = 0;

    absl::int128 sum() const { return absl::MakeInt128(high, low); }
  };
  struct Place {
    std::size_t offset = 0;
    bool adds = false;
    bool is_exact = false;
    /// For a `min` or a `max`: the input's index, and the place of the result's flag.
    std::uint32_t index = 0;
    std::uint32_t presence = 0;
  };

  const Type& type_of(ColumnIndex column) const { return input_.shape().info.columns[column].type; }
  std::vector<ColumnIndex> own_columns() const {
    std::vector<ColumnIndex> columns = key_columns_;
    columns.insert(columns.end(), code_.carried.begin(), code_.carried.end());
    return columns;
  }
  std::vector<Type> own_types() const {
    std::vector<Type> types;
    types.reserve(own_columns_.size());
    for (const ColumnIndex column : own_columns_) types.push_back(type_of(column));
    return types;
  }
  std::vector<IndexInfo> own_indexes() const {
    if (key_columns_.empty() || code_.inputs[0].key_is_id) return {};
    IndexInfo index;
    for (ColumnIndex column = 0; column < key_columns_.size(); ++column) index.columns.push_back(column);
    return {index};
  }

  template <class Part>
  Part& part(std::uint32_t group, std::size_t offset = 0) const {
    return *std::launder(reinterpret_cast<Part*>(states_.data() + group * state_bytes_ + offset));
  }

  // Its key is that of the input's row, with -0 as 0 so that it is the same whichever row came first.
  std::uint32_t add_group(std::int64_t id, std::uint32_t row) {
    const TableShape& shape = groups_.shape;
    for (ColumnIndex column = 0; column < own_columns_.size(); ++column) {
      std::byte* const cell = shape.cell(record_.data(), column);
      copy_cell(cell, input_.cell(row, own_columns_[column]), shape.cells[column].size);
    }
    for (const auto& [offset, kind] : floats_) {
      std::byte* const cell = record_.data() + offset;
      kind == TypeKind::float32 ? store(cell, load<float>(cell) + 0.0F)
                                : store(cell, load<double>(cell) + 0.0);
    }
    store(shape.cell(record_.data(), shape.id_column), id);
    const std::uint32_t group = groups_.rows.stage(record_.data(), covered_);
    if (group == kNoSlot) return kNoSlot;
    groups_.rows.link(group);
    // A slot that is used again was left at zero.
    return states_.resize(std::max(states_.size(), (group + 1) * state_bytes_)) ? group : kNoSlot;
  }

  std::vector<std::pair<std::size_t, TypeKind>> find_floats() const {
    std::vector<std::pair<std::size_t, TypeKind>> floats;
    for (ColumnIndex column = 0; column < own_columns_.size(); ++column) {
      for (const Leaf& leaf : leaves_of(world_.catalog(), type_of(own_columns_[column]))) {
        if (leaf.type.is_float())
          floats.emplace_back(groups_.shape.cells[column].record_offset + leaf.offset, leaf.type.kind);
      }
    }
    return floats;
  }

  std::uint32_t group_of(std::uint32_t row) {
    const SavedView& groups = groups_.rows.view();
    if (key_columns_.empty()) return groups.slot_of(1);
    if (code_.inputs[0].key_is_id) {
      const std::int64_t id =
          load_integer(input_.shape().cells[key_columns_[0]].kind, input_.cell(row, key_columns_[0]));
      const std::uint32_t group = groups.slot_of(id);
      return group != kNoSlot ? group : add_group(id, row);
    }
    input_.read_keys(row, key_columns_, keys_);
    if (const std::uint32_t group = groups_.rows.index(0).find_end(keys_); group != kNoSlot) return group;
    std::uint64_t hash = 0;
    for (const Key& key : keys_)
      hash = scramble(scramble(hash + (key.present ? key.text.size() + 2 : 1)) + key.hash());
    std::int64_t id = id_from_hash(hash);
    while (groups.slot_of(id) != kNoSlot) ++id;
    return add_group(id, row);
  }

  bool touch(std::uint32_t group) {
    return group != kNoSlot &&
           (std::exchange(part<Header>(group).is_touched, true) || touched_.push_back(group));
  }

  // Adds a row to its group, or with -1 takes it out.
  bool count(std::uint32_t row, int times) {
    if (row == kNoSlot) return true;
    const std::uint32_t group = group_of(row);
    if (!touch(group)) return false;
    part<Header>(group).rows += times;
    for (std::size_t i = 0; i < places_.size(); ++i) {
      const Tally& tally = code_.tallies[i];
      const Place& place = places_[i];
      if (!place.adds && tally.function != TallyFunction::count) continue;
      const CellFormat& format = input_.shape().cells[tally.column];
      const std::byte* const cell = input_.cell(row, tally.column);
      if (format.is_null(cell)) continue;
      auto& total = part<Total>(group, place.offset);
      total.count += times;
      if (place.is_exact) {
        part<ExactSum>(group, place.offset + sizeof(Total)).add(load<double>(cell), times);
      } else if (place.adds) {
        const absl::int128 term = format.kind == TypeKind::uint64
                                      ? absl::int128(load<std::uint64_t>(cell))
                                      : absl::int128(load_integer(format.kind, cell));
        const absl::int128 sum = times > 0 ? total.sum() + term : total.sum() - term;
        total.high = absl::Int128High64(sum);
        total.low = absl::Int128Low64(sum);
      }
    }
    return true;
  }

  Status refresh(std::uint32_t group) {
    const RowRef row = groups_.rows.view().at(group);
    const std::int64_t id = groups_.shape.id(row);
    auto& header = part<Header>(group);
    header.is_touched = false;
    if (header.rows == 0 && !key_columns_.empty()) {
      remove(id);
      groups_.rows.unlink(group);
      groups_.rows.discard(group);
      return {};
    }
    for (const ViewFunction::Argument& argument : code_.output.arguments) {
      if (argument.side == 0) {
        copy_cell(place_of(argument), groups_.shape.cell(row, argument.column),
                  groups_.shape.cells[argument.column].size);
      } else if (is_extreme(code_.tallies[argument.column])) {
        write_extreme(row, argument.column, place_of(argument));
      } else if (!write_total(group, argument.column, place_of(argument))) {
        return note_fault(id, {Code::overflow, "a sum does not fit in 64 bits; sum the values as `double`"});
      }
    }
    return produce(id);
  }

  void write_extreme(RowRef group, std::size_t position, std::byte* result) {
    const Tally& tally = code_.tallies[position];
    keys_.resize(key_columns_.size());
    for (ColumnIndex column = 0; column < keys_.size(); ++column)
      keys_[column] = groups_.shape.key(group, column);
    const std::uint32_t row = input_.resident()
                                  .index(places_[position].index)
                                  .find_end(keys_, tally.function == TallyFunction::max);
    if (row != kNoSlot) {
      copy_cell(result, input_.cell(row, tally.column), input_.shape().cells[tally.column].size);
    } else {
      std::memset(result, 0, places_[position].presence);
    }
    store(result + places_[position].presence, row != kNoSlot);
  }

  // False if it overflows.
  bool write_total(std::uint32_t group, std::size_t position, std::byte* result) const {
    const Tally& tally = code_.tallies[position];
    const Place& place = places_[position];
    if (!place.adds) {
      store(result, tally.function == TallyFunction::count ? part<Total>(group, place.offset).count
                                                           : part<Header>(group).rows);
      return true;
    }
    const auto& total = part<Total>(group, place.offset);
    store(result + sizeof(double), total.count != 0);
    if (!place.is_exact && tally.function == TallyFunction::sum) {
      store(result, total.low);
      const bool is_unsigned = input_.shape().cells[tally.column].kind == TypeKind::uint64;
      return total.high == (is_unsigned ? 0 : static_cast<std::int64_t>(total.low) >> 63);
    }
    const double sum = place.is_exact ? part<ExactSum>(group, place.offset + sizeof(Total)).value()
                                      : static_cast<double>(total.sum());
    store(result, tally.function == TallyFunction::avg && total.count != 0
                      ? sum / static_cast<double>(total.count)
                      : sum);
    return true;
  }

  const StepRows& input_;
  const std::vector<ColumnIndex>& key_columns_;
  /// The input's column for each of those of `groups_`.
  std::vector<ColumnIndex> own_columns_;
  PrivateTable groups_;
  /// Each float in a record of `groups_`.
  std::vector<std::pair<std::size_t, TypeKind>> floats_ = find_floats();
  std::vector<std::byte> record_;
  std::vector<bool> covered_ = {true};
  /// By tally.
  std::vector<Place> places_;
  std::size_t state_bytes_ = sizeof(Header);
  /// By slot of `groups_`.
  Buffer<std::byte> states_;
  Buffer<std::uint32_t> touched_;
  std::vector<Key> keys_;
  bool is_new_ = true;
};

}  // namespace

std::vector<IndexInfo> group_indexes(const ViewStep& group) {
  std::vector<IndexInfo> indexes;
  for (const ColumnIndex column : extreme_columns(group)) {
    indexes.push_back({.kind = IndexKind::grouped_sorted, .columns = group.inputs[0].keys});
    indexes.back().columns.push_back(column);
  }
  return indexes;
}

std::unique_ptr<IncrementalOperator> make_group_step(const StepSetting& setting) {
  return std::make_unique<GroupStep>(setting);
}

}  // namespace tidepool::detail
