// Both ends of a frame only move forward, so two positions follow them.
#include "src/compiler/lower/plans/sliding_frame.h"

#include <cmath>

namespace tidepool::lower {

SlidingFrame::SlidingFrame(Builder& out, Expressions& expressions, Scratch& rows, const sql::Window& window,
                           const sql::WindowCall& call)
    : out_(out),
      expressions_(expressions),
      rows_(rows),
      window_(window),
      call_(call),
      stretch_start_(out.mutable_variable("stretch_start", loop::int64(0))),
      last_class_(out.mutable_variable("last_class", loop::int64(0))),
      first_(out.mutable_variable("first", loop::int64(1))),
      middle_(out.mutable_variable("middle", loop::int64(1))),
      end_(out.mutable_variable("end", loop::int64(1))) {
  if (call.function != sql::WindowFunction::aggregate) return;
  back_.emplace(out, expressions, call.call).keep_in_variables();
  whole_.emplace(out, expressions, call.call).keep_in_variables();
}

// It rises along the rows. Nulls are all 0, as are NaNs, and each have a stretch of their own.
Expr SlidingFrame::range_key(const Place& place) {
  const sql::SortKey& key = window_.order.back();
  const Value value = out_.bind(expressions_.value(key.value), "key");
  const bool is_float = loop::is_float(value.bare()->kind);
  const Expr number = loop::convert(value.bare(), is_float ? Kind::float64 : Kind::int64);
  const Expr is_number = is_float ? compare(Op::equal, number, number) : loop::boolean(true);
  const Expr kind = out_.bind(
      loop::select(value.present(), loop::select(is_number, loop::int64(0), loop::int64(1)), loop::int64(2)),
      "class");
  out_.when(loop::either(compare(Op::equal, place.position, place.group_start),
                         compare(Op::not_equal, kind, last_class_)),
            [&] { out_.assign(stretch_start_, place.position); });
  out_.assign(last_class_, kind);
  const Expr rising = key.descending ? loop::apply(is_float ? Op::negate : Op::bit_not, {number}) : number;
  return loop::select(compare(Op::equal, kind, loop::int64(0)), rising, loop::zero(number->kind));
}

void SlidingFrame::store(loop::RowId row, const Place& place) {
  using Unit = sql::WindowFrame::Unit;
  const Unit unit = call_.frame.unit;
  const Expr measure = unit == Unit::rows     ? place.position
                       : unit == Unit::groups ? place.peer_run
                                              : range_key(place);
  measure_ = rows_.store_new(row, "measure", {measure})[0];
  stretch_ = group_ = rows_.store_new(row, "group", {place.group_start})[0];
  if (unit == Unit::range) {
    stretch_ = rows_.store_new(row, "stretch", {stretch_start_})[0];
    // A null is as far from every other as 0 is.
    rows_.store_new(row, "is_number", {compare(Op::equal, last_class_, loop::int64(0))});
  }
  if (whole_) {
    whole_->restart();
    whole_->add_row(0, {});
    fields_ = rows_.store_new(row, "state", whole_->state());
    return;
  }
  const Value value = expressions_.value(*call_.call.argument);
  type_ = value.type;
  fields_ = rows_.store_new(row, "value", value.leaves);
}

loop::RowId SlidingFrame::row_at(const Expr& position) const {
  return rows_.find_position(loop::apply(Op::subtract, {position, loop::int64(1)}));
}

Expr SlidingFrame::is_outside(loop::RowId other, loop::RowId row, bool is_end) const {
  const Op beyond = is_end ? Op::greater : Op::less;
  const auto differs = [&](Op op, std::uint32_t field) {
    return compare(op, rows_.get(other, field), rows_.get(row, field));
  };
  const std::optional<double>& offset = is_end ? call_.frame.end : call_.frame.start;
  if (!offset) return differs(beyond, group_);
  const Expr own = rows_.get(row, measure_);
  Expr distance =
      loop::is_float(own->kind)
          ? loop::real(Kind::float64, *offset)
          : loop::int64(static_cast<std::int64_t>(is_end ? std::floor(*offset) : std::ceil(*offset)));
  if (stretch_ != group_)
    distance = loop::select(rows_.get(row, stretch_ + 1), distance, loop::zero(own->kind));
  Expr is_past = compare(beyond, rows_.get(other, measure_), loop::apply(Op::add, {own, distance}));
  if (stretch_ != group_ && !loop::is_float(own->kind))
    is_past = loop::select(loop::apply(Op::add_overflows, Kind::boolean, {own, distance}),
                           loop::boolean(is_end == (*offset < 0)), is_past);
  return loop::select(differs(Op::equal, stretch_), is_past, differs(beyond, stretch_));
}

void SlidingFrame::advance(const Expr& position, const std::function<Expr(loop::RowId)>& passes,
                           const std::function<void(loop::RowId)>& body) {
  out_.section([&](loop::LabelId done) {
    out_.repeat(loop::Counter{out_.new_variable("turn", Kind::int32), loop::int64(INT32_MAX)}, [&] {
      const loop::RowId other = row_at(position);
      out_.when(loop::negation(loop::both(loop::leaf(Op::found, Kind::boolean, other), passes(other))),
                [&] { out_.add(loop::Leave{done}); });
      body(other);
      out_.assign(position, increment(position));
    });
  });
}

Value SlidingFrame::value(loop::RowId row) {
  advance(
      first_, [&](loop::RowId other) { return is_outside(other, row, false); }, [](loop::RowId /*other*/) {});
  advance(
      end_, [&](loop::RowId other) { return loop::negation(is_outside(other, row, true)); },
      [&](loop::RowId other) {
        if (back_) back_->merge(0, Accumulator::read(rows_, other, {fields_}));
      });
  if (whole_) return aggregate();
  return value_at(call_.function == sql::WindowFunction::first_value
                      ? first_
                      : loop::apply(Op::subtract, {end_, loop::int64(1)}));
}

Value SlidingFrame::aggregate() {
  out_.when(compare(Op::greater_equal, first_, middle_), [&] {
    whole_->restart();
    back_->restart();
    out_.assign(middle_, end_);
    const loop::VariableId step = out_.new_variable("step", Kind::int32);
    out_.repeat(loop::Counter{step, out_.bind(loop::apply(Op::subtract, {end_, first_}), "width")}, [&] {
      const loop::RowId other =
          row_at(loop::apply(Op::subtract, {end_, increment(loop::convert(out_.read(step), Kind::int64))}));
      whole_->merge(0, Accumulator::read(rows_, other, {fields_}));
      for (std::size_t i = 0; i < fields_.size(); ++i) rows_.set(other, fields_[i], whole_->state()[i]);
    });
  });
  whole_->restart();
  out_.when(compare(Op::less, first_, middle_),
            [&] { whole_->merge(0, Accumulator::read(rows_, row_at(first_), {fields_})); });
  whole_->merge(0, back_->state());
  return whole_->result(0);
}

Value SlidingFrame::value_at(const Expr& position) {
  Value result = out_.zero(expressions_.type_of(planner::Reference::variable(call_.call.variable)));
  for (Expr& leaf : result.leaves) leaf = out_.mutable_variable("value", leaf);
  out_.when(compare(Op::less, first_, end_), [&] {
    const Value stored = rows_.get(row_at(position), type_, fields_).as(result.type.nullable);
    for (std::size_t i = 0; i < stored.leaves.size(); ++i) out_.assign(result.leaves[i], stored.leaves[i]);
  });
  return result;
}

}  // namespace tidepool::lower
