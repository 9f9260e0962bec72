// Lowers sorts, top-N heaps, slices and picks.
#include "src/compiler/lower/plans/ordering.h"

#include "planner/logical/faults.h"
#include "src/compiler/lower/plans/outward_search.h"

namespace tidepool::lower {
namespace {

// Keeps the best rows in a heap. Where the first key is a plain number, that of the worst row kept is also
// held in a variable, the bar. Most rows then fail one comparison, which can run on vectors.
class Contest {
 public:
  Contest(Builder& out, Scratch& best, const loop::Sort& order, const std::vector<sql::SortKey>& keys,
          bool can_fault)
      : out_(out), best_(best), order_(order) {
    // A row under the bar would not compute its later keys.
    if (can_fault || keys.empty() || keys[0].value.type.nullable || keys[0].value.type.is_composite()) return;
    const Kind kind = out.zero(keys[0].value.type).bare()->kind;
    if (kind == Kind::boolean || kind == Kind::text) return;
    first_ = &keys[0];
    bar_ = out.mutable_variable("bar", first_->descending ? loop::lowest(kind) : loop::highest(kind));
    out.program().variables[bar_->number].may_lag = true;
  }

  // These two are for a first key that is a float.
  void restart() { out_.assign(bar_, loop::highest(bar_->kind)); }
  // The bar may lag, and so cannot say this.
  Expr worst_score() {
    const loop::RowId worst = find_worst();
    return loop::select(loop::leaf(Op::found, Kind::boolean, worst), best_.get(worst, *score_field_),
                        loop::highest(bar_->kind));
  }

  // A NaN, on either side, clears it.
  Expr clears_the_bar(Expressions& expressions) {
    if (first_ == nullptr) return loop::boolean(true);
    score_ = out_.bind(expressions.value(first_->value).bare(), "score");
    return loop::negation(compare(first_->descending ? Op::less : Op::greater, score_, bar_));
  }

  Expr beats_the_worst(const std::vector<Expr>& key) {
    const loop::RowId worst = find_worst();
    return loop::either(loop::negation(loop::leaf(Op::found, Kind::boolean, worst)), precedes(key, worst));
  }

  void admit(loop::RowId candidate) {
    if (score_ && loop::is_float(score_->kind)) {
      if (!score_field_) score_field_ = best_.add_field("score", score_->kind);
      best_.set(candidate, *score_field_, score_);
    }
    const loop::RowId first = best_.new_row("first");
    const loop::RowId second = best_.new_row("second");
    out_.add(loop::Admit{first, second, precedes(key_in(first), second)});
    if (!score_) return;
    const loop::RowId worst = find_worst();
    out_.when(loop::leaf(Op::found, Kind::boolean, worst),
              [&] { out_.assign(bar_, best_.get(worst, score_field_.value_or(order_.keys[0].field))); });
  }

 private:
  loop::RowId find_worst() {
    const loop::RowId worst = best_.new_row("worst");
    out_.add(loop::Find{worst, loop::Find::By::worst});
    return worst;
  }

  std::vector<Expr> key_in(loop::RowId row) const {
    std::vector<Expr> parts;
    for (const loop::Sort::Key& key : order_.keys) parts.push_back(best_.get(row, key.field));
    return parts;
  }

  Expr precedes(const std::vector<Expr>& key, loop::RowId row) const {
    std::vector<bool> descending;
    for (const loop::Sort::Key& part : order_.keys) descending.push_back(part.descending);
    return lower::precedes(key, key_in(row), descending);
  }

  Builder& out_;
  Scratch& best_;
  const loop::Sort& order_;
  const sql::SortKey* first_ = nullptr;
  Expr bar_;
  Expr score_;
  /// A float's key is not the float itself.
  std::optional<std::uint32_t> score_field_;
};

}  // namespace

using planner::Plan;

Sorts::Window Sorts::window_of(const sql::Slice& slice) {
  Window window{.skip = slice.skip ? expressions_.count(*slice.skip) : loop::int64(0)};
  if (slice.take) window.end = expressions_.count(*slice.take);
  if (slice.take && slice.skip) {
    const Expr room = loop::apply(Op::subtract, {loop::int64(INT64_MAX), window.skip});
    window.end =
        out_.bind(loop::apply(Op::add, {window.skip, loop::apply(Op::lesser, {window.end, room})}), "end");
  }
  return window;
}

void Sorts::add(const sql::Slice& node, const Plan& plan, const Needs& needs, const Body& consume) {
  const Window window = window_of(node);
  const Expr seen = out_.mutable_variable("seen", loop::int64(0));
  out_.when(window.end ? compare(Op::greater, window.end, window.skip) : loop::boolean(true), [&] {
    out_.section([&](loop::LabelId done) {
      pipelines_.produce(plan.children[0], needs, [&] {
        out_.assign(seen, increment(seen));
        out_.when(node.skip ? compare(Op::greater, seen, window.skip) : loop::boolean(true), consume);
        if (window.end) out_.when(compare(Op::equal, seen, window.end), [&] { out_.add(loop::Leave{done}); });
      });
    });
  });
}

void Sorts::add(const planner::SortStep& node, const Plan& plan, const Needs& needs, const Body& consume) {
  if (!node.slice) return sort(plan.children[0], node.order, nullptr, needs, consume);
  const Window window = window_of(*node.slice);
  const Expr seen = out_.mutable_variable("seen", loop::int64(0));
  out_.when(compare(Op::greater, window.end, window.skip), [&] {
    sort(
        plan.children[0], node.order, window.end, needs,
        [&] {
          out_.assign(seen, increment(seen));
          out_.when(node.slice->skip ? compare(Op::greater, seen, window.skip) : loop::boolean(true),
                    consume);
        },
        &plan);
  });
}

// With `keep`, only that many rows are ever held.
void Sorts::sort(const Plan& input, const planner::Ordering& order, const Expr& keep, const Needs& needs,
                 const Body& consume, const Plan* top) {
  std::vector<sql::SortKey> keys = order.keys;
  for (const sql::Expr& tie : order.ties)
    keys.push_back({tie, !order.keys.empty() && order.keys.back().descending});
  Needs input_needs = needs;
  for (const sql::SortKey& key : keys) plans_.definitions.collect(key.value, input_needs);

  Scratch sorted(out_, keep ? "best" : "sorted", keep ? Scratch::Use::best_rows : Scratch::Use::list);
  loop::Sort by{sorted.id()};
  out_.add(loop::Reset{sorted.id(), keep});
  std::optional<Contest> contest;
  planner::FaultFinder faults(plans_.definitions);
  const auto can_fault = [&](const sql::SortKey& key) { return &key != keys.data() && faults.in(key.value); };
  const auto* step = top != nullptr ? &std::get<planner::SortStep>(top->node) : nullptr;
  const bool searches = step != nullptr && step->reach_power;
  if (keep) contest.emplace(out_, sorted, by, keys, !searches && std::ranges::any_of(keys, can_fault));
  const Body add_row = [&] {
    std::vector<Expr> parts;
    std::set<planner::Reference> columns;
    for (const sql::SortKey& key : keys) {
      // A column orders nothing the second time, and one that is its own key needs no second field.
      const std::optional<planner::Reference> column =
          planner::reference_of(plans_.definitions.resolve(key.value));
      if (column && !columns.insert(*column).second) continue;
      const Value value = expressions_.value(key.value);
      for (const Expr& part : out_.key_of(value)) {
        // A search adds rows in two places.
        if (by.keys.size() == parts.size())
          by.keys.push_back({sorted.add_field("key", part->kind), key.descending});
        parts.push_back(part);
      }
      if (column && value.type.is_integer() && !value.type.nullable &&
          expressions_.read(*column).type == value.type && needs.contains(*column) &&
          planner::names_provided_by(input).provide(*column)) {
        sorted.keep_in(*column, value.type, by.keys[parts.size() - 1].field);
      }
    }
    out_.when(contest ? contest->beats_the_worst(parts) : loop::boolean(true), [&] {
      const loop::RowId row = sorted.new_row("entry");
      out_.add(loop::Append{row, keep ? loop::Append::As::candidate : loop::Append::As::plain});
      for (std::size_t i = 0; i < parts.size(); ++i) sorted.set(row, by.keys[i].field, parts[i]);
      sorted.carry(expressions_, row, needs, planner::names_provided_by(input));
      if (contest) contest->admit(row);
    });
  };
  const auto add_rows = [&](const Plan& rows, const Body& otherwise) {
    pipelines_.produce(rows, input_needs, [&] {
      out_.when(contest ? contest->clears_the_bar(expressions_) : loop::boolean(true), add_row, otherwise);
    });
  };
  if (searches) {
    const auto attempt = [&](const Plan& rows) {
      out_.add(loop::Reset{sorted.id(), keep});
      contest->restart();
      add_rows(rows, nullptr);
    };
    OutwardSearch(pipelines_, *top).repeat(attempt, [&] { return contest->worst_score(); });
  } else if (step != nullptr && step->is_presorted) {
    out_.section([&](loop::LabelId done) { add_rows(input, [&] { out_.add(loop::Leave{done}); }); });
  } else {
    add_rows(input, nullptr);
  }
  out_.add(std::move(by));
  const loop::RowId row = sorted.new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    sorted.restore(row);
    consume();
  });
}

// Each row is kept with the sum of the weights so far. The last passes even if the total is infinite.
void Sorts::add(const sql::Pick& node, const Plan& plan, const Needs& needs, const Body& consume) {
  Scratch choices(out_, "choices");
  const std::uint32_t sum = choices.add_field("sum", Kind::float64);
  const Expr total = out_.mutable_variable("total", loop::zero(Kind::float64));
  out_.add(loop::Reset{choices.id()});
  pipelines_.produce(plan.children[0], with(needs, std::vector{node.weight}), [&] {
    const Expr weight = out_.bind(out_.canonical(expressions_.value(node.weight)).back(), "weight");
    out_.when(compare(Op::greater, weight, loop::zero(Kind::float64)), [&] {
      out_.assign(total, loop::apply(Op::add, {total, weight}));
      const loop::RowId row = choices.append();
      choices.set(row, sum, total);
      choices.carry(expressions_, row, needs, planner::names_provided_by(plan.children[0]));
    });
  });
  const Expr random = loop::convert(expressions_.value(node.random).bare(), Kind::float64);
  const Expr share = loop::apply(Op::multiply, {random, loop::real(Kind::float64, 0x1p-32)});
  const Expr mark = out_.bind(loop::apply(Op::multiply, {share, total}), "mark");
  out_.section([&](loop::LabelId done) {
    const loop::RowId row = choices.new_row("choice");
    out_.repeat(loop::AllRows{row}, [&] {
      const Expr reached = choices.get(row, sum);
      out_.when(loop::either(compare(Op::greater, reached, mark), compare(Op::equal, reached, total)), [&] {
        choices.restore(row);
        consume();
        out_.add(loop::Leave{done});
      });
    });
  });
}

void Sorts::add(const planner::GroupSliceStep& node, const Plan& plan, const Needs& needs,
                const Body& consume) {
  planner::Ordering order{.ties = node.order.ties};
  for (const sql::Definition& key : node.keys) order.keys.push_back({key.value});
  order.keys.insert(order.keys.end(), node.order.keys.begin(), node.order.keys.end());
  slice_groups(
      node.keys, node.slice,
      [&](const Body& each) { sort(plan.children[0], order, nullptr, with(needs, node.keys), each); }, [] {},
      consume);
}

void Sorts::add(const planner::IndexGroupSlice& node, const Plan& plan, const Needs& needs,
                const Body& consume) {
  const auto& access = std::get<planner::IndexAccess>(plan.children[0].node);
  slice_groups(
      node.keys, node.slice, [&](const Body& each) { pipelines_.produce(plan.children[0], needs, each); },
      [&] {
        out_.add(loop::SkipGroup{out_.scope().rows.at(access.alias), node.group_columns});
      },
      consume);
}

// `rows` gives each group's rows together.
void Sorts::slice_groups(const std::vector<sql::Definition>& keys, const sql::Slice& slice,
                         const std::function<void(const Body&)>& rows, const Body& on_full,
                         const Body& consume) {
  const Window window = window_of(slice);
  const Expr seen = out_.mutable_variable("seen", loop::int64(0));
  std::vector<sql::Expr> values;
  values.reserve(keys.size());
  for (const sql::Definition& key : keys) values.push_back(key.value);
  RunKey group(out_, expressions_, std::move(values));
  rows([&] {
    out_.when(group.changes(), [&] { out_.assign(seen, loop::int64(0)); });
    out_.assign(seen, increment(seen));
    const Expr before_end = window.end ? compare(Op::less_equal, seen, window.end) : loop::boolean(true);
    out_.when(loop::both(compare(Op::greater, seen, window.skip), before_end), consume);
    if (window.end) out_.when(compare(Op::greater_equal, seen, window.end), on_full);
  });
}

}  // namespace tidepool::lower
