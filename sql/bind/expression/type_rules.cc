// The rules of conversion and promotion.
#include "sql/bind/expression/type_rules.h"

namespace tidepool::sql {
namespace {

bool holds_every_integer(const Type& holder, const Type& held) {
  if (holder.is_unsigned() == held.is_unsigned()) return width_of(holder) >= width_of(held);
  return held.is_unsigned() && width_of(holder) > width_of(held);
}

bool is_counted_by_integers(const Type& type) {
  return type.kind == TypeKind::boolean || type.kind == TypeKind::enumeration ||
         type.kind == TypeKind::datetime || type.kind == TypeKind::timespan;
}

}  // namespace

unsigned width_of(const Type& type) {
  return type.is_integer() ? 8U * detail::kind_info(type.kind).size : 64;
}

bool fits(WholeNumber number, const Type& type) {
  if (number.magnitude == 0) return true;
  const std::uint64_t unsigned_max = ~std::uint64_t{0} >> (64 - width_of(type));
  if (type.is_unsigned()) return !number.negative && number.magnitude <= unsigned_max;
  return number.magnitude <= unsigned_max / 2 + (number.negative ? 1 : 0);
}

Type nullable_if(bool may_be_null, const Type& type) {
  return may_be_null && type.kind != TypeKind::handle ? type.with_null() : type;
}

bool is_ordered(const Type& type) { return type.is_scalar() && type.kind != TypeKind::handle; }

bool has_elements_for(const Type& from, const Type& to) {
  return to.is_list() && from.element != nullptr && (to.element->nullable || !from.element->nullable);
}

bool converts_implicitly(const Type& from, const Type& to) {
  if (from.without_null() == to.without_null()) return true;
  if (has_elements_for(from, to)) return converts_implicitly(*from.element, *to.element);
  if (from.is_integer()) return to.is_integer() ? holds_every_integer(to, from) : to.is_number();
  if (from.kind == TypeKind::float32) return to.kind == TypeKind::float64;
  if (from.kind == TypeKind::fixed32) return to.kind == TypeKind::fixed64;
  return from.is_text() && to.is_text();
}

bool converts_explicitly(const Type& from, const Type& to) {
  if (has_elements_for(from, to)) return converts_explicitly(*from.element, *to.element);
  return converts_implicitly(from, to) || (from.is_number() && to.is_number()) ||
         (from.is_integer() && is_counted_by_integers(to)) ||
         (is_counted_by_integers(from) && to.is_integer());
}

std::optional<Type> common_type(const Type& a, const Type& b, Arithmetic arithmetic) {
  if (a.is_text() && b.is_text() && a.without_null() != b.without_null()) return kString;
  if (converts_implicitly(b, a)) return a.without_null();
  if (converts_implicitly(a, b)) return b.without_null();
  if (!a.is_integer() || !b.is_integer()) return std::nullopt;
  if (holds_every_integer(kInt, a) && holds_every_integer(kInt, b)) return kInt;
  if (arithmetic == Arithmetic::checked && holds_every_integer(kLong, a) && holds_every_integer(kLong, b))
    return kLong;
  return std::nullopt;
}

Type promoted(const Type& type, Arithmetic arithmetic) {
  if (!type.is_integer() || type.kind == TypeKind::uint64) return type.without_null();
  if (arithmetic == Arithmetic::checked) return kLong;
  return width_of(type) < 32 ? kInt : type.without_null();
}

}  // namespace tidepool::sql
