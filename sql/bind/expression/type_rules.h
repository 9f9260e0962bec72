// Which types meet, and at what type. These rules know nothing of expressions.
#pragma once

#include <cstdint>
#include <optional>

#include "tidepool/type.h"

namespace tidepool::sql {

/// How integers are computed: at their own width in systems, or checked in 64 bits in queries and commands.
enum class Arithmetic : std::uint8_t { wrapping, checked };

inline const Type kBool{.kind = TypeKind::boolean};
inline const Type kInt{.kind = TypeKind::int32};
inline const Type kUint{.kind = TypeKind::uint32};
inline const Type kLong{.kind = TypeKind::int64};
inline const Type kUlong{.kind = TypeKind::uint64};
inline const Type kFloat{.kind = TypeKind::float32};
inline const Type kDouble{.kind = TypeKind::float64};
inline const Type kDatetime{.kind = TypeKind::datetime};
inline const Type kTimespan{.kind = TypeKind::timespan};
inline const Type kString{.kind = TypeKind::string};

/// An integer of any type, as a sign and a size.
struct WholeNumber {
  bool negative = false;
  std::uint64_t magnitude = 0;

  /// Two's complement.
  std::uint64_t bits() const { return negative ? 0 - magnitude : magnitude; }
};

/// Of an integer type.
unsigned width_of(const Type& type);
bool fits(WholeNumber number, const Type& type);

/// The nullable form if `may_be_null`. A handle has none: its absent value is `none`.
Type nullable_if(bool may_be_null, const Type& type);

/// Whether `<` and sorting apply.
bool is_ordered(const Type& type);

/// Whether `to` is a list, and `from` an array or a list that converts to it if its elements do.
bool has_elements_for(const Type& from, const Type& to);
/// Whether `from` becomes `to` with no `as`. Like the rest, it ignores whether they are nullable.
bool converts_implicitly(const Type& from, const Type& to);
bool converts_explicitly(const Type& from, const Type& to);

/// The narrowest type that both convert to implicitly, for comparing or choosing between them.
std::optional<Type> common_type(const Type& a, const Type& b, Arithmetic arithmetic);

/// The type at which a number of this type is computed.
Type promoted(const Type& type, Arithmetic arithmetic);

}  // namespace tidepool::sql
