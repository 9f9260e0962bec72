// The steps that find rows and loop over them.
#include <algorithm>

#include "src/compiler/interpret/steps.h"
#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/codecs.h"
#include "tidepool/detail/grid.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::interpret {
namespace {

using detail::RowRef;
using Of = loop::Row::Of;

constexpr std::size_t kStepsInADiskRead = 32;

detail::KeyPart key_part(loop::Kind kind, Slot value) {
  switch (kind) {
    case loop::Kind::int64: return value.as<std::int64_t>();
    case loop::Kind::uint64: return value.bits;
    case loop::Kind::float64: return value.as<double>();
    default: return value.as<std::string_view>();
  }
}

template <class Key>
RowRef find_row(const detail::Table& table, const loop::Row& row, Key key) {
  return row.including_disabled ? table.find_including_disabled(key) : table.find(key);
}

}  // namespace

/// What a cursor on disk may leave out. Other cursors ignore it.
class StepCompiler::Hints {
 public:
  Hints(StepCompiler& compiler, loop::RowId row, const std::vector<loop::Hint>& hints,
        bool descending = false)
      : columns_(loop::columns_needed(compiler.catalog_, compiler.program_, row)),
        pushdown_{.descending = descending} {
    for (const loop::Hint& hint : hints) {
      // After `equal`, both enumerations list the orderings alike.
      const int ordering = static_cast<int>(hint.comparison) - static_cast<int>(loop::Op::less) + 1;
      conditions_.push_back({hint.column, static_cast<detail::Pushdown::Comparison>(std::max(ordering, 0))});
      values_.emplace_back(hint.value->kind, &compiler.terms_.compile(hint.value));
    }
  }

  /// Valid until the next call.
  const detail::Pushdown* operator()(Machine& machine) {
    for (std::size_t i = 0; i < values_.size(); ++i)
      conditions_[i].value = key_part(values_[i].first, (*values_[i].second)(machine));
    pushdown_ = {columns_, conditions_, pushdown_.descending};
    return &pushdown_;
  }

 private:
  std::vector<ColumnIndex> columns_;
  std::vector<detail::Pushdown::Condition> conditions_;
  std::vector<std::pair<loop::Kind, const Term*>> values_;
  detail::Pushdown pushdown_;
};

struct StepCompiler::LoopBody {
  Step step;
  bool drives = false;

  Flow operator()(Machine& machine, std::int64_t position) const {
    if (drives) {
      machine.driver_row = position;
      ++machine.run->rows;
    }
    return spend(machine) == kNext ? step(machine) : kFailed;
  }

  // The positions that this run is to visit.
  detail::Slice positions(Machine& machine, std::int64_t count) const {
    return drives ? machine.run->positions(count)
                  : detail::Slice{0, static_cast<std::uint32_t>(std::max<std::int64_t>(count, 0))};
  }

  // Runs it for each of these ids that has a row in an ephemeral table.
  Flow visit(Machine& machine, loop::RowId row, const loop::Row& info,
             std::span<const std::uint32_t> ids) const {
    const detail::Table& table = machine.world->table(info.source);
    for (const std::uint32_t id : ids) {
      machine.rows[row] = find_row(table, info, id);
      if (!machine.rows[row]) continue;
      if (const Flow flow = (*this)(machine, id); flow != kNext) return flow;
    }
    return kNext;
  }

  // Runs it for each row of the cursor that `row` has. `id` is the row's id.
  Flow walk(Machine& machine, loop::RowId row, const Term& id) const {
    detail::SavedCursor& cursor = *machine.cursors[row];
    Flow flow = kNext;
    while (flow == kNext && (machine.rows[row] = cursor.next()))
      flow = (*this)(machine, drives ? id(machine).as<std::int64_t>() : 0);
    if (flow == kNext) flow = check(machine, cursor.status());
    machine.cursors[row].reset();
    return flow;
  }
};

Step StepCompiler::compile(const loop::Find& node) {
  const loop::Row& row = program_.rows[node.row];
  const loop::RowId id = node.row;
  const auto finder = [id](auto find) -> Step {
    return [id, find](Machine& machine) {
      machine.rows[id] = find(machine);
      return kNext;
    };
  };
  if (node.by == loop::Find::By::worst) {
    return finder([&row](Machine& machine) {
      return RowRef{machine.workspace->buffer<detail::BestRows>(row.source).worst()};
    });
  }
  const Term& key = terms_.compile(node.key);
  if (node.by == loop::Find::By::position) {
    return finder([&row, &key, use = program_.buffers[row.source].use](Machine& machine) {
      return RowRef{list_of(*machine.workspace, use, row.source).row_at(key(machine).as<std::int64_t>())};
    });
  }
  if (row.of == Of::shadow) {
    return finder([&row, &key](Machine& machine) {
      return RowRef{
          machine.workspace->buffer<detail::RowsById>(row.source).row_for(key(machine).as<std::uint32_t>())};
    });
  }
  const TableInfo& table = catalog_.tables[row.source];
  if (table.residency == Residency::disk) {
    return [id, &row, &key, hints = Hints(*this, id, {})](Machine& machine) mutable {
      machine.rows[id] =
          machine.cursors[id]
              .emplace(machine.world->saved(row.source), key(machine).as<std::int64_t>(), hints(machine))
              .next();
      return spend(machine, kStepsInADiskRead) == kNext ? check(machine, machine.cursors[id]->status())
                                                        : kFailed;
    };
  }
  if (table.kind == TableKind::persistent) {
    return finder([&row, &key](Machine& machine) {
      return machine.world->saved(row.source).view().find(key(machine).as<std::int64_t>());
    });
  }
  if (node.by == loop::Find::By::handle) {
    return finder([&row, &key](Machine& machine) {
      return find_row(machine.world->table(row.source), row, detail::handle_from(key(machine).bits));
    });
  }
  return finder([&row, &key](Machine& machine) {
    return find_row(machine.world->table(row.source), row, key(machine).as<std::uint32_t>());
  });
}

Step StepCompiler::compile(const loop::Loop& node) {
  const std::vector<loop::RowId> scanned = loop::scanned_rows(catalog_, program_, node);
  return match(
      node.source, [&](const loop::Chunks&) { return scan_chunks(node, scanned); },
      [&](const auto& source) {
        return scanned.empty() ? repeat(source, {compile(node.body), node.drives})
                               : scan_saved(node, scanned[0]);
      });
}

Step StepCompiler::compile(const loop::SkipGroup& node) {
  return [&node](Machine& machine) {
    machine.cursors[node.row]->skip_group(node.columns);
    return kNext;
  };
}

Step StepCompiler::repeat(const loop::AllRows& source, const LoopBody& body) {
  const loop::Row& row = program_.rows[source.row];
  if (row.of == Of::buffer) {
    return [id = source.row, &row, use = program_.buffers[row.source].use, body](Machine& machine) {
      const detail::RowList& buffer = list_of(*machine.workspace, use, row.source);
      Flow flow = kNext;
      for (std::uint32_t rank = 0; flow == kNext && rank < buffer.size(); ++rank) {
        machine.rows[id].block = buffer[rank];
        flow = body(machine, rank);
      }
      return flow;
    };
  }
  if (catalog_.tables[row.source].kind == TableKind::persistent) {
    const Term& row_id = terms_.compile(loop::saved_id(catalog_, program_, source.row));
    // SQLite may pass over every row without giving one.
    const bool hides_rows = !source.hints.empty();
    return [id = source.row, &row, &row_id, body, hides_rows,
            hints = Hints(*this, source.row, source.hints, source.descending)](Machine& machine) mutable {
      machine.cursors[id].emplace(machine.world->saved(row.source), hints(machine));
      const Flow flow = body.walk(machine, id, row_id);
      return flow == kNext && hides_rows ? spend(machine, machine.world->saved(row.source).size()) : flow;
    };
  }
  return [id = source.row, &row, body](Machine& machine) {
    detail::EventLog& log = machine.world->events(row.source);
    const detail::EventRange events = machine.run != nullptr ? log.read(machine.run->reader) : log.pending();
    Flow flow = kNext;
    const detail::Slice share = body.positions(machine, static_cast<std::int64_t>(events.count));
    for (std::uint32_t position = share.begin; flow == kNext && position < share.end; ++position) {
      machine.rows[id] = {const_cast<std::byte*>(events[position]), 0, position};
      flow = body(machine, position);
    }
    return flow;
  };
}

Step StepCompiler::repeat(const loop::Counter& source, const LoopBody& body) {
  return [variable = source.variable, &count = terms_.compile(source.count), body](Machine& machine) {
    const detail::Slice share = body.positions(machine, count(machine).as<std::int32_t>());
    Flow flow = kNext;
    for (std::uint32_t i = share.begin; flow == kNext && i < share.end; ++i) {
      machine.variables[variable] = Slot::of(i);
      flow = body(machine, i);
    }
    return flow;
  };
}

Step StepCompiler::compile(const loop::RefreshGrid& node) {
  return [&node](Machine& machine) {
    const detail::Table& table = machine.world->table(node.table);
    return table.grid(node.grid).refresh() ? kNext : check(machine, table.out_of_memory());
  };
}

Step StepCompiler::compile(const loop::WatchDisabled& node) {
  return [&node](Machine& machine) {
    machine.world->table(node.table).changes().watch_disabled();
    return kNext;
  };
}

// Under an undo log each store marks its own row, once the old marks are kept.
Step StepCompiler::compile(const loop::Touch& node) const {
  Step touch = [&node,
                drivers = std::vector<const detail::Table*>(node.drivers.size())](Machine& machine) mutable {
    const detail::Table& table = machine.world->table(node.table);
    for (std::size_t i = 0; i < drivers.size(); ++i) drivers[i] = &machine.world->table(node.drivers[i]);
    if (node.row) {
      node.marks ? table.changes().mark(machine.rows[*node.row].id) : table.touch(machine.rows[*node.row].id);
    } else {
      node.marks ? table.changes().mark_rows_of(drivers) : table.touch_rows_of(*drivers[0]);
    }
    return kNext;
  };
  if (undoable_ == Undoable::no || !node.marks) return touch;
  return [touch = std::move(touch)](Machine& machine) {
    return machine.world->ephemeral().undo_log().is_open() ? kNext : touch(machine);
  };
}

Step StepCompiler::repeat(const loop::BoxRows& source, const LoopBody& body) {
  std::vector<std::pair<const Term*, const Term*>> sides;
  for (std::size_t axis = 0; axis < source.low.size(); ++axis)
    sides.emplace_back(&terms_.compile(source.low[axis]), &terms_.compile(source.high[axis]));
  return [&source, &row = program_.rows[source.row], sides, body](Machine& machine) {
    detail::Box box{};
    for (std::size_t axis = 0; axis < sides.size(); ++axis) {
      box[2 * axis] = (*sides[axis].first)(machine).as<float>();
      box[2 * axis + 1] = (*sides[axis].second)(machine).as<float>();
    }
    const detail::Table& table = machine.world->table(row.source);
    detail::Grid& grid = table.grid(source.grid);
    detail::Buffer<std::uint32_t>& ids = machine.workspace->buffer<detail::RowList>(source.ids).ids();
    if (!(source.is_frozen || grid.refresh()) || !grid.search(box, source.in_id_order, ids))
      return check(machine, table.out_of_memory());
    return body.visit(machine, source.row, row, ids);
  };
}

Step StepCompiler::repeat(const loop::IndexRows& source, const LoopBody& body) {
  const loop::Row& row = program_.rows[source.row];
  if (catalog_.tables[row.source].kind == TableKind::persistent) return walk_saved_index(source, body);
  return [&source, &row, &key = terms_.compile(source.equal[0]), body](Machine& machine) {
    return body.visit(machine, source.row, row,
                      machine.world->table(row.source).probe(source.index, key(machine).bits));
  };
}

Step StepCompiler::walk_saved_index(const loop::IndexRows& source, const LoopBody& body) {
  std::vector<std::pair<loop::Kind, const Term*>> parts;
  const auto add_part = [&](const loop::Expr& value) {
    parts.emplace_back(value->kind, &terms_.compile(value));
  };
  for (const loop::Expr& value : source.equal) add_part(value);
  if (source.lower) add_part(source.lower->value);
  if (source.upper) add_part(source.upper->value);
  const Term& row_id = terms_.compile(loop::saved_id(catalog_, program_, source.row));
  const TableIndex table = program_.rows[source.row].source;
  const std::size_t opening = catalog_.tables[table].residency == Residency::disk ? kStepsInADiskRead : 1;
  return [&source, &row_id, table, opening, parts, body, hints = Hints(*this, source.row, source.hints),
          keys = std::vector<detail::KeyPart>(parts.size())](Machine& machine) mutable {
    for (std::size_t i = 0; i < parts.size(); ++i)
      keys[i] = key_part(parts[i].first, (*parts[i].second)(machine));
    detail::KeyRange range{
        .index = source.index, .equal = {keys.data(), source.equal.size()}, .descending = source.descending};
    if (source.lower) range.lower = {&keys[source.equal.size()], source.lower->inclusive};
    if (source.upper) range.upper = {&keys.back(), source.upper->inclusive};
    machine.cursors[source.row].emplace(machine.world->saved(table), range, hints(machine));
    return spend(machine, opening) == kNext ? body.walk(machine, source.row, row_id) : kFailed;
  };
}

Step StepCompiler::repeat(const loop::HashedRows& source, const LoopBody& body) {
  return [row = source.row, id = program_.rows[source.row].source, &hash = terms_.compile(source.hash),
          body](Machine& machine) {
    const auto& buffer = machine.workspace->buffer<detail::RowHashTable>(id);
    Flow flow = kNext;
    for (std::uint32_t at = buffer.first(hash(machine).bits); flow == kNext && at != detail::RowList::kEnd;
         at = buffer.next(at)) {
      machine.rows[row].block = buffer.at(at);
      flow = body(machine, at);
    }
    return flow;
  };
}

}  // namespace tidepool::interpret
