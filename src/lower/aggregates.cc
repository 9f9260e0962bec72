// Lowers aggregation: into variables when there are no keys, and into a hash table when there are.
#include "src/lower/numbers.h"
#include "src/lower/pipelines.h"

namespace tidepool::lower {
namespace {

using Function = sql::AggregateFunction;
using planner::Reference;

// The running state of one aggregate: a count of the rows seen, then the leaves of its sum or extreme.
class Accumulator {
 public:
  Accumulator(Builder& out, Expressions& expressions, const sql::AggregateCall& call)
      : out_(out),
        expressions_(expressions),
        call_(call),
        name_(expressions.name_of(Reference::variable(call.variable))) {
    initial_ = {loop::int64(0)};
    if (call.function == Function::count_distinct) {
      distinct_.emplace(out, "distinct");
      out.add(loop::Reset{distinct_->id()});
    } else if (call.function != Function::count) {
      for (const Expr& leaf : out.zero(value_type()).leaves) initial_.push_back(leaf);
    }
  }

  void keep_in_variables() {
    for (const Expr& start : initial_) {
      variables_.push_back(out_.mutable_variable(variables_.empty() ? name_ + "_rows" : name_, start));
    }
  }
  void keep_in(Scratch& groups, loop::RowId row) {
    groups_ = &groups;
    fields_ = groups.store_new(row, name_, initial_);
  }

  void add_row(loop::RowId row, const std::vector<Expr>& group_key) {
    row_ = row;
    if (!call_.argument) return count();
    const Value argument = expressions_.value(*call_.argument);
    out_.when(argument.present(), [&] {
      const Value value = argument.without_null();
      if (distinct_) {
        std::vector<Expr> key = group_key;
        for (const Expr& part : out_.key_of(value)) key.push_back(part);
        distinct_->find_or_append(key, [&](loop::RowId /*row*/) { count(); });
        return;
      }
      if (call_.function == Function::sum || call_.function == Function::avg) {
        Numbers numbers(out_, value.type, true, loop::boolean(true));
        set(1, numbers.compute(sql::Operation::add, {get(1), value.bare()}));
      } else if (call_.function != Function::count) {
        keep_extreme(out_.bind(value, "candidate"));
      }
      count();
    });
  }

  void define_result(loop::RowId row) {
    row_ = row;
    Value result = Value::scalar({.kind = TypeKind::int64}, get(0));
    if (initial_.size() > 1) {
      result = stored();
      if (call_.function == Function::avg) {
        result.leaves[0] = loop::apply(Op::divide, {get(1), loop::convert(get(0), Kind::float64)});
      }
      result = result.as(true, compare(Op::greater, get(0), loop::int64(0)));
    }
    expressions_.define(call_.variable, result);
  }

 private:
  Type value_type() const { return call_.argument->type.without_null(); }
  Expr get(std::size_t slot) const {
    return groups_ != nullptr ? groups_->get(row_, fields_[slot]) : variables_[slot];
  }
  void set(std::size_t slot, const Expr& value) {
    groups_ != nullptr ? groups_->set(row_, fields_[slot], value) : out_.assign(variables_[slot], value);
  }
  void count() { set(0, loop::apply(Op::add, {get(0), loop::int64(1)})); }

  Value stored() const {
    Value value{value_type()};
    for (std::size_t slot = 1; slot < initial_.size(); ++slot) value.leaves.push_back(get(slot));
    return value;
  }

  void keep_extreme(const Value& value) {
    const std::vector<Expr> key = out_.key_of(value);
    const Expr wins =
        precedes(key, out_.key_of(stored()), std::vector(key.size(), call_.function == Function::max));
    out_.when(loop::either(compare(Op::equal, get(0), loop::int64(0)), wins), [&] {
      for (std::size_t i = 0; i < value.leaves.size(); ++i) set(i + 1, value.leaves[i]);
    });
  }

  Builder& out_;
  Expressions& expressions_;
  const sql::AggregateCall& call_;
  std::string name_;
  std::vector<Expr> initial_;
  std::optional<Scratch> distinct_;
  std::vector<Expr> variables_;
  Scratch* groups_ = nullptr;
  std::vector<std::uint32_t> fields_;
  loop::RowId row_ = 0;
};

}  // namespace

void Pipelines::add(const sql::Aggregate& node, const planner::Plan& plan, const Needs& needs,
                    const Body& consume) {
  Needs input_needs = with({}, node.keys);
  std::vector<Accumulator> accumulators;
  for (const sql::AggregateCall& call : node.calls) {
    if (!needs.contains(Reference::variable(call.variable))) continue;
    if (call.argument) plans_.definitions.collect(*call.argument, input_needs);
    accumulators.emplace_back(out_, expressions_, call);
  }
  const auto finish = [&](loop::RowId row) {
    for (Accumulator& accumulator : accumulators) accumulator.define_result(row);
    consume();
  };

  if (node.keys.empty()) {
    for (Accumulator& accumulator : accumulators) accumulator.keep_in_variables();
    produce(plan.children[0], input_needs, [&] {
      for (Accumulator& accumulator : accumulators) accumulator.add_row(0, {});
    });
    return finish(0);
  }

  Scratch groups(out_, "groups");
  out_.add(loop::Reset{groups.id()});
  produce(plan.children[0], input_needs, [&] {
    std::vector<Expr> key;
    planner::Names names;
    for (const sql::Definition& definition : node.keys) {
      expressions_.define(definition.variable, expressions_.value(definition.value));
      names.variables.insert(definition.variable);
      for (const Expr& part : out_.key_of(expressions_.read(Reference::variable(definition.variable)))) {
        key.push_back(part);
      }
    }
    const loop::RowId group = groups.find_or_append(key, [&](loop::RowId row) {
      groups.carry(expressions_, row, needs, names);
      for (Accumulator& accumulator : accumulators) accumulator.keep_in(groups, row);
    });
    for (Accumulator& accumulator : accumulators) accumulator.add_row(group, key);
  });
  const loop::RowId row = groups.new_row("group");
  out_.repeat(loop::AllRows{row}, [&] {
    groups.restore(row);
    finish(row);
  });
}

}  // namespace tidepool::lower
