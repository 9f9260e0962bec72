// Copies a value of one schema's type into a cell of another's.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "tidepool/catalog.h"
#include "tidepool/detail/layout.h"
#include "tidepool/handle.h"

namespace tidepool::detail {

/// Says what becomes of handles, where entities change their domain or their id.
class HandleMap {
 public:
  /// Whether each handle to `from` is as good a handle to `to`.
  virtual bool keeps(DomainIndex from, DomainIndex to) const = 0;
  /// Nothing if its entity lives, and is not in `to`.
  virtual std::optional<RawHandle> carry(DomainIndex from, RawHandle handle, DomainIndex to) const = 0;

 protected:
  ~HandleMap() = default;
};

/// Struct fields and enum members are matched by name, and elements by position.
class Conversion {
 public:
  /// Without `handles`, they are copied as they are.
  Conversion(const Catalog& from, const Catalog& to, const HandleMap* handles = nullptr)
      : from_(from), to_(to), handles_(handles) {}

  /// Whether a value's bytes mean the same in both.
  bool is_same(const Type& from, const Type& to) const;
  /// Returns false if any part of the value is lost or is not valid. Such a part of `target` stays as it was,
  /// and so does its padding. A `string` or `binary` points into the source. A list is made anew, of zeroed
  /// elements, and without any element that would then hold no member of an enum.
  bool copy(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;
  /// Whether some value of `from` would be lost.
  bool narrows(const Type& from, const Type& to) const;
  /// The enum, if there is one, that would hold no member where copy() leaves a zeroed target as it was.
  const EnumInfo* unfilled_enum(const Type& from, const std::byte* source, const Type& to) const;
  /// What copy() takes to be renamed in the type, as "enum member Weapon.Axe to Hatchet" or "field Vec.a to
  /// x".
  std::set<std::string> renamed_parts(const Type& from, const Type& to) const;
  /// Frees the elements of the lists that copy() has made so far.
  void forget_lists() { lists_.clear(); }

 private:
  /// An old field, and the new one that continues it, if there is one.
  struct FieldMove {
    const StructInfo::Field* from = nullptr;
    const StructInfo::Field* to = nullptr;
    std::uint32_t from_offset = 0;
    std::uint32_t to_offset = 0;
  };

  const std::vector<FieldMove>& field_moves(const Type& from, const Type& to) const;
  bool narrows_number(const Type& from, const Type& to) const;
  bool copy_nullable(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;
  bool copy_struct(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;
  bool copy_handle(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;
  bool copy_array(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;
  bool copy_list(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;
  bool copy_enum(const EnumInfo& from, const std::byte* source, const EnumInfo& to, std::byte* target) const;
  bool copy_scalar(const Type& from, const std::byte* source, const Type& to, std::byte* target) const;

  const Catalog& from_;
  const Catalog& to_;
  const HandleMap* handles_;
  /// By the positions of the two structs.
  mutable std::map<std::pair<std::uint32_t, std::uint32_t>, std::vector<FieldMove>> field_moves_;
  mutable std::vector<std::vector<std::uint64_t>> lists_;
};

}  // namespace tidepool::detail
