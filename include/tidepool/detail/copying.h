// The untyped side of recipes and clones.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "tidepool/detail/traits.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {

struct RecipeData {
  struct Row {
    TableIndex table = 0;
    const std::byte* record = nullptr;
    bool enabled = true;
    /// Holds the record and its text, which never change.
    Shared<void> owner;
  };

  void set_row(Row row);

  std::vector<Row> rows;
  std::vector<RecipeData> children;
};

Result<RawHandle> spawn_recipe(World& world, DomainIndex domain, const RecipeData& recipe,
                               std::span<const NewRow> overrides);

/// Records the same for the next boundary, and gives the root's provisional handle.
Result<RawHandle> record_recipe(World& world, const RecipeData& recipe, std::span<const NewRow> overrides,
                                std::optional<Scene> scene);

template <class... Rows>
inline constexpr std::array<TableIndex, sizeof...(Rows)> kTablesOf = {TraitsOf<Rows>::kIndex...};

}  // namespace tidepool::detail
