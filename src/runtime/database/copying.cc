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

// Whether a child's row of this table gets a parent, who has the tables in `parent`.
bool links(const Table& table, Shape parent) {
  return table.info().hierarchy && (table.shape() & parent) != 0;
}

Status check_recipe(const EphemeralStore& store, const RecipeData& recipe, std::span<const NewRow> overrides,
                    Shape parent) {
  const Shape shape = shape_of(store, recipe, overrides);
  if (shape == 0) return {Code::invalid_argument, "a recipe needs at least one row; add one with with()"};
  const auto is_linked = [&](const RecipeData::Row& row) { return links(store.table(row.table), parent); };
  if (parent != 0 && std::ranges::none_of(recipe.rows, is_linked)) {
    return {Code::invalid_argument,
            "a recipe and its child must both have a row of a table with a `@parent` column"};
  }
  for (const RecipeData& child : recipe.children) TIDEPOOL_TRY(check_recipe(store, child, {}, shape));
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
      if (!table.contains(entity.id)) TIDEPOOL_TRY(batch_.attach(entity, {&table, row.record.data()}));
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

  struct Made {
    RawHandle entity;
    Shape shape = 0;
  };

  // Gives `none` when out of memory.
  RawHandle record(const RecipeData& recipe, std::span<const NewRow> overrides, Made parent) {
    Made made;
    for (const NewRow& row : overrides) {
      if (!add_row(made, *row.table, row.record, parent)) return {};
    }
    for (const RecipeData::Row& row : recipe.rows) {
      const Table& table = store_.table(row.table);
      if ((made.shape & table.shape()) == 0 && !add_row(made, table, row.record.data(), parent)) return {};
      if (!row.enabled && !commands_.set_enabled(table, made.entity, false)) return {};
    }
    for (const RecipeData& child : recipe.children) {
      if (!record(child, {}, made)) return {};
    }
    return made.entity;
  }

 private:
  bool add_row(Made& made, const Table& table, const std::byte* values, Made parent) {
    if (!made.entity && scene_ && !commands_.choose_scene(*scene_)) return false;
    const CommandBuffer::Insertion row =
        made.entity ? CommandBuffer::Insertion{commands_.upsert(table, made.entity), made.entity}
                    : commands_.insert(table);
    if (row.record == nullptr) return false;
    std::copy_n(values, table.layout().record.size, row.record);
    if (links(table, parent.shape))
      store(row.record + table.layout().columns[table.info().hierarchy->parent].record_offset, parent.entity);
    made = {row.handle, made.shape | table.shape()};
    return true;
  }

  EphemeralStore& store_;
  CommandBuffer& commands_;
  std::optional<Scene> scene_;
};

}  // namespace

void RecipeData::set_row(TableIndex table, const std::byte* record, std::size_t size, bool enabled) {
  std::erase_if(rows, [&](const Row& row) { return row.table == table; });
  rows.push_back({table, {record, record + size}, enabled});
}

Result<RawHandle> spawn_recipe(World& world, DomainIndex domain, const RecipeData& recipe,
                               std::span<const NewRow> overrides) {
  TIDEPOOL_TRY(world.may_restructure("spawn"));
  TIDEPOOL_TRY(check_recipe(world.ephemeral(), recipe, overrides, 0));
  return RecipeSpawner(world.ephemeral(), world.domain(domain)).run(recipe, overrides);
}

Result<RawHandle> record_recipe(World& world, const RecipeData& recipe, std::span<const NewRow> overrides,
                                std::optional<Scene> scene) {
  TIDEPOOL_TRY(check_recipe(world.ephemeral(), recipe, overrides, 0));
  const RawHandle root = RecipeRecorder(world.ephemeral(), scene).record(recipe, overrides, {});
  return root ? Result<RawHandle>(root) : world.commands().out_of_memory();
}

}  // namespace tidepool::detail
