// Loads, stores and totals of a batch's cells.
#include "src/compiler/interpret/id_runs.h"
#include "src/compiler/interpret/kernels.h"
#include "src/compiler/interpret/primitives.h"
#include "src/compiler/interpret/signatures.h"
#include "src/compiler/interpret/sources.h"
#include "tidepool/detail/codecs.h"
#include "tidepool/detail/saved_table.h"

namespace tidepool::interpret {
namespace {

using detail::Codec;
using Form = RowSource::Form;

// Each of these gives the address of one cell from a row's key.

struct InChunks {
  static constexpr std::uint32_t kNoRow = 0;
  std::byte* operator()(std::uint32_t id) const {
    return directory[detail::chunk_of(id)].chunk->block() + offset + detail::index_of(id) * stride;
  }
  const detail::DirectoryEntry* directory;
  std::size_t offset;
  std::size_t stride;
};

struct InArray {
  static constexpr std::uint32_t kNoRow = ~std::uint32_t{0};
  std::byte* operator()(std::uint32_t position) const { return array + offset + position * stride; }
  std::byte* array;
  std::size_t offset;
  std::size_t stride;
};

struct InShadows {
  static constexpr std::uint32_t kNoRow = 0;
  std::byte* operator()(std::uint32_t id) const { return shadows->row_for(id) + offset; }
  const detail::RowsById* shadows;
  std::size_t offset;
};

struct InAnyRow {
  static constexpr std::uint32_t kNoRow = 0;
  std::byte* operator()(std::uint32_t id) const {
    return step->cell.in(row_of(step->rows, id, *machine, nullptr));
  }
  const Step* step;
  const Machine* machine;
};

InArray array_of(const Step& step, const Batch& batch) {
  const CellPlace& cell = step.cell;
  const std::uint32_t number = step.rows.number;
  if (step.rows.form == Form::buffer)
    return {batch.machine->list(number).at(0), cell.offset, batch.machine->list(number).row_size()};
  if (step.rows.form == Form::saved) {
    const detail::SavedView view = batch.machine->world->saved(number).view();
    return {view.columns != nullptr ? view.columns[cell.column] : nullptr, cell.offset, cell.stride};
  }
  const auto listing = read_value<Listing>(batch.frame + number);
  return {listing.block, cell.offset, listing.stride};
}

InChunks in_chunks(const Step& step, const Batch& batch) {
  const detail::Table& table = batch.machine->world->table(step.rows.number);
  return {table.view<Layout::aligned>().directory, step.cell.offset, step.cell.stride};
}

InShadows in_shadows(const Step& step, const Batch& batch) {
  return {&batch.machine->buffer<detail::RowsById>(step.rows.number), step.cell.offset};
}

// Runs `Loop::run` with the quickest way to the step's cells.
template <class Loop>
bool on_cells(const Step& step, Batch& batch) {
  if (step.guard->words == 0) return true;
  const std::span<const std::uint32_t> lanes = batch.lanes_of(*step.guard);
  if (step.rows.form == Form::aligned) {
    Loop::run(step, lanes, in_chunks(step, batch));
  } else if (step.rows.form == Form::shadow) {
    Loop::run(step, lanes, in_shadows(step, batch));
  } else if (step.rows.no_row() == InAnyRow::kNoRow) {
    Loop::run(step, lanes, InAnyRow{&step, batch.machine});
  } else {
    Loop::run(step, lanes, array_of(step, batch));
  }
  return true;
}

// The cells of the batch's own keys by lane, where those are a run. The array is null if the table has no
// row near them.
InArray run_of(const Step& step, const Batch& batch) {
  if (step.rows.form == Form::saved) {
    InArray cells = array_of(step, batch);
    cells.array += batch.first * cells.stride;
    return cells;
  }
  const detail::Chunk& chunk =
      batch.machine->world->table(step.rows.number).chunk(detail::chunk_of(batch.first));
  if (chunk.used == 0) return {};
  // A mover wants the start of the struct, and each column starts on a cache line.
  const std::size_t field = step.cell.offset % detail::kBlockAlignment;
  return {chunk.block() + step.cell.offset - field +
              std::size_t{detail::index_of(batch.first)} * step.cell.stride,
          field, step.cell.stride};
}

template <class Stored>
struct Loading {
  using Value = typename Codec<Stored>::Value;

  template <class Cells>
  static void run(const Step& step, std::span<const std::uint32_t> lanes, const Cells cells) {
    const Values<std::uint32_t> keys(*step.operands[0]);
    const Results<Value> results(*step.result);
    for (const std::uint32_t lane : lanes) {
      const std::uint32_t key = keys[lane];
      results.set(lane, key != Cells::kNoRow ? Codec<Stored>::read(cells(key)) : Value{});
    }
  }

  // A lane of a run that has no row gets the cell of its dead slot.
  template <class Cells>
  static bool along_runs(const Step& step, const Cells cells, std::size_t stride) {
    const Values<std::uint32_t> keys(*step.operands[0]);
    const Results<Value> results(*step.result);
    const auto whole = [&](std::uint32_t lane, std::uint32_t first) {
      constexpr std::uint32_t kMiddle = detail::kWordRows / 2;
      std::array<Value, detail::kWordRows> values;
      std::memcpy(values.data(), cells(first + kMiddle) - kMiddle * sizeof(Value), sizeof(values));
      std::array<LaneOf<Value>, detail::kWordRows> lanes;
      std::ranges::copy(values, lanes.begin());
      std::memcpy(results.place_of(lane), lanes.data(), sizeof(lanes));
    };
    return stride == sizeof(Value) && each_id_run(step, whole, [&](std::uint32_t lane) {
             results.set(lane, keys[lane] != 0 ? Codec<Stored>::read(cells(keys[lane])) : Value{});
           });
  }

  static bool by_key(const Step& step, Batch& batch) {
    if (step.rows.form == Form::aligned && along_runs(step, in_chunks(step, batch), step.cell.stride))
      return true;
    if (step.rows.form == Form::shadow) {
      const InShadows cells = in_shadows(step, batch);
      if (along_runs(step, cells, cells.shadows->row_size())) return true;
    }
    return on_cells<Loading>(step, batch);
  }

  static bool in_run(const Step& step, Batch& batch) {
    const InArray cells = run_of(step, batch);
    const Results<Value> results(*step.result);
    if (cells.array == nullptr) return true;
    if (sizeof(Value) >= 4 && cells.stride == sizeof(Value)) {
      step.result->data = cells(0);
    } else if (step.mover != nullptr) {
      step.mover(step, cells.array);
    } else {
      for (const std::uint32_t lane : batch.lanes_of(*step.guard))
        results.set(lane, Codec<Stored>::read(cells(lane)));
    }
    return true;
  }

  static bool of_slots(const Step& step, Batch& batch) {
    return batch.is_run ? in_run(step, batch) : on_cells<Loading>(step, batch);
  }
};

// Calls `use` with a number that is read as the cell is.
template <class Use>
Primitive with_number(loop::Kind kind, Use use) {
  if (kind == loop::Kind::int8) return use(std::int8_t{});
  if (kind == loop::Kind::int16) return use(std::int16_t{});
  return with_size(loop::size_of(kind), [&]<class T>(T zero) -> Primitive {
    if constexpr (std::is_arithmetic_v<T>) return use(zero);
    return nullptr;
  });
}

template <class T>
struct Storing {
  template <class Cells>
  static void run(const Step& step, std::span<const std::uint32_t> lanes, const Cells cells) {
    const Values<T> values(*step.operands[0]);
    const Values<std::uint32_t> keys(*step.operands[1]);
    for (const std::uint32_t lane : lanes) detail::store(cells(keys[lane]), values[lane]);
  }

  static bool in_run(const Step& step, Batch& batch) {
    const InArray cells = run_of(step, batch);
    if (step.mover != nullptr) {
      step.mover(step, cells.array);
      return true;
    }
    const Values<T> values(*step.operands[0]);
    for (const std::uint32_t lane : batch.lanes_of(*step.guard)) detail::store(cells(lane), values[lane]);
    return true;
  }
};

template <loop::Op kOp, class T, bool kChecks>
struct Accumulating {
  static T next(const Step& step, std::uint32_t lane, T total, T term) {
    if constexpr (kChecks) {
      if (detail::op::add_overflows(total, term)) [[unlikely]]
        set_lane(*step.result, lane);
    }
    return Function<kOp>::call(total, term);
  }

  template <class Cells>
  static void run(const Step& step, std::span<const std::uint32_t> lanes, const Cells cells) {
    const Values<T> terms(*step.operands[0]);
    const Values<std::uint32_t> keys(*step.operands[1]);
    for (const std::uint32_t lane : lanes) {
      std::byte* cell = cells(keys[lane]);
      detail::store(cell, next(step, lane, detail::load<T>(cell), terms[lane]));
    }
  }

  static bool by_key(const Step& step, Batch& batch) {
    if (kChecks) batch.clear(*step.result);
    return on_cells<Accumulating>(step, batch);
  }

  static T total_after(const Step& step, Batch& batch, T total) {
    const Vector& vector = *step.operands[0];
    const Values<T> terms(vector);
    if constexpr (std::is_integral_v<T> && !kChecks && (kOp == loop::Op::add || kOp == loop::Op::subtract)) {
      const Kernels& kernels = *batch.kernels;
      const std::uint64_t sum =
          vector.lane_filter == 0
              ? static_cast<std::uint64_t>(terms[0]) * kernels.count(*step.guard)
              : (sizeof(T) == 4 ? kernels.sum_narrow : kernels.sum_wide)(vector, *step.guard);
      return Function<kOp>::call(total, static_cast<T>(sum));
    } else {
      for (const std::uint32_t lane : batch.lanes_of(*step.guard))
        total = next(step, lane, total, terms[lane]);
      return total;
    }
  }

  static bool into_one(const Step& step, Batch& batch) {
    if (kChecks) batch.clear(*step.result);
    if (step.guard->words == 0) return true;
    std::byte* total = batch.frame + step.rows.number;
    if (step.rows.form == Form::outer_row) total = step.cell.in(read_value<detail::RowRef>(total));
    detail::store(total, total_after(step, batch, detail::load<T>(total)));
    return true;
  }

  static Primitive primitive(Form rows) {
    return rows == Form::outer_row || rows == Form::variable ? into_one : by_key;
  }
};

}  // namespace

detail::RowRef row_of(RowSource rows, std::uint32_t key, const Machine& machine, const std::byte* frame) {
  if (key == rows.no_row()) return {};
  switch (rows.form) {
    case Form::saved: return machine.world->saved(rows.number).view().at(key);
    case Form::buffer: return {machine.list(rows.number).at(key), 0, key};
    case Form::shadow: return {machine.buffer<detail::RowsById>(rows.number).row_for(key)};
    case Form::events: {
      const auto listing = read_value<Listing>(frame + rows.number);
      return {listing.block + key * listing.stride, 0, key};
    }
    default: return machine.world->table(rows.number).at(key);
  }
}

Primitive gather_primitive(const Type& type) {
  if (type.kind == TypeKind::inline_string) return on_cells<Loading<detail::InlineText<0>>>;
  if (type.kind == TypeKind::guid) return on_cells<Loading<detail::GuidText>>;
  if (loop::kind_of(type) == loop::Kind::text) return on_cells<Loading<detail::TextCell>>;
  return with_number(loop::kind_of(type), []<class T>(T) -> Primitive { return Loading<T>::by_key; });
}

Primitive load_primitive(const Type& type, Form form) {
  return with_number(loop::kind_of(type), [&]<class T>(T) -> Primitive {
    return form == Form::saved ? Loading<T>::of_slots : Loading<T>::in_run;
  });
}

Primitive scatter_primitive(loop::Kind kind) {
  return with_size(loop::size_of(kind), []<class T>(T) -> Primitive { return on_cells<Storing<T>>; });
}

Primitive store_primitive(loop::Kind kind) {
  return with_size(loop::size_of(kind), []<class T>(T) -> Primitive { return Storing<T>::in_run; });
}

Primitive accumulate_primitive(loop::Op op, loop::Kind kind, Form rows, bool checks) {
  using loop::Op;
  return with_type(kind, [&]<class T>(T) -> Primitive {
    if constexpr (takes::Integers::kHas<T>) {
      if (checks) return Accumulating<Op::add, T, true>::primitive(rows);
    }
    if constexpr (takes::Numbers::kHas<T>) {
      if (op == Op::add) return Accumulating<Op::add, T, false>::primitive(rows);
      if (op == Op::subtract) return Accumulating<Op::subtract, T, false>::primitive(rows);
      if (op == Op::lesser) return Accumulating<Op::lesser, T, false>::primitive(rows);
      return Accumulating<Op::greater_of, T, false>::primitive(rows);
    }
    return nullptr;
  });
}

}  // namespace tidepool::interpret
