// Turns the records of an encoded snapshot into those of today's schema, scalar by scalar.
#pragma once

#include <set>

#include "src/runtime/snapshot/snapshot_format.h"

namespace tidepool::detail {

class RecordConversion {
 public:
  /// The offsets of `stored` are in a record with no padding. Fails if a column's type can no longer hold its
  /// values.
  static Result<RecordConversion> plan(const Catalog& catalog, const TableInfo& table,
                                       const std::vector<NamedLeaf>& stored);

  /// The result lasts until the next call.
  Result<std::byte*> apply(const std::byte* stored);
  /// Adds what this record holds and the schema has no place for: a column's name, or the path to a scalar
  /// of a column that is still there.
  void find_losses(const std::byte* stored, std::set<std::string>& paths) const;
  /// Whether the column had no `@on_delete` or `@parent` when the records were stored.
  bool may_hold_dead_handles(std::string_view column) const;

 private:
  struct ScalarCopy {
    NamedLeaf from;
    /// No value for the flag of a column that is no longer nullable, which must then be set.
    std::optional<NamedLeaf> to;
    TypeKind kind = TypeKind::boolean;
    /// For an enum or a flag, the stored flags of the nullable values that it is in.
    std::vector<std::uint32_t> flags = {};
  };

  /// A new enum that has no member to start at, and the flags of the nullable values that it is in.
  struct Unfilled {
    NamedLeaf leaf;
    std::vector<std::uint32_t> flags;
  };

  /// A stored scalar that nothing takes, and the stored flags of the nullable values that it is in.
  struct Unused {
    std::string path;
    std::vector<std::uint32_t> flags;
  };

  void plan_unused(const std::vector<NamedLeaf>& stored);
  Status apply(const ScalarCopy& step, const std::byte* value);
  Status apply_enum(const ScalarCopy& step, const std::byte* value, std::byte* cell) const;
  Status refuse(const NamedLeaf& leaf, std::string_view cause) const;

  std::string table_;
  std::vector<ScalarCopy> steps_;
  std::vector<Unfilled> unfilled_;
  std::vector<Unused> unused_;
  std::vector<std::byte> defaults_;
  std::vector<std::byte> record_;
};

}  // namespace tidepool::detail
