// Copies a value of one schema's type into a cell of another's.
#pragma once

#include <cstddef>
#include <set>

#include "tidepool/catalog.h"

namespace tidepool::detail {

/// The value in `to` of the member that is renamed from this one, or has its name. Empty if there is none. A
/// number that was no member's stays as it is, unless an old member has moved there.
std::optional<std::int64_t> carry_enum(const EnumInfo& from, std::int64_t value, const EnumInfo& to);

/// Struct fields and enum members are matched by name, and array elements by position.
class Conversion {
 public:
  Conversion(const Catalog& from, const Catalog& to) : from_(from), to_(to) {}

  /// Returns false if any part of the value is lost or is not valid. Such a part of `target` stays as it was,
  /// and so does its padding. A `string` or `binary` points into the source.
  bool copy(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;
  /// Whether some value of `from` would be lost.
  bool narrows(const Type& from, const Type& to) const;
  /// The enum, if there is one, that would hold no member where copy() leaves a zeroed target as it was.
  const EnumInfo* unfilled_enum(const Type& from, const std::byte* source, const Type& to) const;
  /// Each enum member in the type that copy() takes to be renamed, as "Weapon.Axe to Hatchet".
  std::set<std::string> renamed_members(const Type& from, const Type& to) const;

 private:
  bool narrows_number(const Type& from, const Type& to) const;
  bool copy_nullable(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;
  bool copy_struct(const StructInfo& from, const std::byte* source, const StructInfo& to,
                   std::byte* target) const;
  bool copy_array(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;
  bool copy_enum(const EnumInfo& from, const std::byte* source, const EnumInfo& to, std::byte* target) const;
  bool copy_scalar(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;

  const Catalog& from_;
  const Catalog& to_;
};

}  // namespace tidepool::detail
