// Lowers window functions. One pass numbers the sorted rows and computes each function's running value. If
// some function looks at other rows, those values are stored, and a second pass takes each from its position.
#include "src/compiler/lower/plans/windows.h"

#include <algorithm>
#include <optional>

#include "src/compiler/lower/plans/accumulator.h"
#include "src/compiler/lower/plans/ordering.h"
#include "src/compiler/lower/plans/sliding_frame.h"

namespace tidepool::lower {
namespace {

using planner::Reference;
using Function = sql::WindowFunction;

std::vector<sql::Expr> values_of(const std::vector<sql::SortKey>& order) {
  std::vector<sql::Expr> values;
  values.reserve(order.size());
  for (const sql::SortKey& key : order) values.push_back(key.value);
  return values;
}

bool numbers_rows(const sql::WindowCall& call) {
  return call.function == Function::row_number || call.function == Function::rank ||
         call.function == Function::dense_rank;
}

bool reads_frame_end(const sql::WindowCall& call) {
  return call.function == Function::aggregate || call.function == Function::last_value;
}

bool slides(const sql::WindowCall& call) {
  return call.frame.slides() && (reads_frame_end(call) || call.function == Function::first_value);
}

bool ends_at_row(const sql::WindowCall& call) {
  return call.frame.end && call.frame.unit == sql::WindowFrame::Unit::rows;
}

// The runs of rows with equal keys: the groups, or the peers within them. Positions count from 1.
struct Runs {
  RunKey key;
  /// Where the current run starts: a variable in the first pass, and a field of each row.
  Expr start;
  std::uint32_t start_field = 0;
  /// The field in which a run's first row holds the run's last position, if some function reads it.
  std::optional<std::uint32_t> end_field;
};

class WindowPasses {
 public:
  WindowPasses(Builder& out, Expressions& expressions, const sql::Window& window,
               const std::vector<const sql::WindowCall*>& calls)
      : out_(out),
        expressions_(expressions),
        rows_(out, "numbered"),
        position_(counter("position")),
        peer_runs_(counter("peer_runs")),
        groups_{RunKey(out, expressions, window.keys), counter("group_start")},
        peers_{RunKey(out, expressions, values_of(window.order)), counter("peer_start")} {
    for (const sql::WindowCall* call : calls) {
      Column& column = columns_.emplace_back(Column{*call});
      if (slides(*call)) {
        column.frame.emplace(out, expressions, rows_, window, *call);
        streams_ = false;
        continue;
      }
      if (call->function == Function::aggregate)
        column.accumulator.emplace(out, expressions, call->call).keep_in_variables();
      if (reads_frame_end(*call) && !ends_at_row(*call)) keep_ends(runs_of(*call));
      if (call->function == Function::ntile) keep_ends(groups_);
      streams_ =
          streams_ && (numbers_rows(*call) || (call->function == Function::aggregate && ends_at_row(*call)));
    }
    if (!streams_) out.add(loop::Reset{rows_.id()});
  }

  /// The first pass, for one row.
  void number_row(const planner::References& needs, const planner::Names& names, const Body& consume) {
    out_.assign(position_, increment(position_));
    const Expr is_first = compare(Op::equal, position_, loop::int64(1));
    const Expr starts_group = out_.bind(loop::either(is_first, groups_.key.changes()), "starts_group");
    out_.when(starts_group, [&] {
      out_.assign(groups_.start, position_);
      out_.assign(peer_runs_, loop::int64(0));
      for (Column& column : columns_) {
        if (column.accumulator) column.accumulator->restart();
      }
    });
    out_.when(loop::either(starts_group, peers_.key.changes()), [&] {
      out_.assign(peers_.start, position_);
      out_.assign(peer_runs_, increment(peer_runs_));
    });
    if (!streams_) return store_row(needs, names);
    for (Column& column : columns_) expressions_.define(column.call.call.variable, running_value(column));
    consume();
  }

  void store_row(const planner::References& needs, const planner::Names& names) {
    const loop::RowId row = rows_.append();
    rows_.carry(expressions_, row, needs, names);
    for (Runs* runs : {&groups_, &peers_}) {
      runs->start_field = rows_.store_new(row, "start", {runs->start})[0];
      if (runs->end_field) rows_.set(row_at(runs->start), *runs->end_field, position_);
    }
    for (Column& column : columns_) {
      if (column.frame) {
        column.frame->store(row, {position_, groups_.start, peer_runs_});
        continue;
      }
      const Value value = running_value(column);
      column.type = value.type;
      column.fields = rows_.store_new(row, "value", value.leaves);
    }
  }

  /// The second pass.
  void each_row(const Body& consume) {
    if (streams_) return;
    out_.assign(position_, loop::int64(0));
    const loop::RowId row = rows_.new_row("entry");
    out_.repeat(loop::AllRows{row}, [&] {
      out_.assign(position_, increment(position_));
      rows_.restore(row);
      for (Column& column : columns_)
        expressions_.define(column.call.call.variable,
                            column.frame ? column.frame->value(row) : final_value(column, row));
      consume();
    });
  }

 private:
  struct Column {
    const sql::WindowCall& call;
    std::optional<Accumulator> accumulator;
    std::optional<SlidingFrame> frame;
    Type type;
    std::vector<std::uint32_t> fields;
  };

  Expr counter(std::string name) { return out_.mutable_variable(std::move(name), loop::int64(0)); }
  Runs& runs_of(const sql::WindowCall& call) { return call.frame.end ? peers_ : groups_; }

  void keep_ends(Runs& runs) {
    if (!runs.end_field) runs.end_field = rows_.add_field("last", Kind::int64);
  }

  loop::RowId row_at(const Expr& position) const {
    return rows_.find_position(loop::apply(Op::subtract, {position, loop::int64(1)}));
  }

  Value running_value(Column& column) {
    const Type count{.kind = TypeKind::int64};
    const auto within_group = [&](const Expr& position) {
      return Value::scalar(count, increment(loop::apply(Op::subtract, {position, groups_.start})));
    };
    switch (column.call.function) {
      case Function::ntile:
      case Function::row_number: return within_group(position_);
      case Function::rank: return within_group(peers_.start);
      case Function::dense_rank: return Value::scalar(count, peer_runs_);
      case Function::aggregate:
        column.accumulator->add_row(0, {groups_.start});
        return column.accumulator->result(0);
      default: return expressions_.value(*column.call.call.argument);
    }
  }

  // The position of the row whose stored value the call takes, or null for the current row.
  Expr position_read(const sql::WindowCall& call, loop::RowId row) {
    if (call.offset)
      return loop::apply(call.function == Function::lag ? Op::subtract : Op::add,
                         {position_, expressions_.value(*call.offset).bare()});
    if (call.function == Function::first_value) return rows_.get(row, groups_.start_field);
    if (!reads_frame_end(call) || ends_at_row(call)) return nullptr;
    const Runs& runs = runs_of(call);
    return rows_.get(row_at(rows_.get(row, runs.start_field)), *runs.end_field);
  }

  // The first tiles take one each of the rows that are left over.
  Value tile_of(const Column& column, loop::RowId row) {
    const auto compute = [&](Op op, const Expr& left, const Expr& right) {
      return out_.bind(loop::apply(op, {left, right}));
    };
    const Expr tiles = out_.bind(expressions_.value(*column.call.offset).bare(), "tiles");
    out_.fail_if(compare(Op::less, tiles, loop::int64(1)), Code::out_of_range,
                 "`ntile` needs at least one tile");
    const Expr start = rows_.get(row, groups_.start_field);
    const Expr size = increment(compute(Op::subtract, rows_.get(row_at(start), *groups_.end_field), start));
    const Expr index = compute(Op::subtract, rows_.get(row, column.fields[0]), loop::int64(1));
    const Expr each = compute(Op::divide, size, tiles);
    const Expr larger = compute(Op::remainder, size, tiles);
    const Expr is_in_larger = compare(Op::less, index, compute(Op::multiply, larger, increment(each)));
    return Value::scalar(column.type, increment(loop::select(
                                          is_in_larger, compute(Op::divide, index, increment(each)),
                                          compute(Op::divide, compute(Op::subtract, index, larger), each))));
  }

  Value final_value(const Column& column, loop::RowId row) {
    const sql::WindowCall& call = column.call;
    if (call.function == Function::ntile) return tile_of(column, row);
    const Expr position = position_read(call, row);
    if (!position) return rows_.get(row, column.type, column.fields);
    const Type type = expressions_.type_of(Reference::variable(call.call.variable));
    Value result = call.fallback ? expressions_.value(*call.fallback).as(type.nullable) : out_.zero(type);
    for (Expr& leaf : result.leaves) leaf = out_.mutable_variable("value", out_.lasting(leaf));
    const loop::RowId other = row_at(position);
    out_.when(loop::leaf(Op::found, Kind::boolean, other), [&] {
      out_.when(
          compare(Op::equal, rows_.get(other, groups_.start_field), rows_.get(row, groups_.start_field)),
          [&] {
            const Value stored = rows_.get(other, column.type, column.fields).as(type.nullable);
            for (std::size_t i = 0; i < stored.leaves.size(); ++i)
              out_.assign(result.leaves[i], stored.leaves[i]);
          });
    });
    return result;
  }

  Builder& out_;
  Expressions& expressions_;
  Scratch rows_;
  /// Whether every function depends only on the rows so far, so that none need be stored.
  bool streams_ = true;
  Expr position_;
  /// The runs of peers in this group so far.
  Expr peer_runs_;
  Runs groups_;
  Runs peers_;
  std::vector<Column> columns_;
};

}  // namespace

void Windows::add(const planner::WindowStep& node, const planner::Plan& plan, const Needs& needs,
                  const Body& consume) {
  const sql::Window& window = node.window;
  const planner::Plan& input = plan.children[0];
  std::vector<const sql::WindowCall*> calls;
  Needs carried = needs;
  Needs input_needs = with(with({}, window.keys), values_of(window.order));
  for (const sql::WindowCall& call : window.calls) {
    if (!needs.contains(Reference::variable(call.call.variable))) continue;
    calls.push_back(&call);
    if (call.call.argument) plans_.definitions.collect(*call.call.argument, input_needs);
    if (call.offset) plans_.definitions.collect(*call.offset, carried);
    if (call.fallback) plans_.definitions.collect(*call.fallback, carried);
  }
  input_needs.insert(carried.begin(), carried.end());

  planner::Ordering order{.ties = node.ties};
  for (const sql::Expr& key : window.keys) order.keys.push_back({key});
  order.keys.insert(order.keys.end(), window.order.begin(), window.order.end());

  WindowPasses passes(out_, expressions_, window, calls);
  const Body number_row = [&] { passes.number_row(carried, planner::names_provided_by(input), consume); };
  order.keys.empty() ? pipelines_.produce(input, input_needs, number_row)
                     : Sorts(pipelines_).sort(input, order, nullptr, input_needs, number_row);
  passes.each_row(consume);
}

}  // namespace tidepool::lower
