// The untyped side of recipes and clones.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "tidepool/detail/world.h"

namespace tidepool::detail {

struct RecipeData {
  struct Row {
    TableIndex table = 0;
    std::vector<std::byte> record;
    bool enabled = true;
  };

  void set_row(TableIndex table, const std::byte* record, std::size_t size, bool enabled);

  std::vector<Row> rows;
  std::vector<RecipeData> children;
};

Result<RawHandle> spawn_recipe(World& world, DomainIndex domain, const RecipeData& recipe,
                               std::span<const NewRow> overrides);

/// No `tables` means all of the domain's.
Result<RawHandle> clone_entity(World& world, DomainIndex index, RawHandle original,
                               std::span<Table* const> tables);

}  // namespace tidepool::detail
