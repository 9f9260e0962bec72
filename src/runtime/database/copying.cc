// Entities made from a pattern, all or nothing: spawning a recipe, and cloning.
#include "tidepool/detail/copying.h"

#include <algorithm>

#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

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
    Shape shape = 0;
    for (const RecipeData::Row& row : recipe.rows) shape |= store_.table(row.table).shape();
    for (const NewRow& row : overrides) shape |= row.table->shape();
    if (shape == 0)
      return Status(Code::invalid_argument, "a recipe needs at least one row; add one with with()");

    Result<RawHandle> entity = batch_.create(domain_, shape);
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
    bool linked = false;
    for (const RecipeData::Row& row : recipe.rows) {
      Table& table = store_.table(row.table);
      if (!table.info().hierarchy || !table.contains(parent.id)) continue;
      TIDEPOOL_TRY(
          table.store(child.id, table.info().hierarchy->parent, reinterpret_cast<const std::byte*>(&parent)));
      linked = true;
    }
    if (linked) return {};
    return {Code::invalid_argument,
            "a recipe and its child must both have a row of a table with a `@parent` column"};
  }

  EphemeralStore& store_;
  Domain& domain_;
  Batch batch_;
};

// A handle to another domain may have the same bits as the original's, so go by each column's type.
void remap_self(const Table& table, std::byte* record, RawHandle original, RawHandle copy) {
  for (ColumnIndex column = 0; column < table.info().columns.size(); ++column) {
    const Type* type = &table.info().columns[column].type;
    while (type->kind == TypeKind::array) type = type->element.get();
    if (type->kind != TypeKind::handle || type->target != table.domain().index()) continue;
    const ColumnLayout& place = table.layout().columns[column];
    for (std::uint32_t offset = place.record_offset; offset < place.record_offset + place.size;
         offset += sizeof(RawHandle)) {
      if (load<RawHandle>(record + offset) == original) store(record + offset, copy);
    }
  }
}

}  // namespace

void RecipeData::set_row(TableIndex table, const std::byte* record, std::size_t size, bool enabled) {
  std::erase_if(rows, [&](const Row& row) { return row.table == table; });
  rows.push_back({table, {record, record + size}, enabled});
}

Result<RawHandle> spawn_recipe(World& world, DomainIndex domain, const RecipeData& recipe,
                               std::span<const NewRow> overrides) {
  TIDEPOOL_TRY(world.may_restructure("spawn"));
  return RecipeSpawner(world.ephemeral(), world.domain(domain)).run(recipe, overrides);
}

Result<RawHandle> clone_entity(World& world, DomainIndex index, RawHandle original,
                               std::span<Table* const> tables) {
  TIDEPOOL_TRY(world.may_restructure("clone"));
  Domain& domain = world.domain(index);
  if (!domain.is_alive(original)) {
    return Status(Code::stale_handle,
                  concat("cannot clone entity ", original.id, " of ", domain.info().name, ": it is gone"));
  }
  if (tables.empty()) tables = domain.tables();
  Shape shape = 0;
  for (const Table* table : tables) shape |= table->contains(original.id) ? table->shape() : 0;
  if (shape == 0) {
    return Status(Code::not_found, concat("cannot clone entity ", original.id, " of ", domain.info().name,
                                          ": it has no row to copy"));
  }

  Batch batch(world.ephemeral());
  const Scene entered = world.ephemeral().entered_scene();
  domain.enter(entered != Scene() ? entered : domain.scenes().scene_of(original.id));
  Result<RawHandle> copy = batch.create(domain, shape);
  domain.enter(entered);
  if (!copy) return copy;
  // No system is running, so its scratch is free.
  Buffer<std::byte>& record = world.system_scratch();
  for (Table* table : tables) {
    const RowRef row = table->find_including_disabled(original);
    if (!row) continue;
    if (!record.reserve(table->layout().record.size)) return table->out_of_memory();
    table->read(row, record.data());
    remap_self(*table, record.data(), original, *copy);
    TIDEPOOL_TRY(batch.attach(*copy, {table, record.data(), static_cast<bool>(table->find(original))}));
  }
  batch.commit();
  return copy;
}

}  // namespace tidepool::detail
