// Binds literals. Each takes the hinted type where its text is a value of that type.

#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/expressions.h"
#include "sql/bind/schema/types.h"
#include "src/base/strings.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::sql {
namespace {

constexpr std::size_t kTextBytesPerTerm = 128;

template <class Value>
Expr make_literal(Value value, const Type& type, Span span) {
  return {Literal{std::move(value)}, type.without_null(), {}, span};
}

std::optional<WholeNumber> parse_whole(std::string_view digits) {
  WholeNumber number{.negative = digits.starts_with('-')};
  digits.remove_prefix(number.negative ? 1 : 0);
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  digits.remove_prefix(is_hex ? 2 : 0);
  const std::optional<std::uint64_t> magnitude = parse_number<std::uint64_t>(digits, is_hex ? 16 : 10);
  if (!magnitude) return std::nullopt;
  number.magnitude = *magnitude;
  return number;
}

// `digits` is decimal, and `type` is a float, a fixed-point type or decimal.
Bound bind_fraction(Environment& environment, std::string_view digits, const Type& type, Span span) {
  if (type.is_scaled()) {
    if (const std::optional<std::int64_t> count = parse_scaled(type.kind, digits))
      return make_literal(*count, type, span);
  } else if (const std::optional<double> value = type.kind == TypeKind::float32
                                                     ? std::optional<double>(parse_number<float>(digits))
                                                     : parse_number<double>(digits)) {
    return make_literal(*value, type, span);
  } else if (type.kind == TypeKind::float32) {
    return bind_fraction(environment, digits, kDouble, span);
  }
  return environment.fail(Problem::invalid_literal, span,
                          concat(quote(digits), " does not fit ", environment.spell(type.without_null())),
                          type.kind == TypeKind::decimal ? "a decimal has four places" : "");
}

Bound bind_text_as(Environment& environment, const std::string& text, const Type& type, Span span) {
  std::string_view form = "write it as \"123e4567-e89b-12d3-a456-426614174000\"";
  if (type.kind == TypeKind::guid) {
    if (const std::optional<GuidBytes> bytes = parse_guid(text))
      return make_literal(std::string(bytes->begin(), bytes->end()), type, span);
  } else {
    // What is added to a datetime is a timespan, so its place accepts both forms.
    const bool is_datetime = type.kind == TypeKind::datetime;
    if (const auto count = is_datetime ? parse_datetime(text) : std::nullopt)
      return make_literal(*count, kDatetime, span);
    if (const auto count = parse_timespan(text)) return make_literal(*count, kTimespan, span);
    form = is_datetime ? "write it as \"2026-03-01T12:30:00Z\"" : "write it as \"01:30:00\" or \"90m\"";
  }
  return environment.fail(Problem::invalid_literal, span,
                          concat(quote(text), " is not a ", environment.spell(type.without_null())),
                          std::string(form));
}

Bound compose_array(Binder& binder, const syntax::Expr& expr, const Type& type) {
  if (!type.is_list() && expr.operands.size() != type.length) {
    return binder.environment.fail(
        Problem::type_mismatch, expr.span,
        concat(binder.environment.spell(type), " needs ", count_of(type.length, "element"), ", but this has ",
               expr.operands.size()));
  }
  const std::size_t bytes =
      expr.operands.size() * detail::extent_of(binder.environment.catalog, *type.element).size;
  if (!binder.environment.check_limit(kValueBytes, bytes, expr.span)) return std::nullopt;
  Expr array{Compose{}, type, {}, expr.span};
  for (const syntax::Expr& operand : expr.operands) {
    if (Bound element = binder.bind_as(operand, *type.element)) array.operands.push_back(*std::move(element));
  }
  return array.operands.size() == expr.operands.size() ? Bound(std::move(array)) : std::nullopt;
}

}  // namespace

Bound bind_node(Binder& binder, const syntax::Number& number, const syntax::Expr& expr, const Hint& hint) {
  Environment& environment = binder.environment;
  if (environment.use_site && !environment.spend(number.digits.size() / kTextBytesPerTerm, expr.span))
    return std::nullopt;
  const bool wants_fraction = hint && (hint->is_scaled() || (hint->is_float() && !environment.is_sql));
  if (number.is_real)
    return bind_fraction(environment, number.digits, wants_fraction ? *hint : kDouble, expr.span);
  if (const std::optional<WholeNumber> whole = parse_whole(number.digits)) {
    if (wants_fraction)
      return bind_fraction(environment, concat(whole->negative ? "-" : "", whole->magnitude), *hint,
                           expr.span);
    for (const Type& type : {hint && hint->is_integer() ? *hint : kInt, kInt, kLong, kUlong}) {
      if (fits(*whole, type)) return make_integer(*whole, type, expr.span);
    }
  }
  return environment.fail(Problem::invalid_literal, expr.span,
                          concat(quote(number.digits), " does not fit any integer type"),
                          "for a float, add `.0`");
}

Bound bind_node(Binder& binder, const syntax::Text& text, const syntax::Expr& expr, const Hint& hint) {
  Environment& environment = binder.environment;
  if (environment.use_site && !environment.spend(text.bytes.size() / kTextBytesPerTerm, expr.span))
    return std::nullopt;
  if (text.is_binary) return make_literal(text.bytes, {.kind = TypeKind::binary}, expr.span);
  if (environment.is_sql && hint && hint->kind == TypeKind::enumeration) {
    for (const EnumInfo::Member& member : environment.catalog.enums[hint->target].members) {
      if (member.name == text.bytes) return make_literal(member.value, *hint, expr.span);
    }
  }
  const bool has_text_form = hint && (hint->kind == TypeKind::datetime || hint->kind == TypeKind::timespan ||
                                      hint->kind == TypeKind::guid);
  return has_text_form ? bind_text_as(environment, text.bytes, *hint, expr.span)
                       : make_literal(text.bytes, kString, expr.span);
}

Bound bind_node(Binder& binder, syntax::Keyword keyword, const syntax::Expr& expr, const Hint& hint) {
  Environment& environment = binder.environment;
  const bool wants_handle = hint && hint->kind == TypeKind::handle;
  switch (keyword) {
    case syntax::Keyword::null:
      if (wants_handle)
        return environment.fail(Problem::type_mismatch, expr.span, "a handle is never null",
                                "an absent handle is `none`");
      return Expr{Literal{}, hint.value_or(kInt).with_null(), {}, expr.span};
    case syntax::Keyword::none:
      if (wants_handle) return make_literal(std::uint64_t{0}, *hint, expr.span);
      if (!hint)
        return environment.fail(Problem::cannot_infer_type, expr.span,
                                "nothing says which domain this `none` is of", "write `none as handle(T)`");
      return environment.fail(Problem::type_mismatch, expr.span,
                              concat("`none` is a handle, but this place needs ", environment.spell(*hint)),
                              "any other absent value is `null`");
    default: return make_literal(keyword == syntax::Keyword::true_value, kBool, expr.span);
  }
}

Bound bind_node(Binder& binder, const syntax::ArrayLiteral&, const syntax::Expr& expr, const Hint& hint) {
  if (hint && hint->element != nullptr) return compose_array(binder, expr, hint->without_null());
  if (expr.operands.empty())
    return binder.environment.fail(Problem::invalid_type, expr.span, "an array needs at least one element",
                                   "for an empty list, say of what, as in `[] as int[]`");
  std::optional<std::vector<Expr>> elements = binder.bind_together(expr.operands, {});
  std::optional<Type> element =
      elements ? find_common_type(binder, *elements, "an array", expr.span) : std::nullopt;
  if (!element) return std::nullopt;
  for (const Expr& value : *elements) element->nullable |= value.type.nullable;
  std::optional<Type> type = make_array_type(binder.environment, *element, elements->size(), expr.span);
  if (!type) return std::nullopt;
  for (Expr& value : *elements) value = cast_exactly(std::move(value), *element);
  return Expr{Compose{}, *std::move(type), *std::move(elements), expr.span};
}

Bound bind_node(Binder& binder, const syntax::StructLiteral& literal, const syntax::Expr& expr, const Hint&) {
  Environment& environment = binder.environment;
  const std::optional<Type> type =
      resolve_type(environment, {.name = literal.type, .span = literal.type.span});
  if (!type) return std::nullopt;
  if (type->kind != TypeKind::structure)
    return environment.fail(Problem::type_mismatch, literal.type.span,
                            concat(quote(literal.type.text), " is not a struct"));
  const std::vector<StructInfo::Field>& fields = environment.catalog.structs[type->target].fields;
  Expr result{Compose{}, *type, std::vector<Expr>(fields.size()), expr.span};
  std::vector<bool> given(fields.size());
  bool failed = false;
  for (std::size_t i = 0; i < literal.fields.size(); ++i) {
    const syntax::Name& name = literal.fields[i];
    const std::optional<std::uint32_t> field = find_field(environment, *type, name);
    if (!field) return std::nullopt;
    if (given[*field])
      return environment.fail(Problem::duplicate_name, name.span,
                              concat(quote(name.text), " is given twice"));
    given[*field] = true;
    Bound value = binder.bind_as(expr.operands[i], fields[*field].type);
    failed |= !value;
    if (value) result.operands[*field] = *std::move(value);
  }
  for (std::size_t field = 0; field < fields.size(); ++field) {
    if (!given[field])
      return environment.fail(Problem::missing_value, expr.span,
                              concat("the field ", quote(fields[field].name), " needs a value"));
  }
  return failed ? std::nullopt : Bound(std::move(result));
}

}  // namespace tidepool::sql
