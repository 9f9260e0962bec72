// Value numbering, dead-step removal and linear-scan register allocation for a batch's steps.
#include "src/compiler/interpret/batch_graph.h"

#include <algorithm>
#include <cassert>
#include <set>

namespace tidepool::interpret {
namespace {

// What the vectors of a batch may take together, unless it would then be too short to pay for its steps.
constexpr std::size_t kCacheBytes = std::size_t{32} << 10;
constexpr std::uint32_t kFewestLanes = 256;

// There is room for a kernel to overrun by one of the processor's vectors.
std::size_t bytes_of(const Value& value, std::uint32_t lanes) {
  const std::size_t used =
      value.is_mask() ? lanes / 8
                      : std::size_t{value.lane_bytes} * (value.is_uniform() ? detail::kWordRows : lanes);
  return (used + detail::kBlockAlignment - 1) / detail::kBlockAlignment * detail::kBlockAlignment +
         detail::kBlockAlignment;
}

}  // namespace

BatchGraph::BatchGraph(BatchLoop& loop, std::deque<Value>& values, const Kernels& kernels)
    : loop_(loop), values_(values), kernels_(kernels) {
  add_batch();
}

Batch& BatchGraph::add_batch() {
  lists_.emplace_back();
  Batch& batch = loop_.batches.emplace_back();
  batch.kernels = &kernels_;
  batch.live = new_value(0, nullptr);
  batch.own_keys = new_value(sizeof(std::uint32_t), nullptr);
  batch.own_selection = new_value(sizeof(std::uint32_t), nullptr);
  if (depth() != 0) batch.outer_lanes = new_value(sizeof(std::uint32_t), nullptr);
  return batch;
}

Value* BatchGraph::new_value(std::uint32_t lane_bytes, const Value* guard) {
  Value& value = values_.emplace_back();
  value.lane_bytes = lane_bytes;
  value.depth = guard != nullptr ? guard->depth : depth();
  value.guard = guard;
  return &value;
}

Value* BatchGraph::new_uniform(std::uint32_t lane_bytes) {
  Value* value = new_value(lane_bytes, nullptr);
  value->lane_filter = 0;
  return value;
}

BatchGraph::Entry& BatchGraph::add(Step step, const Value* guard) {
  assert(step.primitive != nullptr && guard->is_mask());
  step.guard = guard;
  // The last step of an outer batch runs the inner ones, so what they need must come ahead of it.
  std::vector<Entry>& list = lists_[guard->depth];
  Entry& entry = *list.insert(list.end() - (guard->depth < depth() ? 1 : 0), Entry{step, {guard}});
  for (const Vector* operand : step.operands) {
    if (operand != nullptr) entry.reads.push_back(static_cast<const Value*>(operand));
  }
  if (step.result != nullptr) entry.writes.push_back(static_cast<const Value*>(step.result));
  return entry;
}

Value* BatchGraph::compute(Step step, const Value* guard, std::uint32_t lane_bytes) {
  const Key key{reinterpret_cast<std::uintptr_t>(step.primitive),
                step.operands,
                step.rows.form,
                step.rows.number,
                step.cell.offset,
                step.cell.column};
  for (auto [known, end] = computed_.equal_range(key); known != end; ++known) {
    Value* value = known->second;
    if (value->is_mask() ? value->guard == guard : guard->is_within(value->guard)) return value;
  }
  Value* value = computed_.emplace(key, new_value(lane_bytes, guard))->second;
  step.result = value;
  add(step, guard);
  return value;
}

void BatchGraph::perform(Step step, const Value* guard, std::vector<const Value*> also_reads,
                         const Value* also_writes) {
  Entry& entry = add(step, guard);
  entry.has_effect = true;
  entry.reads.insert(entry.reads.end(), also_reads.begin(), also_reads.end());
  if (also_writes != nullptr) entry.writes.push_back(also_writes);
}

void BatchGraph::drop_unused() {
  std::set<const Value*> needed;
  for (std::size_t at_depth = lists_.size(); at_depth-- > 0;) {
    std::vector<Entry>& list = lists_[at_depth];
    for (std::size_t i = list.size(); i-- > 0;) {
      Entry& entry = list[i];
      entry.has_effect = entry.has_effect || needed.contains(entry.writes[0]);
      if (entry.has_effect) needed.insert(entry.reads.begin(), entry.reads.end());
    }
    std::erase_if(list, [](const Entry& entry) { return !entry.has_effect; });
  }
}

std::map<const Value*, const Value*> BatchGraph::assign_registers() const {
  // An inner batch runs many times, so what it reads of an outer one lasts to the end.
  std::map<const Value*, const Entry*> last_use;
  for (std::uint32_t at_depth = 0; at_depth < lists_.size(); ++at_depth) {
    for (const Entry& entry : lists_[at_depth]) {
      for (const Value* value : entry.writes) last_use[value] = &entry;
      for (const Value* value : entry.reads) last_use[value] = value->depth == at_depth ? &entry : nullptr;
    }
  }
  std::map<const Value*, const Value*> registers;
  for (const Value& value : values_) {
    if (value.guard == nullptr) registers[&value] = &value;
  }
  for (const std::vector<Entry>& list : lists_) {
    std::map<std::uint32_t, std::vector<const Value*>> spare;
    for (const Entry& entry : list) {
      for (const Value* value : entry.writes) {
        std::vector<const Value*>& fitting = spare[value->lane_bytes];
        registers[value] = fitting.empty() ? value : fitting.back();
        if (!fitting.empty()) fitting.pop_back();
      }
      for (const std::vector<const Value*>* used : {&entry.reads, &entry.writes}) {
        for (const Value* value : *used) {
          if (value->guard == nullptr || last_use[value] != &entry) continue;
          spare[value->lane_bytes].push_back(registers[value]);
          last_use[value] = nullptr;
        }
      }
    }
  }
  return registers;
}

std::size_t BatchGraph::finish(std::size_t start) {
  drop_unused();
  const std::map<const Value*, const Value*> registers = assign_registers();
  const auto is_register = [&](const Value& value) {
    const auto entry = registers.find(&value);
    return entry != registers.end() && entry->second == &value;
  };
  std::size_t lane_bytes = 0;
  for (const Value& value : values_)
    lane_bytes += value.guard != nullptr && is_register(value) ? value.lane_bytes : 0;
  std::uint32_t lanes = kMostLanes;
  while (lanes > kFewestLanes && lanes * lane_bytes > kCacheBytes) lanes /= 2;

  std::map<const Value*, std::size_t> offsets;
  for (const Value& value : values_) {
    if (is_register(value)) offsets[&value] = std::exchange(start, start + bytes_of(value, lanes));
  }
  for (Value& value : values_) {
    if (registers.contains(&value)) loop_.places.emplace_back(&value, offsets[registers.at(&value)]);
  }
  for (std::size_t at_depth = 0; at_depth < lists_.size(); ++at_depth) {
    loop_.batches[at_depth].capacity = lanes;
    for (const Entry& entry : lists_[at_depth]) loop_.batches[at_depth].steps.push_back(entry.step);
  }
  return start;
}

}  // namespace tidepool::interpret
