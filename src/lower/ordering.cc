// Lowers sorts, top-N heaps, slices and picks.
#include "src/lower/pipelines.h"

namespace tidepool::lower {

using planner::Plan;

Pipelines::Window Pipelines::window_of(const sql::Slice& slice) {
  Window window{.skip = slice.skip ? expressions_.count(*slice.skip) : loop::int64(0)};
  if (slice.take) window.end = expressions_.count(*slice.take);
  if (slice.take && slice.skip) {
    const Expr room = loop::apply(Op::subtract, {loop::int64(INT64_MAX), window.skip});
    window.end =
        out_.bind(loop::apply(Op::add, {window.skip, loop::apply(Op::lesser, {window.end, room})}), "end");
  }
  return window;
}

void Pipelines::add(const sql::Slice& node, const Plan& plan, const Needs& needs, const Body& consume) {
  const Window window = window_of(node);
  const Expr seen = out_.mutable_variable("seen", loop::int64(0));
  out_.when(window.end ? compare(Op::greater, window.end, window.skip) : loop::boolean(true), [&] {
    out_.section([&](loop::LabelId done) {
      produce(plan.children[0], needs, [&] {
        out_.assign(seen, increment(seen));
        out_.when(node.skip ? compare(Op::greater, seen, window.skip) : loop::boolean(true), consume);
        if (window.end) out_.when(compare(Op::equal, seen, window.end), [&] { out_.add(loop::Leave{done}); });
      });
    });
  });
}

void Pipelines::add(const planner::SortStep& node, const Plan& plan, const Needs& needs,
                    const Body& consume) {
  if (!node.slice) return sort(plan.children[0], node.order, nullptr, needs, consume);
  const Window window = window_of(*node.slice);
  const Expr seen = out_.mutable_variable("seen", loop::int64(0));
  out_.when(compare(Op::greater, window.end, window.skip), [&] {
    sort(plan.children[0], node.order, window.end, needs, [&] {
      out_.assign(seen, increment(seen));
      out_.when(node.slice->skip ? compare(Op::greater, seen, window.skip) : loop::boolean(true), consume);
    });
  });
}

// With `keep`, only that many rows are ever held.
void Pipelines::sort(const Plan& input, const planner::Ordering& order, const Expr& keep, const Needs& needs,
                     const Body& consume) {
  std::vector<sql::SortKey> keys = order.keys;
  for (const sql::Expr& tie : order.ties)
    keys.push_back({tie, !order.keys.empty() && order.keys.back().descending});
  Needs input_needs = needs;
  for (const sql::SortKey& key : keys) plans_.definitions.collect(key.value, input_needs);

  Scratch sorted(out_, keep ? "best" : "sorted");
  std::vector<std::uint32_t> fields;
  std::vector<bool> descending;
  const auto key_in = [&](loop::RowId row) {
    std::vector<Expr> parts;
    parts.reserve(fields.size());
    for (const std::uint32_t field : fields) parts.push_back(sorted.get(row, field));
    return parts;
  };
  const auto arrange = [&](loop::Arrange::How how) {
    const loop::RowId first = sorted.new_row("first");
    const loop::RowId second = sorted.new_row("second");
    out_.add(loop::Arrange{how, first, second, precedes(key_in(first), key_in(second), descending)});
  };

  out_.add(loop::Reset{sorted.id(), keep});
  produce(input, input_needs, [&] {
    std::vector<Expr> parts;
    for (const sql::SortKey& key : keys) {
      for (const Expr& part : out_.key_of(expressions_.value(key.value))) {
        parts.push_back(part);
        descending.push_back(key.descending);
        fields.push_back(sorted.add_field("key", part->kind));
      }
    }
    Expr contends = loop::boolean(true);
    if (keep) {
      const loop::RowId worst = sorted.new_row("worst");
      out_.add(loop::Find{worst, loop::Find::By::worst});
      contends = loop::either(loop::negation(loop::leaf(Op::found, Kind::boolean, worst)),
                              precedes(parts, key_in(worst), descending));
    }
    out_.when(contends, [&] {
      const loop::RowId row = sorted.new_row("entry");
      out_.add(loop::Append{row, keep ? loop::Append::As::candidate : loop::Append::As::plain});
      for (std::size_t i = 0; i < parts.size(); ++i) sorted.set(row, fields[i], parts[i]);
      sorted.carry(expressions_, row, needs, planner::names_provided_by(input));
      if (keep) arrange(loop::Arrange::How::admit);
    });
  });
  arrange(loop::Arrange::How::sort);
  const loop::RowId row = sorted.new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    sorted.restore(row);
    consume();
  });
}

// Each row is kept with the sum of the weights so far. The last passes even if the total is infinite.
void Pipelines::add(const sql::Pick& node, const Plan& plan, const Needs& needs, const Body& consume) {
  Scratch choices(out_, "choices");
  const std::uint32_t sum = choices.add_field("sum", Kind::float64);
  const Expr total = out_.mutable_variable("total", loop::zero(Kind::float64));
  out_.add(loop::Reset{choices.id()});
  produce(plan.children[0], with(needs, std::vector{node.weight}), [&] {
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

void Pipelines::add(const planner::GroupSliceStep& node, const Plan& plan, const Needs& needs,
                    const Body& consume) {
  planner::Ordering order{.ties = node.order.ties};
  for (const sql::Definition& key : node.keys) order.keys.push_back({key.value});
  order.keys.insert(order.keys.end(), node.order.keys.begin(), node.order.keys.end());
  slice_groups(
      node.keys, node.slice,
      [&](const Body& each) { sort(plan.children[0], order, nullptr, with(needs, node.keys), each); }, [] {},
      consume);
}

void Pipelines::add(const planner::IndexGroupSlice& node, const Plan& plan, const Needs& needs,
                    const Body& consume) {
  const auto& access = std::get<planner::IndexAccess>(plan.children[0].node);
  slice_groups(
      node.keys, node.slice, [&](const Body& each) { produce(plan.children[0], needs, each); },
      [&] {
        out_.add(loop::SkipGroup{out_.scope().rows.at(access.alias), node.group_columns});
      },
      consume);
}

// `rows` gives each group's rows together.
void Pipelines::slice_groups(const std::vector<sql::Definition>& keys, const sql::Slice& slice,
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
