// `group (sort | take)`. It keeps nothing of its own: it walks the start of each changed group in an index of
// the input. A row has the id that it has there.
#include <algorithm>

#include "src/runtime/views/step.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

// An index runs one way, so it has the group's keys and those sort keys that go the way of the first.
std::size_t indexed_keys(const ViewStep& step) {
  const auto first = step.descending.begin() + step.group_keys;
  return static_cast<std::size_t>(std::find(first, step.descending.end(), !*first) - step.descending.begin());
}

class GroupTopStep final : public IncrementalOperator {
 public:
  explicit GroupTopStep(const StepSetting& setting)
      : IncrementalOperator(setting),
        input_(*inputs_[0]),
        columns_(code_.inputs[0].keys),
        indexed_(indexed_keys(code_)),
        changed_(world_.memory()),
        leaders_(world_.memory()) {}

  Status update() override {
    changed_.clear();
    if (!changed_.reserve(2 * input_.changes().size())) return out_of_memory();
    for (const StepRows::Change& change : input_.changes()) {
      remove(input_.id_at(change.home()));
      for (const std::uint32_t slot : {change.before, change.after}) {
        if (slot != kNoSlot) changed_.push_reserved(slot);
      }
    }
    const auto by_group = [&](std::uint32_t a, std::uint32_t b) { return order(a, b, code_.group_keys) < 0; };
    std::sort(changed_.begin(), changed_.end(), by_group);
    for (std::uint32_t* first = changed_.begin(); first != changed_.end();) {
      std::uint32_t* const end = std::upper_bound(first, changed_.end(), *first, by_group);
      TIDEPOOL_TRY(refresh(*first, static_cast<std::size_t>(end - first)));
      first = end;
    }
    return {};
  }

  std::string describe(std::int64_t id) override { return describe_input(0, input_.slot_of(id)); }

 private:
  int order(std::uint32_t a, std::uint32_t b, std::size_t keys) const {
    for (std::size_t i = 0; i < keys; ++i) {
      if (const int sign = compare(input_.key(a, columns_[i]), input_.key(b, columns_[i])))
        return (sign < 0) != code_.descending[i] ? -1 : 1;
    }
    return 0;
  }

  // A row that was shown has been pushed back by no more places than its group has changes.
  Status refresh(std::uint32_t member, std::size_t changes) {
    const std::uint64_t end = std::min<std::uint64_t>(code_.skip + code_.take, input_.resident().size());
    if (!find_leaders(member, end + changes)) return out_of_memory();
    for (std::size_t place = 0; place < leaders_.size(); ++place) {
      const std::int64_t id = input_.id_at(leaders_[place]);
      if (place < code_.skip || place >= end) {
        remove(id);
      } else {
        gather(code_.output, leaders_[place]);
        TIDEPOOL_TRY(produce(id));
      }
    }
    return {};
  }

  // Those that tie in the index with the last of them come too, since later keys may put them ahead.
  bool find_leaders(std::uint32_t member, std::uint64_t count) {
    leaders_.clear();
    input_.read_keys(member, std::span(columns_).first(code_.group_keys), group_);
    IndexCursor rows;
    input_.resident().index(0).open(rows, group_, code_.descending[code_.group_keys]);
    for (const std::uint32_t slot : rows) {
      if (leaders_.size() >= count && order(slot, leaders_.back(), indexed_) != 0) break;
      if (!leaders_.push_back(slot)) return false;
    }
    std::sort(leaders_.begin(), leaders_.end(), [&](std::uint32_t a, std::uint32_t b) {
      const int sign = order(a, b, columns_.size());
      return sign != 0 ? sign < 0 : input_.id_at(a) < input_.id_at(b);
    });
    return true;
  }

  const StepRows& input_;
  const std::vector<ColumnIndex>& columns_;
  std::size_t indexed_;
  /// Slots of the input.
  Buffer<std::uint32_t> changed_;
  Buffer<std::uint32_t> leaders_;
  std::vector<Key> group_;
};

}  // namespace

std::vector<IndexInfo> group_top_indexes(const ViewStep& step) {
  std::vector<ColumnIndex> keys = step.inputs[0].keys;
  keys.resize(indexed_keys(step));
  return {{.kind = IndexKind::sorted_set, .columns = std::move(keys)}};
}

std::unique_ptr<IncrementalOperator> make_group_top_step(const StepSetting& setting) {
  return std::make_unique<GroupTopStep>(setting);
}

}  // namespace tidepool::detail
