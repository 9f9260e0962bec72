// Set operations as loops. Each gathers its rows from several places into one
// buffer, so that the consumer's code appears once.
#include "src/compiler/lower/plans/set_operations.h"

#include "sql/compile_limits.h"
#include "tidepool/detail/concat.h"

namespace tidepool::lower {
namespace {

using planner::Plan;
using planner::Reference;
using planner::SetChain;

// How many times a row is in the result, given how many times each side has it.
Expr copies_after(const SetChain::Input& input, Expr left, Expr right) {
  const auto at_most_one = [&](Expr count) {
    return input.all ? count : loop::apply(Op::lesser, {count, loop::int64(1)});
  };
  if (input.operation == sql::SetOperator::unite) return at_most_one(loop::apply(Op::add, {left, right}));
  if (input.operation == sql::SetOperator::intersect)
    return at_most_one(loop::apply(Op::lesser, {left, right}));
  return loop::apply(Op::greater_of, {loop::apply(Op::subtract, {at_most_one(left), right}), loop::int64(0)});
}

planner::Names names_of(const SetChain& chain) {
  return {.variables = {chain.variables.begin(), chain.variables.end()}};
}

}  // namespace

void SetOperations::define_row(const std::vector<sql::VariableId>& variables,
                               const std::vector<sql::Expr>& values, const Needs& needs) {
  for (std::size_t i = 0; i < variables.size(); ++i) {
    if (needs.contains(Reference::variable(variables[i])))
      expressions_.define(variables[i], expressions_.value(values[i]));
  }
}

void SetOperations::append_inputs(const SetChain& node, const Plan& plan, const Needs& needs,
                                  const Body& consume) {
  Scratch rows(out_, "appended");
  out_.add(loop::Reset{rows.id()});
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    pipelines_.produce(plan.children[i], with({}, node.inputs[i].values), [&] {
      define_row(node.variables, node.inputs[i].values, needs);
      rows.carry(expressions_, rows.append(), needs, names_of(node));
    });
  }
  const loop::RowId row = rows.new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    rows.restore(row);
    consume();
  });
}

// The inputs of `intersect` and `except` become sets. Each distinct value of the others is then tested
// against them.
void SetOperations::combine_bitmaps(const SetChain& node, const Plan& plan, const Body& consume) {
  const Reference column = Reference::variable(node.variables[0]);
  const auto each_value = [&](std::size_t input, const std::function<void(const Expr&)>& body) {
    pipelines_.produce(plan.children[input], with({}, node.inputs[input].values), [&] {
      define_row(node.variables, node.inputs[input].values, {column});
      body(expressions_.read(column).bare());
    });
  };
  std::size_t united = node.inputs.size();
  std::vector<std::pair<Scratch, bool>> tests;
  while (node.inputs[united - 1].operation != sql::SetOperator::unite) {
    const Scratch& set = tests
                             .emplace_back(Scratch(out_, "others"),
                                           node.inputs[--united].operation == sql::SetOperator::intersect)
                             .first;
    out_.add(loop::Reset{set.id()});
    each_value(united, [&](const Expr& value) { set.add_member(value); });
  }
  const Scratch seen(out_, "seen");
  out_.add(loop::Reset{seen.id()});
  const auto each_new = [&](std::size_t input, const Body& body) {
    each_value(input, [&](const Expr& value) {
      Expr passes = loop::boolean(true);
      for (const auto& [set, wanted] : tests)
        passes = loop::both(passes, wanted ? set.has_member(value) : loop::negation(set.has_member(value)));
      out_.when(passes, [&] {
        out_.when(loop::negation(seen.has_member(value)), [&] {
          seen.add_member(value);
          body();
        });
      });
    });
  };
  if (united == 1) return each_new(0, consume);
  Scratch rows(out_, "united");
  out_.add(loop::Reset{rows.id()});
  for (std::size_t input = 0; input < united; ++input)
    each_new(input, [&] { rows.carry(expressions_, rows.append(), {column}, names_of(node)); });
  const loop::RowId row = rows.new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    rows.restore(row);
    consume();
  });
}

// The rows so far are also the queue of those to go on from. Each is consumed as its turn comes, so a `take`
// ends it.
void SetOperations::add_loop(const SetChain& node, const Plan& plan, const Body& consume) {
  Scratch rows(out_, "reached");
  std::vector<std::vector<std::uint32_t>> fields;
  const auto add_rows_of = [&](std::size_t input) {
    pipelines_.produce(plan.children[input], with({}, node.inputs[input].values), [&] {
      std::vector<Value> values;
      std::vector<Expr> key;
      for (const sql::Expr& value : node.inputs[input].values) {
        values.push_back(out_.bind(expressions_.value(value).as(value.type.nullable), "next"));
        if (!node.inputs.back().all) std::ranges::copy(out_.key_of(values.back()), std::back_inserter(key));
      }
      const auto fill = [&](loop::RowId row) {
        for (std::size_t i = 0; i < values.size(); ++i) {
          if (input == 0) fields.push_back(rows.store_new(row, "value", values[i].leaves));
          for (std::size_t leaf = 0; input != 0 && leaf < fields[i].size(); ++leaf)
            rows.set(row, fields[i][leaf], values[i].leaves[leaf]);
        }
      };
      node.inputs.back().all ? fill(rows.append()) : static_cast<void>(rows.find_or_append(key, fill));
    });
  };
  out_.add(loop::Reset{rows.id()});
  add_rows_of(0);
  const Expr most = loop::int64(static_cast<std::int64_t>(sql::kLoopRows.most));
  out_.section([&](loop::LabelId done) {
    const loop::VariableId turn = out_.new_variable("turn", Kind::int32);
    out_.repeat(loop::Counter{turn, most}, [&] {
      const loop::RowId row = rows.find_position(loop::convert(out_.read(turn), Kind::int64));
      out_.when(loop::negation(loop::leaf(Op::found, Kind::boolean, row)),
                [&] { out_.add(loop::Leave{done}); });
      for (std::size_t i = 0; i < fields.size(); ++i)
        expressions_.define(
            node.variables[i],
            rows.get(row, expressions_.type_of(Reference::variable(node.variables[i])), fields[i]));
      out_.splice(out_.capture(consume));
      for (std::size_t input = 1; input < node.inputs.size(); ++input) add_rows_of(input);
    });
    out_.fail_if(loop::leaf(Op::found, Kind::boolean, rows.find_position(most)), Code::overflow,
                 detail::concat("a recursion is past the limit of ", sql::kLoopRows.most,
                                " rows; end it with a filter"));
  });
}

// One hash table serves the whole chain. It counts each distinct row's copies so far, and in the input at
// hand.
void SetOperations::add(const SetChain& node, const Plan& plan, const Needs& needs, const Body& consume) {
  if (node.loops()) return add_loop(node, plan, consume);
  if (node.only_appends()) return append_inputs(node, plan, needs, consume);
  if (node.uses_bitmaps) return combine_bitmaps(node, plan, consume);
  Needs every_column;
  for (const sql::VariableId variable : node.variables) every_column.insert(Reference::variable(variable));
  Scratch rows(out_, "counted");
  const std::uint32_t copies = rows.add_field("copies", Kind::int64);
  const std::uint32_t incoming = rows.add_field("incoming", Kind::int64);
  out_.add(loop::Reset{rows.id()});
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const SetChain::Input& input = node.inputs[i];
    const bool appends = input.all && input.operation == sql::SetOperator::unite;
    pipelines_.produce(plan.children[i], with({}, input.values), [&] {
      define_row(node.variables, input.values, every_column);
      std::vector<Expr> key;
      for (const sql::VariableId variable : node.variables) {
        for (const Expr& part : out_.key_of(expressions_.read(Reference::variable(variable))))
          key.push_back(part);
      }
      const auto count = [&](loop::RowId row) {
        const std::uint32_t field = appends ? copies : incoming;
        rows.set(row, field, increment(rows.get(row, field)));
      };
      if (input.operation != sql::SetOperator::unite) return rows.each_match(key, count);
      count(rows.find_or_append(key, [&](loop::RowId row) {
        rows.set(row, copies, loop::int64(0));
        rows.set(row, incoming, loop::int64(0));
        rows.carry(expressions_, row, needs, names_of(node));
      }));
    });
    if (appends) continue;
    const loop::RowId row = rows.new_row("entry");
    out_.repeat(loop::AllRows{row}, [&] {
      rows.set(row, copies, copies_after(input, rows.get(row, copies), rows.get(row, incoming)));
      rows.set(row, incoming, loop::int64(0));
    });
  }
  const loop::RowId row = rows.new_row("entry");
  out_.repeat(loop::AllRows{row}, [&] {
    const Expr count = out_.bind(rows.get(row, copies), "copies");
    out_.fail_if(compare(Op::greater, count, loop::int64(INT32_MAX)), Code::overflow,
                 "a set operation gives one row more than 2147483647 times");
    rows.restore(row);
    out_.repeat(loop::Counter{out_.new_variable("copy", Kind::int32), count}, consume);
  });
}

}  // namespace tidepool::lower
