// Lowers the functions of text, the text of other values, and the calls of the host, whose results come as
// text.
#include <algorithm>
#include <cstring>

#include "src/compiler/lower/values/expressions.h"
#include "src/compiler/lower/values/lists.h"
#include "tidepool/detail/cells.h"
#include "tidepool/detail/concat.h"

namespace tidepool::lower {
namespace {

using loop::apply;
using sql::Operation;

Expr find_in(const Expr& text, const Expr& part) { return apply(Op::find_bytes, Kind::int64, {text, part}); }

Expr replace_all(Builder& out, const Expr& text, const Expr& pattern, const Expr& replacement) {
  using Function = loop::MakeText::Function;
  const Expr from = out.bind(pattern, "pattern");
  const Expr to = out.bind(replacement, "replacement");
  const Expr rest = out.mutable_variable("rest", text);
  const Expr built = out.mutable_variable("built", loop::text(""));
  const Expr most = out.bind(
      loop::select(compare(Op::equal, byte_count(from), loop::int64(0)), loop::int64(0), byte_count(rest)),
      "most");
  out.section([&](loop::LabelId done) {
    out.repeat(loop::Counter{out.new_variable("turn", Kind::int32), most}, [&] {
      const Expr at = out.bind(find_in(rest, from), "at");
      out.when(compare(Op::less, at, loop::int64(0)), [&] { out.add(loop::Leave{done}); });
      out.assign(built, out.make_text(Function::grow,
                                      out.make_text(Function::grow, built,
                                                    apply(Op::bytes_at, {rest, loop::int64(0), at})),
                                      to));
      out.assign(rest, apply(Op::bytes_at, {rest, apply(Op::add, {at, byte_count(from)}), byte_count(rest)}));
    });
  });
  return out.concatenate(built, rest);
}

// A binary search of members that are sorted by value.
Expr name_among(std::span<const EnumInfo::Member> members, const Expr& value) {
  if (members.size() == 1)
    return loop::select(compare(Op::equal, value, loop::int64(members[0].value)), loop::text(members[0].name),
                        loop::text(""));
  const std::size_t middle = members.size() / 2;
  return loop::select(compare(Op::less, value, loop::int64(members[middle].value)),
                      name_among(members.first(middle), value), name_among(members.subspan(middle), value));
}

}  // namespace

Expr Expressions::text_operation(Operation operation, const sql::Expr& expr,
                                 const std::vector<Expr>& operands) {
  using Function = loop::MakeText::Function;
  switch (operation) {
    case Operation::like:
      return apply(operands.size() == 2 ? Op::like : Op::like_escaped, Kind::boolean, operands);
    case Operation::leading_integer: return apply(Op::leading_integer, Kind::int64, operands);
    case Operation::leading_real: return apply(Op::leading_real, Kind::float64, operands);
    case Operation::concatenate: return out_.concatenate(operands[0], operands[1]);
    case Operation::lower: return out_.make_text(Function::lower, operands[0]);
    case Operation::upper: return out_.make_text(Function::upper, operands[0]);
    case Operation::trim: return apply(Op::trim, operands);
    case Operation::substring: return apply(Op::substring, operands);
    case Operation::replace: return replace_all(out_, operands[0], operands[1], operands[2]);
    case Operation::contains:
      return compare(Op::greater_equal, find_in(operands[0], operands[1]), loop::int64(0));
    case Operation::starts_with:
    case Operation::ends_with: {
      const Expr text = out_.bind(operands[0], "text");
      const Expr part = out_.bind(operands[1], "part");
      const Expr start = operation == Operation::starts_with
                             ? loop::int64(0)
                             : apply(Op::subtract, {byte_count(text), byte_count(part)});
      return compare(Op::equal, apply(Op::bytes_at, {text, start, byte_count(part)}), part);
    }
    case Operation::index_of: {
      const Expr text = out_.bind(operands[0], "text");
      const Expr at = out_.bind(find_in(text, operands[1]), "at");
      const Expr before =
          apply(Op::character_count, Kind::int64, {apply(Op::bytes_at, {text, loop::int64(0), at})});
      return loop::convert(loop::select(compare(Op::less, at, loop::int64(0)), loop::int64(0),
                                        apply(Op::add, {before, loop::int64(1)})),
                           Kind::int32);
    }
    default: {
      const Type& type = expr.operands[0].type;
      if (type.is_list()) return loop::convert(Lists(out_, type).length(operands[0]), Kind::int32);
      const Op measure = type.kind == TypeKind::binary ? Op::byte_count : Op::character_count;
      return loop::convert(apply(measure, Kind::int64, operands), Kind::int32);
    }
  }
}

Expr Expressions::equal_words(const Expr& left, const Expr& right) {
  if (!loop::is_constant(right)) return loop::is_constant(left) ? equal_words(right, left) : nullptr;
  const std::vector<Expr> words = out_.words_of(left, right->text.size());
  if (words.empty() || right->text.size() > UINT16_MAX) return nullptr;
  std::string cell(sizeof(std::uint16_t), '\0');
  detail::store(reinterpret_cast<std::byte*>(cell.data()), static_cast<std::uint16_t>(right->text.size()));
  cell += right->text + std::string(sizeof(std::uint64_t), '\0');
  std::vector<Expr> tests;
  for (const Expr& word : words) {
    std::int64_t bits = 0;
    std::memcpy(&bits, cell.data() + word->cell.offset, loop::size_of(word->kind));
    const Kind kind = loop::size_of(word->kind) < 4 ? Kind::uint32 : word->kind;
    tests.push_back(compare(Op::equal, loop::convert(word, kind), loop::integer(kind, bits)));
  }
  return loop::all_hold(tests);
}

Expr Expressions::text_of(const Value& scalar, bool is_as_sqlite) {
  const Type type = scalar.type.without_null();
  const Expr value = out_.bind(scalar.bare());
  const auto format = [&](TypeKind kind, const Expr& number) {
    const loop::Cell cell{.type = loop::type_of(number->kind)};
    return out_.add_text({.first = loop::text(""),
                          .size = loop::size_of(number->kind),
                          .fields = {{cell, number}},
                          .maker = loop::MakeText::Format{kind, is_as_sqlite}});
  };
  if (type.kind == TypeKind::boolean) return loop::select(value, loop::text("true"), loop::text("false"));
  if (type.is_float()) return format(type.kind, value);
  if (value->kind == Kind::text) {
    // Under a null it is no guid.
    const Expr bytes = type.kind == TypeKind::guid
                           ? loop::select(scalar.present(), value, loop::text(std::string(16, '\0')))
                           : value;
    return out_.add_text(
        {.first = loop::text(""), .second = bytes, .maker = loop::MakeText::Format{type.kind}});
  }
  if (type.kind == TypeKind::handle) {
    const Expr id = format(TypeKind::int64, loop::convert(loop::convert(value, Kind::uint32), Kind::int64));
    return loop::select(compare(Op::equal, value, loop::zero(Kind::uint64)), loop::text("none"), id);
  }
  const Expr count = loop::convert(value, Kind::int64);
  if (type.kind != TypeKind::enumeration) return format(type.kind, count);
  std::vector<EnumInfo::Member> members = out_.catalog().enums[type.target].members;
  std::ranges::stable_sort(members, {}, &EnumInfo::Member::value);
  members.erase(std::unique(members.begin(), members.end(),
                            [](const auto& a, const auto& b) { return a.value == b.value; }),
                members.end());
  const Expr name = out_.mutable_variable("name", name_among(members, out_.bind(count)));
  out_.when(compare(Op::equal, name, loop::text("")),
            [&] { out_.assign(name, format(TypeKind::int64, count)); });
  return out_.bind(name, "name");
}

Value Expressions::call_host(const sql::Expr& expr) {
  const auto literal_at = [&](std::size_t position) -> const auto& {
    return std::get<sql::Literal>(expr.operands[position].node).value;
  };
  loop::MakeText call{.first = loop::text("")};
  call.maker = loop::MakeText::Host{
      static_cast<std::uint32_t>(std::get<std::uint64_t>(literal_at(0))),
      detail::concat("`", std::get<std::string>(literal_at(1)), "`, declared at ",
                     std::get<std::string>(literal_at(2)),
                     ", is an `extern fn` that this program does not define; run this in the game itself")};
  std::vector<loop::Column> columns;
  for (const sql::Expr& argument : std::span(expr.operands).subspan(3)) {
    out_.add_fields(static_cast<std::uint32_t>(columns.size()), exactly(argument), call.fields);
    columns.push_back({"", argument.type});
  }
  const loop::Record record = loop::Record::of(out_.catalog(), std::move(columns));
  std::get<loop::MakeText::Host>(call.maker).signature =
      loop::signature_of(out_.catalog(), std::get<std::string>(literal_at(1)), record, {{"", expr.type}});
  for (loop::Field& field : call.fields)
    field.cell.offset += record.offsets[std::exchange(field.cell.column, 0)];
  call.size = std::max(record.size, 1U);
  const Expr bytes = out_.add_text(std::move(call));
  return expr.type.is_unbounded() ? Value::scalar(expr.type, bytes)
                                  : Lists(out_, Type::list_of(expr.type)).element(bytes, loop::int64(0));
}

}  // namespace tidepool::lower
