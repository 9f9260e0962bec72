// Counts, sums, extremes and lists, one row at a time.
#include "src/compiler/lower/plans/accumulator.h"

#include "planner/physical/aggregation.h"
#include "src/compiler/lower/values/numbers.h"

namespace tidepool::lower {

using Function = sql::AggregateFunction;

namespace {

Expr high_half(const Expr& number) { return loop::apply(Op::shift_right, {number, loop::int64(32)}); }

}  // namespace

Accumulator::Accumulator(Builder& out, Expressions& expressions, const sql::AggregateCall& call,
                         bool has_few_rows)
    : out_(out),
      expressions_(expressions),
      call_(call),
      name_(expressions.name_of(planner::Reference::variable(call.variable))),
      has_few_rows_(has_few_rows),
      initial_{loop::int64(0)} {
  if (call.function == Function::count_distinct || call.distinct) {
    distinct_.emplace(out, "distinct");
    out.add(loop::Reset{distinct_->id()});
  }
  if (call.function == Function::count || call.function == Function::count_distinct) return;
  for (const Expr& leaf : out.zero(value_type()).leaves) initial_.push_back(leaf);
  if (is_wide_sum()) initial_.push_back(loop::int64(0));
  if (is_integer_extreme())
    initial_[1] = (call.function == Function::min ? loop::highest : loop::lowest)(initial_[1]->kind);
}

Type Accumulator::value_type() const {
  if (planner::adds_integers(call_)) return {.kind = TypeKind::int64};
  const Type argument = call_.argument->type.without_null();
  return call_.function == Function::list ? Type::list_of(argument) : argument;
}

bool Accumulator::is_integer_extreme() const {
  return (call_.function == Function::min || call_.function == Function::max) && initial_.size() == 2 &&
         loop::is_integer(initial_[1]->kind);
}

// Such a sum may pass the end of its type and come back, so it wraps, and a second one of its terms' high
// halves says whether the total fits. That holds for up to 2^32 terms.
bool Accumulator::is_wide_sum() const {
  if (call_.function != Function::sum || initial_[1]->kind != Kind::int64) return false;
  const sql::Expr& term = *call_.argument;
  const bool is_narrow = std::holds_alternative<sql::Cast>(term.node) && term.type.is_integer() &&
                         term.operands[0].type.is_integer() &&
                         detail::kind_info(term.operands[0].type.kind).size <= 4;
  return !is_narrow;
}

// Any other extreme reads its count midway.
bool Accumulator::share_count(const Accumulator& other) {
  const bool only_reports =
      is_integer_extreme() || (call_.function != Function::min && call_.function != Function::max);
  if (other.call_.function != Function::count || !other.sees_every_row() || !sees_every_row() ||
      !only_reports)
    return false;
  counter_ = &other;
  return true;
}

void Accumulator::keep_in_variables() {
  for (const Expr& start : initial_) {
    variables_.push_back(variables_.empty() && counter_ != nullptr
                             ? counter_->variables_[0]
                             : out_.mutable_variable(variables_.empty() ? name_ + "_rows" : name_, start));
  }
}

void Accumulator::keep_in(Scratch& groups, loop::RowId row) {
  groups_ = &groups;
  counts_ = !(call_.function == Function::sum || is_integer_extreme()) || call_.argument->type.nullable ||
            distinct_;
  const bool has_field = counts_ && counter_ == nullptr;
  fields_ = groups.store_new(row, name_, {initial_.begin() + (has_field ? 0 : 1), initial_.end()});
  if (!has_field) fields_.insert(fields_.begin(), counter_ != nullptr ? counter_->fields_[0] : 0);
}

void Accumulator::restart() {
  for (std::size_t slot = 0; slot < initial_.size(); ++slot) set(slot, initial_[slot]);
}

void Accumulator::add_row(loop::RowId row, const std::vector<Expr>& group_key) {
  row_ = row;
  if (!call_.argument) return count();
  const bool widens = planner::adds_integers(call_);
  const Value argument = expressions_.value(widens ? call_.argument->operands[0] : *call_.argument);
  out_.when(argument.present(), [&] {
    const Value value = widens ? Value::scalar(value_type(), loop::convert(argument.bare(), Kind::int64))
                               : argument.without_null();
    distinct_ ? add_if_new(value, group_key) : add_value(value);
  });
}

void Accumulator::count_densely(planner::DenseAggregate::Span span, std::uint32_t places) {
  out_.add(loop::Reset{bits_.emplace(out_, "seen").id()});
  span_ = span;
  places_ = places;
}

void Accumulator::add_if_new(const Value& value, const std::vector<Expr>& group_key) {
  const auto add_member = [&](const Scratch& set, const Expr& member) {
    out_.when(loop::negation(set.has_member(member)), [&] {
      set.add_member(member);
      add_value(value);
    });
  };
  const Body by_hash = [&] {
    std::vector<Expr> key = group_key;
    for (const Expr& part : out_.key_of(value)) key.push_back(part);
    distinct_->find_or_append(key, [&](loop::RowId /*row*/) { add_value(value); });
  };
  if (group_key.empty() && value.type.is_integer())
    return add_member(*distinct_, out_.bind(loop::convert(value.bare(), Kind::int64), "member"));
  if (!bits_ || !loop::is_integer(value.bare()->kind)) return by_hash();
  const auto number = [](std::int64_t constant) { return loop::integer(Kind::uint64, constant); };
  const Expr digit = out_.bind(
      loop::apply(Op::subtract, {loop::convert(value.bare(), Kind::uint64), number(span_.first)}), "digit");
  const Expr bit = loop::apply(Op::add, {loop::apply(Op::multiply, {digit, number(places_)}), place_});
  out_.when(
      loop::both(compare(Op::less, digit, number(span_.count)), compare(Op::less, place_, number(places_))),
      [&] { add_member(*bits_, out_.bind(loop::convert(bit, Kind::int64), "bit")); }, by_hash);
}

std::vector<Expr> Accumulator::read(const Scratch& rows, loop::RowId row, const Stored& stored) {
  std::vector<Expr> state;
  state.reserve(stored.fields.size());
  for (const std::uint32_t field : stored.fields)
    state.push_back(state.empty() && !stored.counts ? loop::int64(1) : rows.get(row, field));
  return state;
}

void Accumulator::merge(loop::RowId row, const std::vector<Expr>& state) {
  row_ = row;
  const auto add = [&](std::size_t slot) { set(slot, loop::apply(Op::add, {get(slot), state[slot]})); };
  if (is_wide_sum()) {
    add(1);
    add(2);
  } else if (call_.function == Function::sum || call_.function == Function::avg) {
    set(1, Numbers(out_, value_type(), true, loop::boolean(true)).accumulate(get(1), state[1]));
  } else if (call_.function != Function::count) {
    out_.when(is_integer_extreme() ? loop::boolean(true) : compare(Op::greater, state[0], loop::int64(0)),
              [&] {
                add_extreme({value_type(), {state.begin() + 1, state.end()}});
              });
  }
  if (counts_ && counter_ == nullptr) add(0);
}

Value Accumulator::result(loop::RowId row) {
  row_ = row;
  if (initial_.size() == 1) return Value::scalar({.kind = TypeKind::int64}, get(0));
  Value value = stored();
  if (call_.function == Function::list) return value;
  if (is_wide_sum()) {
    const Expr carries = loop::apply(Op::subtract, {high_half(get(1)), get(2)});
    Numbers(out_, value.type, true, loop::boolean(true))
        .overflow_if(compare(Op::not_equal, high_half(carries), loop::int64(0)), "a sum");
  }
  if (call_.function == Function::avg) {
    value = Value::scalar({.kind = TypeKind::float64},
                          loop::apply(Op::divide, {loop::convert(get(1), Kind::float64),
                                                   loop::convert(get(0), Kind::float64)}));
  }
  return value.as(true, counts_ ? compare(Op::greater, get(0), loop::int64(0)) : loop::boolean(true));
}

Expr Accumulator::get(std::size_t slot) const {
  return groups_ != nullptr ? groups_->get(row_, fields_[slot]) : variables_[slot];
}

void Accumulator::set(std::size_t slot, const Expr& value) {
  groups_ != nullptr ? groups_->set(row_, fields_[slot], value)
                     : out_.assign(variables_[slot], out_.lasting(value));
}

void Accumulator::count() {
  if (counts_ && counter_ == nullptr) set(0, increment(get(0)));
}

Value Accumulator::stored() const {
  Value value{value_type()};
  for (std::size_t slot = 1; slot < initial_.size() - (is_wide_sum() ? 1 : 0); ++slot)
    value.leaves.push_back(get(slot));
  return value;
}

void Accumulator::add_value(const Value& value) {
  if (is_wide_sum()) {
    const Expr term = out_.bind(value.bare(), "term");
    set(1, loop::apply(Op::add, {get(1), term}));
    set(2, loop::apply(Op::add, {get(2), high_half(term)}));
  } else if (call_.function == Function::sum || call_.function == Function::avg) {
    const Expr& term = value.bare();
    const bool is_narrow = term->op == Op::convert && loop::fits_32_bits(term->operands[0]->kind) &&
                           loop::is_signed(term->operands[0]->kind) == loop::is_signed(term->kind);
    Numbers numbers(out_, value.type, !(has_few_rows_ && is_narrow), loop::boolean(true));
    set(1, numbers.accumulate(get(1), term));
  } else if (call_.function == Function::list) {
    const Value element{*value_type().element, value.leaves};
    set(1, pack(out_, std::array{element}, get(1), loop::MakeText::Function::grow));
  } else if (call_.function == Function::concatenate) {
    set(1, out_.make_text(loop::MakeText::Function::grow, get(1), value.bare()));
  } else if (call_.function == Function::min || call_.function == Function::max) {
    add_extreme(value);
  }
  count();
}

void Accumulator::add_extreme(const Value& value) {
  if (!is_integer_extreme()) return keep_extreme(out_.bind(value, "candidate"));
  const Kind kind = value.bare()->kind;
  const Kind wide = loop::size_of(kind) < 4 ? Kind::int32 : kind;
  set(1, loop::convert(loop::apply(call_.function == Function::min ? Op::lesser : Op::greater_of,
                                   {loop::convert(get(1), wide), loop::convert(value.bare(), wide)}),
                       kind));
}

void Accumulator::keep_extreme(const Value& value) {
  const std::vector<Expr> key = out_.key_of(value);
  const Expr wins =
      precedes(key, out_.key_of(stored()), std::vector(key.size(), call_.function == Function::max));
  out_.when(loop::either(compare(Op::equal, get(0), loop::int64(0)), wins), [&] {
    for (std::size_t i = 0; i < value.leaves.size(); ++i) set(i + 1, value.leaves[i]);
  });
}

}  // namespace tidepool::lower
