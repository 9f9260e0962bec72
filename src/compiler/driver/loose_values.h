// Moves scalars between records and C++ values whose types are known only at run time, with every check.
#pragma once

#include "src/compiler/ir/loop.h"
#include "src/import/columns.h"
#include "tidepool/prepare.h"

namespace tidepool::detail {

/// A record as its scalars.
struct LooseLayout : PlainCells {
  LooseLayout(std::shared_ptr<const Catalog> owner, const loop::Record& record);

  /// By its exact name, or else by the first that differs only in case.
  std::optional<std::size_t> find(std::string_view name) const;
  /// For a message.
  std::string names() const;

  /// An enum comes as its underlying integer, and all text as a `string`.
  LooseValue read(std::size_t position, const std::byte* record) const;
  /// False, with nothing written, unless the value is an `int` or a `long`, as the scalar is.
  bool write_plainly(std::size_t position, const LooseValue& value, std::byte* record) const;
  /// The bytes of a `string` or `binary` are kept in `storage`. A failure changes nothing.
  Status write(std::size_t position, const LooseValue& value, std::string& storage, std::byte* record) const;

  std::shared_ptr<const Catalog> catalog;
  std::vector<sheets::Part> scalars;
  std::vector<ValueInfo> infos;
  /// What each is stored as.
  std::vector<TypeKind> kinds;
};

/// Gives a value that is not null the kind `to`. The message of a failure starts with the value.
Status convert(LooseValue& value, TypeKind to);

}  // namespace tidepool::detail
