// Makes the entities of a recipe: at once and all or nothing, or as effects for the next boundary.
#include "tidepool/detail/copying.h"

#include <algorithm>

namespace tidepool::detail {
namespace {

Shape shape_of(const EphemeralStore& store, const RecipeData& recipe, std::span<const NewRow> overrides) {
  Shape shape = 0;
  for (const RecipeData::Row& row : recipe.rows) shape |= store.table(row.table).shape();
  for (const NewRow& row : overrides) shape |= row.table->shape();
  return shape;
}

// The rows that one entity of a recipe starts with.
struct Pattern {
  const RecipeData& recipe;
  std::span<const NewRow> overrides = {};

  bool is_overridden(const Table& table) const {
    return std::ranges::count(overrides, &table, &NewRow::table) != 0;
  }
  // Whether a child's row of this table gets the entity as its parent.
  bool is_parent_in(const Table& table) const {
    return table.info().hierarchy &&
           (is_overridden(table) ||
            std::ranges::count(recipe.rows, table.index(), &RecipeData::Row::table) != 0);
  }
};

Status check_recipe(const EphemeralStore& store, const Pattern& pattern) {
  if (pattern.recipe.rows.empty() && pattern.overrides.empty())
    return {Code::invalid_argument, "a recipe needs at least one row; add one with with()"};
  const auto is_linked = [&](const RecipeData::Row& row) {
    return pattern.is_parent_in(store.table(row.table));
  };
  for (const RecipeData& child : pattern.recipe.children) {
    TIDEPOOL_TRY(check_recipe(store, {child}));
    if (std::ranges::any_of(child.rows, is_linked)) continue;
    return {Code::invalid_argument,
            "a recipe and its child must both have a row of a table with a `@parent` column"};
  }
  return {};
}

class RecipeSpawner {
 public:
  RecipeSpawner(EphemeralStore& store, Domain& domain) : store_(store), domain_(domain), batch_(store) {}

  Result<RawHandle> run(const RecipeData& recipe, std::span<const NewRow> overrides) {
    Result<RawHandle> root = spawn(recipe, overrides, {});
    if (root) batch_.commit();
    return root;
  }

 private:
  Result<RawHandle> spawn(const RecipeData& recipe, std::span<const NewRow> overrides, RawHandle parent) {
    Result<RawHandle> entity = batch_.create(domain_, shape_of(store_, recipe, overrides));
    if (!entity) return entity;
    TIDEPOOL_TRY(add_rows(*entity, recipe, overrides));
    if (parent) TIDEPOOL_TRY(link(*entity, recipe, parent));
    for (const RecipeData& child : recipe.children) TIDEPOOL_TRY(spawn(child, {}, *entity).status());
    return entity;
  }

  Status add_rows(RawHandle entity, const RecipeData& recipe, std::span<const NewRow> overrides) {
    for (const NewRow& row : overrides) TIDEPOOL_TRY(batch_.attach(entity, row));
    for (const RecipeData::Row& row : recipe.rows) {
      Table& table = store_.table(row.table);
      if (!table.contains(entity.id)) TIDEPOOL_TRY(batch_.attach(entity, {&table, row.record}));
      table.set_enabled(entity.id, row.enabled);
    }
    return {};
  }

  Status link(RawHandle child, const RecipeData& recipe, RawHandle parent) {
    for (const RecipeData::Row& row : recipe.rows) {
      Table& table = store_.table(row.table);
      if (!table.info().hierarchy || !table.contains(parent.id)) continue;
      TIDEPOOL_TRY(
          table.store(child.id, table.info().hierarchy->parent, reinterpret_cast<const std::byte*>(&parent)));
    }
    return {};
  }

  EphemeralStore& store_;
  Domain& domain_;
  Batch batch_;
};

// An entity is recorded as an insert of its first row, and an upsert of each other.
class RecipeRecorder {
 public:
  RecipeRecorder(EphemeralStore& store, std::optional<Scene> scene)
      : store_(store), commands_(store.commands()), scene_(scene) {}

  // The root has no `above` and no `parent`.
  Result<RawHandle> record(const Pattern& pattern, const Pattern* above = nullptr, RawHandle parent = {}) {
    RawHandle entity;
    for (const NewRow& row : pattern.overrides) TIDEPOOL_TRY(add_row(entity, *row.table, row.record, {}));
    for (const RecipeData::Row& row : pattern.recipe.rows) {
      const Table& table = store_.table(row.table);
      const bool is_linked = above != nullptr && above->is_parent_in(table);
      if (!pattern.is_overridden(table))
        TIDEPOOL_TRY(add_row(entity, table, row.record, is_linked ? parent : RawHandle()));
      if (!row.enabled && !commands_.set_enabled(table, entity, false)) return commands_.out_of_memory();
    }
    for (const RecipeData& child : pattern.recipe.children)
      TIDEPOOL_TRY(record({child}, &pattern, entity).status());
    return entity;
  }

 private:
  // The first row gives `entity` its provisional handle.
  Status add_row(RawHandle& entity, const Table& table, const std::byte* values, RawHandle parent) {
    if (!entity && scene_ && !commands_.choose_scene(*scene_)) return commands_.out_of_memory();
    const CommandBuffer::Insertion row =
        entity ? CommandBuffer::Insertion{commands_.upsert(table, entity), entity} : commands_.insert(table);
    if (row.record == nullptr) return commands_.out_of_memory();
    std::copy_n(values, table.layout().record.size, row.record);
    if (parent)
      store(row.record + table.layout().columns[table.info().hierarchy->parent].record_offset, parent);
    entity = row.handle;
    return commands_.keep_text(table, row.record);
  }

  EphemeralStore& store_;
  CommandBuffer& commands_;
  std::optional<Scene> scene_;
};

}  // namespace

void RecipeData::set_row(Row row) {
  std::erase_if(rows, [&](const Row& other) { return other.table == row.table; });
  rows.push_back(std::move(row));
}

Result<RawHandle> spawn_recipe(World& world, DomainIndex domain, const RecipeData& recipe,
                               std::span<const NewRow> overrides) {
  TIDEPOOL_TRY(world.may_restructure("spawn"));
  TIDEPOOL_TRY(check_recipe(world.ephemeral(), {recipe, overrides}));
  return RecipeSpawner(world.ephemeral(), world.domain(domain)).run(recipe, overrides);
}

Result<RawHandle> record_recipe(World& world, const RecipeData& recipe, std::span<const NewRow> overrides,
                                std::optional<Scene> scene) {
  TIDEPOOL_TRY(check_recipe(world.ephemeral(), {recipe, overrides}));
  // A recipe that cannot be recorded whole leaves no effect.
  const std::size_t start = world.commands().position();
  Result<RawHandle> root = RecipeRecorder(world.ephemeral(), scene).record({recipe, overrides});
  if (!root) world.commands().discard_from(start);
  return root;
}

}  // namespace tidepool::detail
