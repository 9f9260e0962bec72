// Equi-joins. Both inputs are indexed by their keys, so a changed row finds the rows that it affects.
#include "src/runtime/views/step.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

using Change = StepRows::Change;

class JoinStep : public IncrementalOperator {
 public:
  using IncrementalOperator::IncrementalOperator;

 protected:
  // Opens the rows of the other input that have the key of this row, which may be one as it was.
  void open_partners(std::size_t side, std::uint32_t slot, IndexCursor& partners) {
    const StepRows& own = *inputs_[side];
    const StepRows& other = *inputs_[1 - side];
    const std::vector<ColumnIndex>& columns = code_.inputs[side].keys;
    if (code_.inputs[1 - side].key_is_id) {
      const CellFormat& format = own.shape().cells[columns[0]];
      const std::byte* const cell = own.cell(slot, columns[0]);
      std::uint32_t& only = partners.restart().buffer[0];
      only = format.is_null(cell) ? kNoSlot : other.slot_of(load_integer(format.kind, cell));
      partners.serve({&only, only != kNoSlot ? 1U : 0U});
    } else if (own.read_keys(slot, columns, keys_)) {
      other.resident().index(0).open(partners, keys_, false);
    }
  }

  Result<bool> matches(std::uint32_t left, std::uint32_t right) {
    if (code_.test.run == nullptr) return true;
    gather(code_.test, left, right);
    return passes(code_.test);
  }

  Status give(std::int64_t id, std::uint32_t left, std::uint32_t right) {
    gather(code_.output, left, right);
    return produce(id);
  }

  std::string describe_pair(std::uint32_t left, std::uint32_t right) const {
    return describe_input(0, left) + (right != kNoSlot ? " with " + describe_input(1, right) : "");
  }

  std::vector<Key> keys_;
};

// Each left row gives at most one row, which has its id.
class NarrowJoin final : public JoinStep {
 public:
  explicit NarrowJoin(const StepSetting& setting)
      : JoinStep(setting), due_(world_.memory()), is_due_(world_.memory()) {}

  Status update() override {
    const StepRows& left = *inputs_[0];
    for (const Change& change : left.changes()) {
      if (change.after == kNoSlot) remove(left.id_at(change.before));
      if (change.after != kNoSlot && !note(change.after, Due::alone)) return out_of_memory();
    }
    for (const Change& change : inputs_[1]->changes()) {
      if (!note_partners(change.before) || !note_partners(change.after)) return out_of_memory();
    }
    for (const std::uint32_t slot : due_) {
      is_due_[slot] = Due::no;
      TIDEPOOL_TRY(refresh(slot));
    }
    due_.clear();
    return {};
  }

  std::string describe(std::int64_t id) override {
    const std::uint32_t left = inputs_[0]->slot_of(id);
    return describe_pair(left, find_match(left).right);
  }

 private:
  /// The first partner that passes the join's test, or on which the test faults.
  struct Partner {
    std::uint32_t right = kNoSlot;
    Status fault;
  };

  enum class Due : std::uint8_t { no, alone, with_its_key };

  bool note(std::uint32_t slot, Due how) {
    if (slot >= is_due_.size() && !is_due_.resize(slot + 1)) return false;
    return std::exchange(is_due_[slot], how) != Due::no || due_.push_back(slot);
  }

  // However many right rows of one key change, its left rows are walked once.
  bool note_partners(std::uint32_t right) {
    IndexCursor partners;
    if (right != kNoSlot) open_partners(1, right, partners);
    std::uint32_t left = partners.next();
    if (left < is_due_.size() && is_due_[left] == Due::with_its_key) return true;
    for (; left != kNoSlot; left = partners.next()) {
      if (!note(left, Due::with_its_key)) return false;
    }
    return true;
  }

  Partner find_match(std::uint32_t left) {
    IndexCursor partners;
    open_partners(0, left, partners);
    for (const std::uint32_t right : partners) {
      Result<bool> is_match = matches(left, right);
      if (!is_match || *is_match) return {right, std::move(is_match).status()};
    }
    return {};
  }

  Status refresh(std::uint32_t left) {
    auto [right, fault] = find_match(left);
    const std::int64_t id = inputs_[0]->id_at(left);
    if (!fault.ok()) return note_fault(id, std::move(fault));
    if (code_.kind == ViewStep::Kind::left_join ||
        (right == kNoSlot) == (code_.kind == ViewStep::Kind::anti_join))
      return give(id, left, right);
    remove(id);
    return {};
  }

  /// The left rows to refresh.
  Buffer<std::uint32_t> due_;
  Buffer<Due> is_due_;
};

// An inner or left join of many to many. It lists its pairs, each with the id of the row that it gives.
class PairJoin final : public JoinStep {
 public:
  explicit PairJoin(const StepSetting& setting)
      : JoinStep(setting),
        pairs_(world_.memory(), world_.catalog(), {{TypeKind::int64}, {TypeKind::int64, true}},
               {{.columns = {0}}, {.columns = {1}}}),
        affected_(world_.memory()) {}

  Status update() override {
    for (const std::size_t side : {0, 1}) {
      for (const Change& change : inputs_[side]->changes()) {
        if (change.before != kNoSlot && !drop_pairs(side, inputs_[side]->id_at(change.before)))
          return out_of_memory();
      }
    }
    for (const std::size_t side : {0, 1}) {
      for (const Change& change : inputs_[side]->changes()) {
        if (change.after != kNoSlot) TIDEPOOL_TRY(add_pairs(side, change.after));
      }
    }
    for (const std::int64_t left : affected_) TIDEPOOL_TRY(add_miss_if_alone(left));
    affected_.clear();
    return {};
  }

  std::string describe(std::int64_t id) override {
    const Pair pair = pair_at(pairs_.rows.view().slot_of(id));
    return describe_pair(inputs_[0]->slot_of(pair.left),
                         pair.has_right ? inputs_[1]->slot_of(pair.right) : kNoSlot);
  }

 private:
  // A record of `pairs_`. A left row that has no match is paired with nothing.
  struct Pair {
    std::int64_t left = 0;
    alignas(8) std::int64_t right = 0;
    bool has_right = false;
    alignas(8) std::int64_t id = 0;
  };

  Pair pair_at(std::uint32_t slot) const {
    Pair pair;
    pairs_.shape.read(pairs_.rows.view().at(slot), reinterpret_cast<std::byte*>(&pair));
    return pair;
  }

  std::uint32_t first_pair(std::size_t side, std::int64_t id) const {
    const Key key = pairs_.shape.cells[side].key(KeyPart(id));
    return pairs_.rows.index(static_cast<std::uint32_t>(side)).find_end({&key, 1});
  }

  bool note_affected(std::int64_t left) {
    return code_.kind != ViewStep::Kind::left_join || affected_.push_back(left);
  }

  void drop(std::uint32_t slot) {
    remove(pair_at(slot).id);
    pairs_.rows.unlink(slot);
    pairs_.rows.discard(slot);
  }

  bool drop_pairs(std::size_t side, std::int64_t id) {
    for (std::uint32_t slot = first_pair(side, id); slot != kNoSlot; slot = first_pair(side, id)) {
      if (side == 1 && !note_affected(pair_at(slot).left)) return false;
      drop(slot);
    }
    return true;
  }

  // A miss is its row's only pair.
  void drop_miss(std::int64_t left) {
    const std::uint32_t slot = first_pair(0, left);
    if (slot != kNoSlot && !pair_at(slot).has_right) drop(slot);
  }

  Status add_pairs(std::size_t side, std::uint32_t slot) {
    if (side == 0 && !note_affected(inputs_[0]->id_at(slot))) return out_of_memory();
    IndexCursor partners;
    open_partners(side, slot, partners);
    for (const std::uint32_t other : partners) {
      const auto [left, right] = side == 0 ? std::pair(slot, other) : std::pair(other, slot);
      Result<bool> is_match = matches(left, right);
      if (is_match && !*is_match) continue;
      if (side == 1 && code_.kind == ViewStep::Kind::left_join) drop_miss(inputs_[0]->id_at(left));
      TIDEPOOL_TRY(add_pair(left, right, std::move(is_match).status()));
    }
    return {};
  }

  // A pair of two changed rows comes twice. One on which the join's test faults is listed too, so that the
  // fault goes when either row changes.
  Status add_pair(std::uint32_t left, std::uint32_t right, Status fault = {}) {
    Pair pair{inputs_[0]->id_at(left), right != kNoSlot ? inputs_[1]->id_at(right) : 0, right != kNoSlot};
    pair.id = id_from_hash(
        scramble(scramble(static_cast<std::uint64_t>(pair.left)) + static_cast<std::uint64_t>(pair.right)) +
        (pair.has_right ? 4 : 0));
    for (std::uint32_t slot; (slot = pairs_.rows.view().slot_of(pair.id)) != kNoSlot; ++pair.id) {
      const Pair other = pair_at(slot);
      if (other.left == pair.left && other.right == pair.right && other.has_right == pair.has_right)
        return {};
    }
    covered_[1] = pair.has_right;
    const std::uint32_t slot = pairs_.rows.stage(reinterpret_cast<const std::byte*>(&pair), covered_);
    if (slot == kNoSlot) return out_of_memory();
    pairs_.rows.link(slot);
    return fault.ok() ? give(pair.id, left, right) : note_fault(pair.id, std::move(fault));
  }

  Status add_miss_if_alone(std::int64_t left) {
    const std::uint32_t row = inputs_[0]->slot_of(left);
    if (row == kNoSlot) return {};
    return first_pair(0, left) == kNoSlot ? add_pair(row, kNoSlot) : Status();
  }

  PrivateTable pairs_;
  std::vector<bool> covered_ = {true, true};
  /// In a left join, the ids of left rows that may have been left with no pair.
  Buffer<std::int64_t> affected_;
};

}  // namespace

std::vector<IndexInfo> join_indexes(const ViewStep::Input& input) {
  if (input.key_is_id) return {};
  return {{.columns = input.keys}};
}

std::unique_ptr<IncrementalOperator> make_join_step(const StepSetting& setting) {
  if (setting.code.multiplies) return std::make_unique<PairJoin>(setting);
  return std::make_unique<NarrowJoin>(setting);
}

}  // namespace tidepool::detail
