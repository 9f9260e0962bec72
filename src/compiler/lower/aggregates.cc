// Lowers aggregation: into variables when there are no keys, and into a hash table or a dense array when
// there are.
#include "src/compiler/lower/aggregates.h"

#include "src/compiler/lower/accumulator.h"

namespace tidepool::lower {
namespace {

using planner::Reference;
using Span = planner::DenseAggregate::Span;

Expr unsigned_long(std::int64_t value) { return loop::integer(Kind::uint64, value); }

// Whether `plan` gives no more rows than one table in memory can hold.
bool has_few_rows(const Expressions& expressions, const planner::Plan& plan) {
  if (const auto* scan = std::get_if<planner::Scan>(&plan.node))
    return expressions.table_of(scan->alias).residency != Residency::disk;
  const bool adds_no_rows = std::holds_alternative<planner::AlignedJoin>(plan.node) ||
                            std::holds_alternative<planner::BitmapJoin>(plan.node) ||
                            (std::holds_alternative<planner::LoopJoin>(plan.node) &&
                             std::holds_alternative<planner::DirectLookup>(plan.children[1].node));
  return adds_no_rows && has_few_rows(expressions, plan.children[0]);
}

// The keys as the digits of one number. A null comes after its key's span.
class DensePlace {
 public:
  void add(Builder& out, const Value& key, const Span& span) {
    Expr digit = loop::convert(key.bare(), Kind::uint64);
    if (span.first != 0) digit = loop::apply(Op::subtract, {digit, unsigned_long(span.first)});
    digit = out.bind(digit, "digit");
    const Expr count = unsigned_long(span.count);
    fits_ = loop::both(fits_, loop::either(loop::negation(key.present()), compare(Op::less, digit, count)));
    digit = loop::select(key.present(), digit, count);
    is_plain_ = !place_ && !key.type.nullable;
    place_ = !place_
                 ? digit
                 : loop::apply(
                       Op::add,
                       {loop::apply(Op::multiply, {place_, unsigned_long(places(key.type, span))}), digit});
  }

  // Past the array's end for keys that have no place in it.
  Expr get(Builder& out) const {
    return !place_ || is_plain_ ? place_ : out.bind(loop::select(fits_, place_, unsigned_long(-1)), "place");
  }

  static std::uint32_t places(const Type& type, const Span& span) {
    return span.count + (type.nullable ? 1 : 0);
  }

 private:
  Expr place_;
  Expr fits_ = loop::boolean(true);
  bool is_plain_ = false;
};

}  // namespace

void Aggregates::add(const sql::Aggregate& node, const planner::Plan& plan, const Needs& needs,
                     const Body& consume) {
  aggregate(node, {}, plan.children[0], needs, consume);
}

void Aggregates::add(const planner::DenseAggregate& node, const planner::Plan& plan, const Needs& needs,
                     const Body& consume) {
  aggregate(node.aggregate, node.spans, plan.children[0], needs, consume);
}

void Aggregates::add(const planner::RowCount& node, const Body& consume) {
  for (const sql::VariableId variable : node.variables)
    expressions_.define(variable, Value::scalar({.kind = TypeKind::int64}, expressions_.size_of(node.alias)));
  consume();
}

void Aggregates::aggregate(const sql::Aggregate& node, const std::vector<Span>& spans,
                           const planner::Plan& input, const Needs& needs, const Body& consume) {
  Needs input_needs = with({}, node.keys);
  std::vector<Accumulator> accumulators;
  for (const sql::AggregateCall& call : node.calls) {
    if (!needs.contains(Reference::variable(call.variable))) continue;
    if (call.argument) plans_.definitions.collect(*call.argument, input_needs);
    accumulators.emplace_back(out_, expressions_, call, has_few_rows(expressions_, input));
  }
  for (std::size_t i = 1; i < accumulators.size(); ++i) {
    for (std::size_t earlier = 0; earlier < i; ++earlier) {
      if (accumulators[i].share_count(accumulators[earlier])) break;
    }
  }
  const auto finish = [&](loop::RowId row) {
    for (Accumulator& accumulator : accumulators)
      expressions_.define(accumulator.variable(), accumulator.result(row));
    consume();
  };

  if (node.keys.empty()) {
    for (Accumulator& accumulator : accumulators) accumulator.keep_in_variables();
    pipelines_.produce(input, input_needs, [&] {
      for (Accumulator& accumulator : accumulators) accumulator.add_row(0, {});
    });
    return finish(0);
  }

  Scratch groups(out_, "groups");
  std::uint32_t places = spans.empty() ? 0 : 1;
  for (std::size_t i = 0; i < spans.size(); ++i)
    places *= DensePlace::places(expressions_.type_of(Reference::variable(node.keys[i].variable)), spans[i]);
  out_.add(loop::Reset{groups.id(), nullptr, places});
  pipelines_.produce(input, input_needs, [&] {
    std::vector<Expr> key;
    planner::Names names;
    DensePlace place;
    for (std::size_t i = 0; i < node.keys.size(); ++i) {
      const sql::Definition& definition = node.keys[i];
      expressions_.define(definition.variable, expressions_.value(definition.value));
      names.variables.insert(definition.variable);
      const Value value = expressions_.read(Reference::variable(definition.variable));
      for (const Expr& part : out_.key_of(value)) key.push_back(part);
      if (!spans.empty()) place.add(out_, value, spans[i]);
    }
    const auto start_group = [&](loop::RowId row) {
      groups.carry(expressions_, row, needs, names);
      for (Accumulator& accumulator : accumulators) accumulator.keep_in(groups, row);
    };
    const loop::RowId group = groups.find_or_append(key, start_group, place.get(out_));
    for (Accumulator& accumulator : accumulators) accumulator.add_row(group, key);
  });
  const loop::RowId row = groups.new_row("group");
  out_.repeat(loop::AllRows{row}, [&] {
    groups.restore(row);
    finish(row);
  });
}

}  // namespace tidepool::lower
