// Finds each row's group, and hands the row to that group's accumulators.
#include "src/compiler/lower/plans/grouping.h"

namespace tidepool::lower {
namespace {

using Span = planner::DenseAggregate::Span;

Expr unsigned_long(std::int64_t value) { return loop::integer(Kind::uint64, value); }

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

using planner::Reference;

Grouping::Grouping(Pipelines& pipelines, const sql::Aggregate& aggregate,
                   std::vector<planner::DenseAggregate::Finder> finders, Needs needs, bool has_few_rows)
    : OperatorLowering(pipelines),
      aggregate_(aggregate),
      finders_(std::move(finders)),
      needs_(std::move(needs)) {
  for (const sql::AggregateCall& call : aggregate.calls) {
    if (!needs_.contains(Reference::variable(call.variable))) continue;
    Accumulator& added = accumulators_.emplace_back(out_, expressions_, call, has_few_rows);
    for (std::size_t earlier = 0; earlier + 1 < accumulators_.size(); ++earlier) {
      if (added.share_count(accumulators_[earlier])) break;
    }
  }
  if (aggregate.keys.empty()) {
    for (Accumulator& accumulator : accumulators_) accumulator.keep_in_variables();
    return;
  }
  places_ = finders_.empty() ? 0 : 1;
  for (const auto& finder : finders_) places_ *= DensePlace::places(finder.value.type, finder.span);
  out_.add(loop::Reset{groups_.emplace(out_, "groups").id(), nullptr, places_});
}

loop::RowId Grouping::find_group(const std::vector<Value>& values, const Body& define_keys,
                                 std::vector<Expr>& key) {
  if (!groups_) return 0;
  DensePlace dense;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Value value = out_.bind(values[i], "key");
    std::vector<Expr> parts = value.type.is_text() && !value.type.nullable
                                  ? out_.words_of(value.bare(), SIZE_MAX)
                                  : std::vector<Expr>();
    for (const Expr& part : parts.empty() ? out_.key_of(value) : parts) key.push_back(out_.bind(part, "key"));
    if (!finders_.empty()) dense.add(out_, value.as(finders_[i].value.type.nullable), finders_[i].span);
  }
  const Expr place = dense.get(out_);
  const auto start_group = [&](loop::RowId row) {
    define_keys();
    planner::Names names;
    for (const sql::Definition& definition : aggregate_.keys) names.variables.insert(definition.variable);
    groups_->carry(expressions_, row, needs_, names);
    if (const Expr& stripe = pipelines_.stripe_number())
      stripe_field_ = groups_->store_new(row, "stripe", {stripe})[0];
    for (Accumulator& accumulator : accumulators_) accumulator.keep_in(*groups_, row);
  };
  for (Accumulator& accumulator : accumulators_) accumulator.set_place(place);
  return groups_->find_or_append(key, start_group, place);
}

void Grouping::add_rows(const planner::Plan& input, const std::map<sql::VariableId, Span>& distinct_spans) {
  Needs input_needs = with({}, aggregate_.keys);
  for (const auto& finder : finders_) plans_.definitions.collect(finder.value, input_needs);
  for (const sql::AggregateCall& call : aggregate_.calls) {
    if (call.argument && needs_.contains(Reference::variable(call.variable)))
      plans_.definitions.collect(*call.argument, input_needs);
  }
  for (Accumulator& accumulator : accumulators_) {
    if (const auto span = distinct_spans.find(accumulator.variable()); span != distinct_spans.end())
      accumulator.count_densely(span->second, places_);
  }
  pipelines_.produce(input, input_needs, [&] {
    std::set<std::size_t> defined;
    const auto define = [&](std::size_t position) {
      const sql::Definition& key = aggregate_.keys[position];
      if (defined.insert(position).second) expressions_.define(key.variable, expressions_.value(key.value));
      return expressions_.read(Reference::variable(key.variable));
    };
    std::vector<Value> values;
    for (const auto& finder : finders_)
      values.push_back(finder.key ? define(*finder.key) : expressions_.value(finder.value));
    for (std::size_t i = 0; finders_.empty() && i < aggregate_.keys.size(); ++i) values.push_back(define(i));
    const Body define_the_rest = [&] {
      for (std::size_t i = 0; i < aggregate_.keys.size(); ++i) define(i);
    };
    std::vector<Expr> key;
    const loop::RowId group = find_group(values, define_the_rest, key);
    for (Accumulator& accumulator : accumulators_) accumulator.add_row(group, key);
  });
}

void Grouping::merge(const PartialGroups& partial) {
  const loop::RowId row = partial.rows->new_row("partial");
  out_.repeat(loop::AllRows{row}, [&] {
    partial.rows->restore(row);
    const auto read = [&](std::size_t key) {
      return expressions_.read(Reference::variable(aggregate_.keys[key].variable));
    };
    std::vector<Value> values;
    for (const auto& finder : finders_) values.push_back(read(*finder.key));
    for (std::size_t i = 0; finders_.empty() && i < aggregate_.keys.size(); ++i) values.push_back(read(i));
    std::vector<Expr> key;
    const loop::RowId group = find_group(
        values, [] {}, key);
    for (std::size_t i = 0; i < accumulators_.size(); ++i)
      accumulators_[i].merge(group, Accumulator::read(*partial.rows, row, partial.states[i]));
  });
}

void Grouping::each_group(const Body& consume) {
  const auto finish = [&](loop::RowId row) {
    for (Accumulator& accumulator : accumulators_)
      expressions_.define(accumulator.variable(), accumulator.result(row));
    consume();
  };
  if (!groups_) return finish(0);
  const loop::RowId row = groups_->new_row("group");
  out_.repeat(loop::AllRows{row}, [&] {
    groups_->restore(row);
    finish(row);
  });
}

PartialGroups Grouping::as_partial() {
  std::vector<Accumulator::Stored> states;
  if (groups_) {
    for (const Accumulator& accumulator : accumulators_) states.push_back(accumulator.stored_fields());
    return {&*groups_, states, stripe_field_};
  }
  out_.add(loop::Reset{groups_.emplace(out_, "totals").id()});
  const loop::RowId row = groups_->append();
  for (const Accumulator& accumulator : accumulators_)
    states.push_back({groups_->store_new(row, "state", accumulator.state())});
  return {&*groups_, states, groups_->store_new(row, "stripe", {loop::zero(Kind::int32)})[0]};
}

}  // namespace tidepool::lower
