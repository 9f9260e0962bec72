// Elements as scalars, loops over them, and the operators of the language that take lists.
#include "src/compiler/lower/values/lists.h"

#include <algorithm>

#include "src/compiler/lower/values/expressions.h"
#include "tidepool/detail/concat.h"

namespace tidepool::lower {
namespace {

Expr plus(const Expr& number, std::int64_t more) {
  return more == 0 ? number : loop::apply(Op::add, {number, loop::int64(more)});
}

Expr bytes_at(const Expr& text, Expr offset, Expr count) {
  return loop::apply(Op::bytes_at, {text, std::move(offset), std::move(count)});
}

Expr scalar_at(const Expr& list, const Expr& start, const detail::Leaf& leaf) {
  const Expr offset = plus(start, leaf.offset);
  const auto bits = [&](std::uint32_t size) {
    return loop::apply(Op::bits_at, Kind::uint64, {list, offset, loop::int64(size)});
  };
  constexpr std::uint32_t kSizeBytes = sizeof(std::uint16_t);
  switch (leaf.type.kind) {
    case TypeKind::float32: return loop::apply(Op::float_at, Kind::float32, {list, offset});
    case TypeKind::float64: return loop::apply(Op::double_at, Kind::float64, {list, offset});
    case TypeKind::guid: return bytes_at(list, offset, loop::int64(leaf.size));
    case TypeKind::inline_string:
      return bytes_at(list, plus(offset, kSizeBytes), loop::convert(bits(kSizeBytes), Kind::int64));
    default: return loop::convert(bits(leaf.size), loop::kind_of(leaf.type));
  }
}

Expr clamped(const Expr& value, const Expr& low, const Expr& high) {
  return loop::apply(Op::lesser, {loop::apply(Op::greater_of, {value, low}), high});
}

}  // namespace

Expr Splice::result(Builder& out) const {
  if (!from) return out.concatenate(original, bytes);
  Expr head = bytes_at(original, loop::int64(0), from);
  if (!loop::is_zero(bytes)) head = out.make_text(loop::MakeText::Function::concatenate, head, bytes);
  return out.make_text(loop::MakeText::Function::concatenate, head,
                       bytes_at(original, loop::apply(Op::add, {from, count}), byte_count(original)));
}

Expr pack(Builder& out, std::span<const Value> values, Expr before, loop::MakeText::Function function) {
  if (values.empty()) return before;
  const std::uint32_t stride = detail::extent_of(out.catalog(), values[0].type).size;
  std::vector<loop::Field> fields;
  std::uint32_t size = 0;
  for (const Value& value : values) {
    const std::size_t first = fields.size();
    out.add_fields(0, value, fields);
    for (loop::Field& field : std::span(fields).subspan(first)) field.cell.offset += size;
    size += stride;
  }
  return out.make_text(function, std::move(before), size, std::move(fields));
}

Expr Lists::length(const Expr& list) const {
  return format_.stride == 1 ? byte_count(list)
                             : loop::apply(Op::divide, {byte_count(list), loop::int64(format_.stride)});
}

Expr Lists::bytes(const Expr& count) const {
  if (loop::is_constant(count)) return loop::int64(static_cast<std::int64_t>(count->number * format_.stride));
  return loop::apply(Op::multiply, {count, loop::int64(format_.stride)});
}

Value Lists::element(const Expr& list, const Expr& position) const {
  const Expr start = out_.bind(bytes(position), "start");
  Value value{element_};
  for (const detail::Leaf& leaf : format_.leaves) value.leaves.push_back(scalar_at(list, start, leaf));
  return value;
}

void Lists::each(const Expr& list, const Visit& visit, bool drives) const {
  const loop::VariableId counter = out_.new_variable("index", Kind::int32);
  const auto turn = [&] {
    const Expr position = loop::convert(out_.read(counter), Kind::int64);
    visit(position, element(list, position));
  };
  out_.repeat(loop::Counter{counter, length(list)}, turn, drives);
}

Expr Lists::find(const Expr& list, const std::function<Expr(const Expr&, const Value&)>& passes) const {
  const Expr found = out_.mutable_variable("found", loop::int64(-1));
  out_.section([&](loop::LabelId end) {
    each(list, [&](const Expr& position, const Value& element) {
      out_.when(passes(position, element), [&] {
        out_.assign(found, position);
        out_.add(loop::Leave{end});
      });
    });
  });
  return out_.bind(found, "position");
}

Expr Lists::gather(const Expr& list, const std::function<Expr(const Expr&, const Value&)>& extend) const {
  const Expr gathered = out_.mutable_variable("gathered", loop::text(""));
  each(list, [&](const Expr& /*position*/, const Value& element) {
    out_.assign(gathered, extend(gathered, element));
  });
  return out_.bind(gathered, "list");
}

Expr Lists::map(const Expr& list, const std::function<Value(const Value&)>& change) const {
  return gather(list, [&](const Expr& so_far, const Value& element) {
    return pack(out_, std::array{change(element)}, so_far, loop::MakeText::Function::grow);
  });
}

bool Lists::compares_as_bytes() const {
  return format_.is_dense &&
         std::ranges::none_of(format_.leaves, [](const detail::Leaf& leaf) { return leaf.type.is_float(); });
}

Expr Lists::key(const Expr& list) const {
  if (compares_as_bytes() || loop::is_constant(list)) return list;
  return gather(out_.bind(list, "list"), [&](const Expr& so_far, const Value& element) {
    std::vector<loop::Field> fields;
    for (const Expr& part : out_.key_of(element)) {
      loop::Cell cell = cell_of(0, format_.leaves[fields.size()]);
      if (cell.type.is_float()) cell.type = loop::type_of(part->kind);
      fields.push_back({std::move(cell), part});
    }
    return out_.make_text(loop::MakeText::Function::grow, so_far, format_.stride, std::move(fields));
  });
}

Expr Expressions::list_position(const sql::Expr& expr, const Value& list) {
  const Expr position = out_.bind(lower(expr.operands[1]).bare(), "index");
  const Expr length = out_.bind(Lists(out_, list.type).length(list.bare()), "length");
  std::string name = "a list";
  std::vector<Expr> values = {position};
  const std::optional<planner::Reference> read = planner::reference_of(expr.operands[0]);
  if (read &&
      (read->kind == planner::Reference::Kind::column || read->kind == planner::Reference::Kind::singleton)) {
    const Subject cell(read->is_of_alias() ? table_of(read->owner) : out_.catalog().tables[read->owner],
                       read->column, expr.operands.size() > 2 ? lower(expr.operands[2]).bare() : nullptr);
    name = cell.text;
    values.insert(values.end(), cell.values.begin(), cell.values.end());
  }
  values.push_back(length);
  const Expr is_outside =
      compare(Op::greater_equal, loop::convert(position, Kind::uint64), loop::convert(length, Kind::uint64));
  out_.fail_with(loop::both(list.present(), is_outside), Code::out_of_range,
                 detail::concat("the index {} is outside ", name, ", whose length is {}; test it first"),
                 std::move(values));
  return position;
}

Value Expressions::fixed(const sql::Expr& expr) {
  Value value = exactly(expr);
  for (Expr& leaf : value.leaves) leaf = out_.bind(leaf, expr.type.is_list() ? "list" : "value");
  return value;
}

Value Expressions::list_element(const sql::Expr& expr) {
  const Value list = fixed(expr.operands[0]);
  return Lists(out_, list.type)
      .element(list.bare(), list_position(expr, list))
      .as(expr.type.nullable, list.present());
}

Splice Expressions::splice_of(const sql::Expr& expr) {
  compute_derived(expr);
  return splice_of(expr, fixed(expr.operands[0]));
}

Splice Expressions::splice_of(const sql::Expr& expr, const Value& list) {
  const auto operation = std::get<sql::Operation>(expr.node);
  Splice change{list.bare(), nullptr, loop::int64(0), loop::text("")};
  if (operation == sql::Operation::concatenate) {
    change.bytes = lower(expr.operands[1]).bare();
    return change;
  }
  const Lists lists(out_, list.type);
  if (operation == sql::Operation::append) {
    change.bytes = pack(out_, std::array{exactly(expr.operands[1])});
    return change;
  }
  change.count = lists.bytes(loop::int64(1));
  if (operation == sql::Operation::remove_at) {
    change.from = out_.bind(lists.bytes(list_position(expr, list)), "from");
    return change;
  }
  const Value unwanted = fixed(expr.operands[1]);
  const Expr position = lists.find(list.bare(), [&](const Expr& /*position*/, const Value& element) {
    return is_same(element, unwanted);
  });
  const Expr is_there = compare(Op::greater_equal, position, loop::int64(0));
  change.from = out_.bind(loop::select(is_there, lists.bytes(position), byte_count(list.bare())), "from");
  change.count = out_.bind(loop::select(is_there, change.count, loop::int64(0)), "count");
  return change;
}

Value Expressions::list_operation(sql::Operation operation, const sql::Expr& expr) {
  if (operation == sql::Operation::member_of) {
    const std::optional<Value> found = search_set_ ? search_set_(expr) : std::nullopt;
    return found ? *found : membership(expr);
  }
  const Value list = fixed(expr.operands[0]);
  const auto result = [&](Expr bytes) {
    return Value::scalar(expr.type.without_null(), std::move(bytes)).as(expr.type.nullable, list.present());
  };
  if (operation != sql::Operation::slice) return result(splice_of(expr, list).result(out_));
  // The part of the range that is within the list. Halves keep a huge start and count from overflowing.
  const Lists lists(out_, list.type);
  const Expr length = out_.bind(lists.length(list.bare()), "length");
  const auto operand = [&](std::size_t i, std::int64_t least) {
    return out_.bind(clamped(lower(expr.operands[i]).bare(), loop::int64(least), loop::int64(INT64_MAX / 2)),
                     "bound");
  };
  const Expr start = operand(1, INT64_MIN / 2);
  const Expr end = clamped(loop::apply(Op::add, {start, operand(2, 0)}), loop::int64(0), length);
  const Expr first = out_.bind(clamped(start, loop::int64(0), length), "first");
  return result(
      bytes_at(list.bare(), lists.bytes(first), lists.bytes(loop::apply(Op::subtract, {end, first}))));
}

// As with `in (...)`, a null element makes a miss unknown.
Value Expressions::membership(const sql::Expr& expr) {
  const Value subject = fixed(expr.operands[0]);
  const Value list = fixed(expr.operands[1]);
  const Lists lists(out_, list.type);
  const Type compared = subject.type.with_null(list.type.element->nullable);
  const auto any = [&](const std::function<Expr(const Value&)>& passes) {
    const auto test = [&](const Expr& /*position*/, const Value& element) { return passes(element); };
    return compare(Op::greater_equal, lists.find(list.bare(), test), loop::int64(0));
  };
  const Expr is_in = any([&](const Value& element) {
    return loop::both(element.present(), equal(subject, convert(element, compared, false)));
  });
  Expr is_known = loop::both(subject.present(), list.present());
  if (compared.nullable) {
    const Expr has_null = any([](const Value& element) { return loop::negation(element.present()); });
    is_known = loop::both(is_known, loop::either(is_in, loop::negation(has_null)));
  }
  return Value::scalar({.kind = TypeKind::boolean}, is_in).as(expr.type.nullable, is_known);
}

Expr Expressions::equal_lists(const Value& left, const Value& right) {
  const Lists lists(out_, left.type);
  const Expr first = out_.bind(left.bare(), "list");
  const Expr second = out_.bind(right.bare(), "list");
  if (lists.compares_as_bytes()) return compare(Op::equal, first, second);
  const Expr is_equal =
      out_.mutable_variable("equal", compare(Op::equal, byte_count(first), byte_count(second)));
  out_.when(is_equal, [&] {
    const Expr difference = lists.find(first, [&](const Expr& position, const Value& element) {
      return loop::negation(is_same(element, lists.element(second, position)));
    });
    out_.assign(is_equal, compare(Op::less, difference, loop::int64(0)));
  });
  return out_.bind(is_equal, "equal");
}

Expr Expressions::convert_to_list(const Value& from, const Type& to, bool checked) {
  const Type& element = *to.element;
  if (from.type.is_list()) {
    if (*from.type.element == element && !checked) return from.bare();
    return Lists(out_, from.type).map(out_.bind(from.bare(), "list"), [&](const Value& value) {
      return convert(value, element, checked);
    });
  }
  const std::vector<Expr> leaves = out_.canonical(from);
  const auto width = std::ssize(out_.leaves(*from.type.element));
  std::vector<Value> elements;
  for (auto first = leaves.begin() + (from.type.nullable ? 1 : 0); first != leaves.end(); first += width)
    elements.push_back(convert({*from.type.element, {first, first + width}}, element, checked));
  return pack(out_, elements);
}

}  // namespace tidepool::lower
