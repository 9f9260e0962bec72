// Finds a batch's rows by id, handle, position, hash and index.
#include "src/compiler/interpret/cursors.h"
#include "src/compiler/interpret/id_runs.h"
#include "src/compiler/interpret/kernels.h"
#include "src/compiler/interpret/primitives.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/codecs.h"
#include "tidepool/detail/id_windows.h"

namespace tidepool::interpret {
namespace {

// Sets each selected lane of the result to `answer` of the operand's.
template <class T, class Answer>
bool answer_each(const Step& step, Batch& batch, const Answer answer) {
  const Values<T> operands(*step.operands[0]);
  const Results<decltype(answer(T{}))> results(*step.result);
  for (const std::uint32_t lane : batch.lanes_of(*step.guard)) results.set(lane, answer(operands[lane]));
  return true;
}

detail::Table& table_of(const Step& step, const Batch& batch) {
  return batch.machine->world->table(step.rows.number);
}

// Any layout has the same bitmaps and generations.
detail::TableView<Layout::aligned> view_of(const Step& step, const Batch& batch) {
  return table_of(step, batch).view<Layout::aligned>();
}

template <bool kSeesDisabled>
std::uint32_t id_if_seen(const detail::TableView<Layout::aligned>& view, std::uint32_t id) {
  const detail::Chunk& chunk = view.chunk(detail::chunk_of(id));
  return id * (detail::test_bit(kSeesDisabled ? chunk.present : chunk.visible, id) ? 1 : 0);
}

template <bool kSeesDisabled>
bool find_ids(const Step& step, Batch& batch) {
  const detail::TableView<Layout::aligned> view = view_of(step, batch);
  const Values<std::uint32_t> ids(*step.operands[0]);
  const Results<std::uint32_t> results(*step.result);
  const auto whole = [&](std::uint32_t lane, std::uint32_t first) {
    std::memmove(results.place_of(lane), ids.place_of(lane), detail::kWordRows * sizeof(std::uint32_t));
    for (const std::uint32_t missing : detail::SetBits(~detail::rows_from(view, first, kSeesDisabled), lane))
      results.set(missing, 0);
  };
  const auto answer = [view](std::uint32_t id) { return id_if_seen<kSeesDisabled>(view, id); };
  return each_id_run(step, whole, [&](std::uint32_t lane) { results.set(lane, answer(ids[lane])); }) ||
         answer_each<std::uint32_t>(step, batch, answer);
}

template <bool kSeesDisabled>
bool find_handles(const Step& step, Batch& batch) {
  return answer_each<std::uint64_t>(step, batch, [view = view_of(step, batch)](std::uint64_t key) {
    const detail::RawHandle handle = detail::handle_from(key);
    return (kSeesDisabled ? view.find_including_disabled(handle) : view.find(handle)).id;
  });
}

bool find_stamps(const Step& step, Batch& batch) {
  return answer_each<std::uint64_t>(step, batch, [view = view_of(step, batch)](std::uint64_t key) {
    return view.find_stamped(detail::handle_from(key)).id;
  });
}

bool find_slots(const Step& step, Batch& batch) {
  return answer_each<std::int64_t>(
      step, batch, [view = batch.machine->world->saved(step.rows.number).view()](std::int64_t id) {
        return view.slot_of(id);
      });
}

bool find_positions(const Step& step, Batch& batch) {
  return answer_each<std::int64_t>(
      step, batch, [&buffer = batch.machine->list(step.rows.number)](std::int64_t position) {
        return buffer.row_at(position) != nullptr ? static_cast<std::uint32_t>(position)
                                                  : detail::RowList::kEnd;
      });
}

template <bool kSeesDisabled>
bool find_own_ids(const Step& step, Batch& batch) {
  const detail::Chunk& chunk = table_of(step, batch).chunk(detail::chunk_of(batch.first));
  const std::uint64_t* bitmap =
      (kSeesDisabled ? chunk.present : chunk.visible) + detail::word_of(batch.first);
  step.result->words = batch.kernels->intersect(step.guard->mask(), bitmap, step.result->mask(), batch.words);
  return true;
}

bool give_handles(const Step& step, Batch& batch) {
  return answer_each<std::uint32_t>(step, batch, [view = view_of(step, batch)](std::uint32_t id) {
    return id != 0 ? detail::index_key(view.handle_of(id)) : 0;
  });
}

template <detail::Mark kMark>
bool test_marks(const Step& step, Batch& batch) {
  return answer_each<std::uint64_t>(step, batch,
                                    [&changes = table_of(step, batch).changes()](std::uint64_t key) {
                                      return changes.has(kMark, detail::handle_from(key).id);
                                    });
}

template <class T>
bool test_members(const Step& step, Batch& batch) {
  const auto& set = batch.machine->buffer<detail::IntegerSet>(step.rows.number);
  if (set.has_far_members())
    return answer_each<T>(step, batch, [&set](T value) { return set.has_member(value); });
  return answer_each<T>(step, batch, [bitmap = set.bitmap()](T value) {
    const auto bit = static_cast<std::uint64_t>(value);
    return bit / detail::kWordRows < bitmap.size() &&
           (bitmap[bit / detail::kWordRows] >> bit % detail::kWordRows & 1) != 0;
  });
}

// Inner loops.

bool expand_chains(const Step& step, Batch& batch) {
  const auto& buffer = batch.machine->buffer<detail::RowHashTable>(step.rows.number);
  const Values<std::uint64_t> hashes(*step.operands[0]);
  const Results<std::uint32_t> results(*step.result);
  const std::span<const std::uint32_t> lanes = batch.lanes_of(*step.guard);
  for (const std::uint32_t lane : lanes) results.set(lane, buffer.first(hashes[lane]));
  const Values<std::uint32_t> heads(*step.result);
  BatchFiller pairs(*static_cast<const Expansion*>(step.details)->pairs);
  for (const std::uint32_t lane : lanes) {
    for (std::uint32_t at = heads[lane]; at != detail::RowList::kEnd; at = buffer.next(at)) {
      if (!pairs.add(at, lane)) return false;
    }
  }
  return pairs.flush();
}

bool expand_probes(const Step& step, Batch& batch) {
  const auto& expansion = *static_cast<const Expansion*>(step.details);
  const detail::TableView<Layout::aligned> view = view_of(step, batch);
  const detail::Index& index = table_of(step, batch).key_index(expansion.index);
  const Vector& keys = *step.operands[0];
  const std::size_t key_bytes = loop::size_of(expansion.key_kind);
  BatchFiller pairs(*expansion.pairs);
  for (const std::uint32_t lane : batch.lanes_of(*step.guard)) {
    const detail::KeyPart key =
        key_part(expansion.key_kind, keys.data + (lane & keys.lane_filter) * key_bytes);
    for (const std::uint32_t id :
         detail::IndexCursor(index, {.equal = {&key, 1}, .descending = expansion.descending})) {
      const bool is_seen =
          (expansion.including_disabled ? id_if_seen<true> : id_if_seen<false>)(view, id) != 0;
      if (is_seen && !pairs.add(id, lane)) return false;
    }
  }
  return pairs.flush();
}

bool expand_cursors(const Step& step, Batch& batch) {
  const auto& expansion = *static_cast<const Expansion*>(step.details);
  const detail::SavedTable& table = batch.machine->world->saved(step.rows.number);
  const Vector& keys = *step.operands[0];
  const std::size_t key_bytes = loop::size_of(expansion.key_kind);
  const std::span<const std::uint32_t> lanes = batch.lanes_of(*step.guard);
  BatchFiller pairs(*expansion.pairs);
  for (const std::uint32_t lane : lanes) {
    const detail::KeyPart key =
        key_part(expansion.key_kind, keys.data + (lane & keys.lane_filter) * key_bytes);
    detail::SavedCursor cursor(
        table, {.index = expansion.index, .equal = {&key, 1}, .descending = expansion.descending});
    while (const detail::RowRef row = cursor.next()) {
      if (!pairs.add(row.index, lane)) return false;
    }
  }
  return pairs.flush() && batch.machine->spend(lanes.size());
}

template <class T>
bool lift_values(const Step& step, Batch& batch) {
  const Values<std::uint32_t> outer_lanes(*batch.outer_lanes);
  const Values<T> values(*step.operands[0]);
  const Results<T> results(*step.result);
  for (const std::uint32_t lane : batch.lanes_of(*step.guard)) results.set(lane, values[outer_lanes[lane]]);
  return true;
}

bool lift_bits(const Step& step, Batch& batch) {
  const Values<std::uint32_t> outer_lanes(*batch.outer_lanes);
  const std::uint64_t* mask = step.operands[0]->mask();
  const Results<bool> results(*step.result);
  for (const std::uint32_t lane : batch.lanes_of(*step.guard))
    results.set(lane, detail::test_bit(mask, outer_lanes[lane]));
  return true;
}

}  // namespace

Primitive find_primitive(const loop::Find& node, const loop::Row& row, RowSource::Form form,
                         bool has_stamps) {
  if (form == RowSource::Form::buffer) return find_positions;
  if (form == RowSource::Form::saved) return find_slots;
  if (node.by == loop::Find::By::id) return row.including_disabled ? find_ids<true> : find_ids<false>;
  if (row.including_disabled) return find_handles<true>;
  return has_stamps ? find_stamps : find_handles<false>;
}

Primitive presence_primitive(bool including_disabled) {
  return including_disabled ? find_own_ids<true> : find_own_ids<false>;
}

Primitive question_primitive(const loop::Node& node) {
  switch (node.op) {
    case loop::Op::row_handle: return give_handles;
    case loop::Op::changed: return test_marks<detail::Mark::changed>;
    case loop::Op::added: return test_marks<detail::Mark::added>;
    default:
      return node.operands[0]->kind == loop::Kind::int32 ? test_members<std::int32_t>
                                                         : test_members<std::int64_t>;
  }
}

Primitive expand_primitive(RowSource::Form form) {
  return form == RowSource::Form::buffer  ? expand_chains
         : form == RowSource::Form::saved ? expand_cursors
                                          : expand_probes;
}

Primitive lift_primitive(std::uint32_t lane_bytes) {
  switch (lane_bytes) {
    case 0: return lift_bits;
    case 4: return lift_values<std::uint32_t>;
    case 8: return lift_values<std::uint64_t>;
    default: return lift_values<detail::TextCell>;
  }
}

}  // namespace tidepool::interpret
