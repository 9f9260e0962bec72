// Keeps indexes and depths right through every write to a guarded column.
#include "storage/ephemeral/guards.h"

#include <algorithm>
#include <array>

#include "storage/ephemeral/undo_log.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

using IntegerCell = std::array<std::byte, sizeof(std::uint64_t)>;

IntegerCell integer_cell(std::int64_t value, std::uint32_t size) {
  IntegerCell cell{};
  switch (size) {
    case 1: store(cell.data(), static_cast<std::uint8_t>(value)); break;
    case 2: store(cell.data(), static_cast<std::uint16_t>(value)); break;
    case 4: store(cell.data(), static_cast<std::uint32_t>(value)); break;
    default: store(cell.data(), value);
  }
  return cell;
}

std::uint32_t index_on(const TableInfo& table, ColumnIndex column) {
  const auto found = std::find_if(table.indexes.begin(), table.indexes.end(),
                                  [&](const IndexInfo& index) { return index.columns.front() == column; });
  return static_cast<std::uint32_t>(found - table.indexes.begin());
}

}  // namespace

bool is_guarded(const TableInfo& table, ColumnIndex column) {
  // The catalog gives each hierarchy and `@on_delete` column an index.
  return table.kind == TableKind::ephemeral && index_on(table, column) < table.indexes.size();
}

bool is_coordinate(const TableInfo& table, ColumnIndex column) {
  return std::any_of(table.grids.begin(), table.grids.end(), [&](const GridInfo& grid) {
    return std::any_of(grid.axes.begin(), grid.axes.end(),
                       [&](const GridInfo::Axis& axis) { return axis.column == column; });
  });
}

Guards::Guards(Memory& memory, const Catalog& catalog, const Table& table) : table_(table), subtree_(memory) {
  const TableInfo& info = table.info();
  indexes_.reserve(info.indexes.size());
  for (const IndexInfo& index : info.indexes) indexes_.emplace_back(memory, catalog, table, index);
  grids_.reserve(info.grids.size());
  for (const GridInfo& grid : info.grids) grids_.emplace_back(memory, table, grid);
  if (info.hierarchy) {
    hierarchy_ = &*info.hierarchy;
    children_index_ = index_on(info, hierarchy_->parent);
  }
  for (ColumnIndex column = 0; column < info.columns.size(); ++column) {
    if (!is_guarded(info, column)) continue;
    guarded_.push_back(column);
    const ColumnInfo& about = info.columns[column];
    if (about.type.kind == TypeKind::handle && (about.on_delete != OnDelete::nothing || is_parent(column))) {
      references_.push_back({column, about.type.target, index_on(info, column),
                             about.on_delete == OnDelete::cascade, is_parent(column)});
    }
  }
}

std::size_t Guards::bytes() const {
  std::size_t total = subtree_.bytes();
  for (const KeyIndex& index : indexes_) total += index.bytes();
  for (const Grid& grid : grids_) total += grid.bytes();
  return total;
}

bool Guards::reserve(std::size_t rows) {
  return (hierarchy_ == nullptr || subtree_.reserve(rows)) &&
         std::all_of(indexes_.begin(), indexes_.end(),
                     [&](KeyIndex& index) { return index.reserve_rows(rows); });
}

bool Guards::reserve_for_any_keys(std::size_t rows) {
  return std::all_of(indexes_.begin(), indexes_.end(),
                     [&](KeyIndex& index) { return index.reserve_keys(rows + 1); }) &&
         reserve(rows);
}

void Guards::reset() {
  for (KeyIndex& index : indexes_) index.clear();
  for (Grid& grid : grids_) grid.touch_all();
}

Status Guards::admit(std::uint32_t id, const std::byte* record) {
  for (const ColumnIndex column : guarded_) {
    if (!is_depth(column))
      TIDEPOOL_TRY(admit_value(id, column, record + table_.layout().columns[column].record_offset));
  }
  return {};
}

void Guards::link(RowRef row) {
  if (hierarchy_ != nullptr) {
    const std::uint32_t size = table_.layout().columns[hierarchy_->depth].size;
    std::memcpy(table_.cell(row, hierarchy_->depth), integer_cell(depth_change_, size).data(), size);
  }
  index_row(row);
}

void Guards::index_row(RowRef row) {
  touch(row.id);
  for (KeyIndex& index : indexes_) index.add(index.key_of(table_.cell(row, index.column())), row.id);
}

void Guards::unlink(RowRef row) {
  touch(row.id);
  for (KeyIndex& index : indexes_) index.remove(index.key_of(table_.cell(row, index.column())));
}

void Guards::overwrite(RowRef row, const std::byte* record) {
  const std::vector<ColumnLayout>& columns = table_.layout().columns;
  for (ColumnIndex column = 0; column < columns.size(); ++column) {
    if (columns[column].size != 0 && !is_depth(column))
      apply_value(row, column, record + columns[column].record_offset);
  }
}

Status Guards::store(RowRef row, ColumnIndex column, const std::byte* value) {
  if (is_depth(column)) {
    const TableInfo& info = table_.info();
    return {Code::constraint,
            concat(info.name, ".", info.columns[column].name, " is kept by the engine; set `",
                   info.columns[hierarchy_->parent].name, "` instead")};
  }
  TIDEPOOL_TRY(admit_value(row.id, column, value));
  apply_value(row, column, value);
  return {};
}

Status Guards::admit_value(std::uint32_t id, ColumnIndex column, const std::byte* value) {
  for (KeyIndex& index : indexes_) {
    if (index.column() == column) TIDEPOOL_TRY(index.admit(index.key_of(value)));
  }
  return is_parent(column) ? plan_move(id, load<RawHandle>(value)) : Status();
}

void Guards::apply_value(RowRef row, ColumnIndex column, const std::byte* value) {
  write_indexed(row, column, value);
  if (is_parent(column)) shift_subtree();
}

void Guards::write_indexed(RowRef row, ColumnIndex column, const std::byte* value) {
  if (undo_log_->is_open() && !undo_log_->keep_cell(table_, row.id, column)) [[unlikely]]
    return;
  if (is_coordinate(table_.info(), column)) touch(row.id);
  if (table_.info().removals) table_.changes().mark(row.id);
  std::byte* cell = table_.cell(row, column);
  for (KeyIndex& index : indexes_) {
    if (index.column() != column) continue;
    const std::uint64_t before = index.key_of(cell);
    const std::uint64_t after = index.key_of(value);
    if (before == after) continue;
    index.remove(before);
    index.add(after, row.id);
  }
  std::memmove(cell, value, table_.layout().columns[column].size);
}

void Guards::clear_references(const Reference& reference, RawHandle target) {
  const std::span<const std::uint32_t> ids = probe(reference.index, index_key(target));
  const std::array<std::byte, sizeof(RawHandle)> cleared{};
  for (const std::uint32_t id : ids) write_indexed(table_.at(id), reference.column, cleared.data());
  if (!reference.is_parent || ids.empty()) return;

  subtree_.clear();
  for (const std::uint32_t id : ids) subtree_.push_reserved(id);
  depth_change_ = -depth_of(ids.front());
  add_descendants();
  shift_subtree();
}

bool Guards::has_parents_first() {
  const std::uint64_t revision = indexes_[children_index_].revision();
  if (revision == order_revision_) return has_parents_first_;
  order_revision_ = revision;
  has_parents_first_ = table_.info().layout == Layout::aligned;
  const ColumnLayout parents = table_.layout().columns[hierarchy_->parent];
  for (const Chunk* chunk : table_.chunks()) {
    if (!has_parents_first_) break;
    bool is_first = true;
    each_index(chunk->present, chunk->used, [&](std::uint32_t index) {
      is_first &= load<RawHandle>(RowRef{chunk->block(), index}.cell(parents.offset, parents.stride)).id <
                  chunk->first_id() + index;
    });
    has_parents_first_ = is_first;
  }
  return has_parents_first_;
}

std::int64_t Guards::depth_of(std::uint32_t id) const {
  const TypeKind kind = table_.info().columns[hierarchy_->depth].type.kind;
  return static_cast<std::int64_t>(load_key(kind, table_.cell(table_.at(id), hierarchy_->depth)));
}

RawHandle Guards::parent_of(std::uint32_t id) const {
  return load<RawHandle>(table_.cell(table_.at(id), hierarchy_->parent));
}

Status Guards::plan_move(std::uint32_t id, RawHandle parent) {
  const std::string& name = table_.info().name;
  // A new row has no descendants, so it can close a cycle only with itself.
  const bool exists = table_.contains(id);
  if (parent && parent != table_.domain().find(id) && !table_.find_including_disabled(parent)) {
    return {Code::stale_handle, concat("the parent given to ", name, " ", id, " is gone or has no ", name,
                                       " row; give a living parent, or none")};
  }
  const SceneMap& scenes = table_.domain().scenes();
  if (scenes.is_in_use() && parent && scenes.scene_of(parent.id) != scenes.scene_of(id)) {
    return {Code::constraint,
            concat(name, " ", id, " is in scene ", scenes.scene_of(id).number, " and its parent ", parent.id,
                   " in scene ", scenes.scene_of(parent.id).number,
                   "; make them in one scene, or move one to the other's first")};
  }
  for (RawHandle ancestor = parent; ancestor; ancestor = exists ? parent_of(ancestor.id) : RawHandle{}) {
    if (ancestor.id != id) continue;
    return {Code::constraint, concat(name, " ", parent.id, " cannot be the parent of ", id,
                                     ": that would close a cycle; detach it from its own parent first")};
  }
  const std::int64_t depth = parent ? depth_of(parent.id) + 1 : 0;
  subtree_.clear();
  depth_change_ = exists ? depth - depth_of(id) : depth;
  if (!exists) return admit_depth(depth);
  if (depth_change_ == 0) return {};
  subtree_.push_reserved(id);
  add_descendants();
  return admit_depth(depth_of(subtree_.back()) + depth_change_);
}

Status Guards::admit_depth(std::int64_t deepest) {
  if (deepest > hierarchy_->max_depth) {
    return {Code::constraint, concat("a row of ", table_.info().name, " would be at depth ", deepest,
                                     ", past max_depth: ", hierarchy_->max_depth,
                                     "; raise it in the schema or choose a higher parent")};
  }
  for (KeyIndex& index : indexes_) {
    if (!is_depth(index.column())) continue;
    // Room for every lesser depth too, so that rows can rise when a parent is deleted.
    if (!index.reserve_keys(static_cast<std::size_t>(deepest) + 1)) return table_.out_of_memory();
    TIDEPOOL_TRY(index.admit(static_cast<std::uint64_t>(deepest)));
  }
  return {};
}

void Guards::add_descendants() {
  for (std::size_t i = 0; i < subtree_.size(); ++i) {
    for (const std::uint32_t child : children_of(table_.handle_of(subtree_[i]))) {
      subtree_.push_reserved(child);
    }
  }
}

void Guards::shift_subtree() {
  const std::uint32_t size = table_.layout().columns[hierarchy_->depth].size;
  for (const std::uint32_t id : subtree_) {
    write_indexed(table_.at(id), hierarchy_->depth, integer_cell(depth_of(id) + depth_change_, size).data());
  }
}

}  // namespace tidepool::detail
