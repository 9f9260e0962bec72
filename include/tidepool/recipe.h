// A reusable description of an entity and its children, for `Database::spawn` and `Commands::spawn`.
#pragma once

#include <utility>

#include "tidepool/detail/copying.h"
#include "tidepool/detail/records.h"

namespace tidepool {

/// A plain value that belongs to no database. Copy one to make a variant.
template <class Domain>
class Recipe {
 public:
  /// Adds the row, or replaces the one that the recipe has in its table.
  template <detail::RowOfDomain<Domain> Row>
  Recipe& with(const Row& row) {
    return set(row, true);
  }
  /// The same, but the entity starts with this row disabled.
  template <detail::RowOfDomain<Domain> Row>
  Recipe& with_disabled(const Row& row) {
    return set(row, false);
  }

  /// Adds an entity whose `@parent` is this one, in each hierarchy where both have a row. There must be one.
  Recipe& with_child(Recipe child) {
    data_.children.push_back(std::move(child.data_));
    return *this;
  }

 private:
  friend class Database;
  template <class>
  friend class Commands;

  template <class Row>
  Recipe& set(const Row& row, bool enabled) {
    struct Kept {
      explicit Kept(const Row& original) : values(original) {}
      Row values;
      detail::Record<Row> record{values};
    };
    const detail::Shared<Kept> kept = detail::share<Kept>(row);
    data_.set_row({detail::TraitsOf<Row>::kIndex, kept->record.data(), enabled, kept});
    return *this;
  }

  detail::RecipeData data_;
};

}  // namespace tidepool
