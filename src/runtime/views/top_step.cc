// `sort | take`. The leaders are a sorted list, and the rest a binary heap, in which the usual row is near
// the bottom and so moves in a step or two. A row's id is its place, from 1.
#include <algorithm>

#include "src/runtime/views/step.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

class TopStep final : public IncrementalOperator {
 public:
  explicit TopStep(const StepSetting& setting)
      : IncrementalOperator(setting),
        input_(*inputs_[0]),
        columns_(code_.inputs[0].keys),
        leaders_(world_.memory()),
        heap_(world_.memory()),
        places_(world_.memory()) {}

  Status update() override {
    const std::span<const StepRows::Change> changes = input_.changes();
    std::size_t slots = places_.size();
    for (const StepRows::Change& change : changes)
      slots = std::max<std::size_t>({slots, change.before + 1, change.after + 1});
    const std::size_t rows = input_.resident().size();
    const auto wanted = static_cast<std::size_t>(std::min<std::uint64_t>(code_.skip + code_.take, rows));
    if (!places_.resize(slots) || !heap_.reserve(rows) || !leaders_.reserve(wanted + 1))
      return out_of_memory();

    const std::size_t shown = leaders_.size();
    first_moved_ = shown;
    take_out(changes);
    for (const StepRows::Change& change : changes) {
      if (change.after != kNoSlot) push(entry_of(change.after));
    }
    promote(wanted);
    for (std::size_t place = std::max<std::uint64_t>(first_moved_, code_.skip);
         place < std::max(shown, wanted); ++place) {
      const auto id = static_cast<std::int64_t>(place - code_.skip + 1);
      if (place < wanted) {
        gather(code_.output, leaders_[place].slot);
        TIDEPOOL_TRY(produce(id));
      } else {
        remove(id);
      }
    }
    return {};
  }

  std::string describe(std::int64_t id) override {
    return describe_input(0, leaders_[code_.skip + static_cast<std::size_t>(id) - 1].slot);
  }

 private:
  struct Entry {
    /// Agrees with the first key wherever two ranks differ, which spares most comparisons a visit to the
    /// rows.
    std::uint64_t rank = 0;
    std::uint32_t slot = 0;
  };

  /// In `places_`, which otherwise holds positions in the heap.
  static constexpr std::uint32_t kLeads = kNoSlot;
  static constexpr std::uint32_t kGone = kNoSlot - 1;

  Entry entry_of(std::uint32_t slot) const {
    const std::uint64_t ordinal = input_.key(slot, columns_[0]).ordinal;
    return {code_.descending[0] ? ~ordinal : ordinal, slot};
  }

  bool precedes(const Entry& a, const Entry& b) const {
    if (a.rank != b.rank) return a.rank < b.rank;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (const int order = compare(input_.key(a.slot, columns_[i]), input_.key(b.slot, columns_[i])))
        return (order < 0) != code_.descending[i];
    }
    return input_.id_at(a.slot) < input_.id_at(b.slot);
  }

  // Each changed row's entry is first pointed at the row as it was, so that the heap is in order again.
  void take_out(std::span<const StepRows::Change> changes) {
    bool has_lost_leader = false;
    for (const StepRows::Change& change : changes) {
      if (change.before == kNoSlot) continue;
      const std::uint32_t place = places_[change.before] = places_[change.home()];
      if (place != kLeads) {
        heap_[place].slot = change.before;
      } else {
        places_[change.home()] = places_[change.before] = kGone;
        has_lost_leader = true;
      }
    }
    for (const StepRows::Change& change : changes) {
      if (change.before != kNoSlot && places_[change.before] != kGone) erase(places_[change.before]);
    }
    if (!has_lost_leader) return;
    const auto is_gone = [&](const Entry& entry) { return places_[entry.slot] == kGone; };
    first_moved_ =
        static_cast<std::size_t>(std::find_if(leaders_.begin(), leaders_.end(), is_gone) - leaders_.begin());
    leaders_.truncate(static_cast<std::size_t>(std::remove_if(leaders_.begin(), leaders_.end(), is_gone) -
                                               leaders_.begin()));
  }

  void promote(std::size_t wanted) {
    while (!heap_.empty() &&
           (leaders_.size() < wanted || (wanted != 0 && precedes(heap_[0], leaders_.back())))) {
      const Entry best = heap_[0];
      erase(0);
      const Entry* const later = std::partition_point(
          leaders_.begin(), leaders_.end(), [&](const Entry& leader) { return precedes(leader, best); });
      const auto place = static_cast<std::size_t>(later - leaders_.begin());
      leaders_.insert_reserved(place, best);
      places_[best.slot] = kLeads;
      first_moved_ = std::min(first_moved_, place);
      if (leaders_.size() > wanted) push(leaders_.pop_back());
    }
  }

  void push(const Entry& entry) {
    heap_.push_reserved(entry);
    sift(heap_.size() - 1, entry);
  }

  void erase(std::size_t position) {
    const Entry last = heap_.pop_back();
    if (position != heap_.size()) sift(position, last);
  }

  // Moves the hole at `position` up or down to where `entry` belongs.
  void sift(std::size_t position, const Entry& entry) {
    const auto fill = [&](const Entry& with) {
      heap_[position] = with;
      places_[with.slot] = static_cast<std::uint32_t>(position);
    };
    const std::size_t start = position;
    for (; position != 0 && precedes(entry, heap_[(position - 1) / 2]); position = (position - 1) / 2)
      fill(heap_[(position - 1) / 2]);
    for (std::size_t child; position >= start && (child = 2 * position + 1) < heap_.size();
         position = child) {
      if (child + 1 < heap_.size() && precedes(heap_[child + 1], heap_[child])) ++child;
      if (!precedes(heap_[child], entry)) break;
      fill(heap_[child]);
    }
    fill(entry);
  }

  const StepRows& input_;
  const std::vector<ColumnIndex>& columns_;
  Buffer<Entry> leaders_;
  Buffer<Entry> heap_;
  /// By slot.
  Buffer<std::uint32_t> places_;
  /// The leaders before this one are as they were.
  std::size_t first_moved_ = 0;
};

}  // namespace

std::unique_ptr<IncrementalOperator> make_top_step(const StepSetting& setting) {
  return std::make_unique<TopStep>(setting);
}

}  // namespace tidepool::detail
