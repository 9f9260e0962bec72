// Keeps indexes and depths right through every write to a guarded column.
#include "storage/ephemeral/guards.h"

#include <algorithm>
#include <array>
#include <map>

#include "src/base/hierarchy.h"
#include "storage/ephemeral/undo_log.h"
#include "storage/table/table_shape.h"
#include "tidepool/detail/changes.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/detail/program.h"

namespace tidepool::detail {
namespace {

using IntegerCell = std::array<std::byte, sizeof(std::uint64_t)>;

IntegerCell integer_cell(std::int64_t value, TypeKind kind) {
  IntegerCell cell{};
  store_integer(kind, cell.data(), value);
  return cell;
}

// One that can be probed by this column alone.
std::uint32_t index_on(const TableInfo& table, ColumnIndex column) {
  const auto found = std::find_if(table.indexes.begin(), table.indexes.end(), [&](const IndexInfo& index) {
    return index.columns.front() == column && index.filter.empty() &&
           (index.columns.size() == 1 || index.is_sorted());
  });
  return static_cast<std::uint32_t>(found - table.indexes.begin());
}

}  // namespace

bool is_guarded(const TableInfo& table, ColumnIndex column) {
  // The catalog gives a hierarchy's columns indexes.
  const auto has_it = [&](const IndexInfo& index) { return depends_on(index, column); };
  const ColumnInfo& info = table.columns[column];
  return table.kind == TableKind::ephemeral &&
         (info.on_delete != OnDelete::nothing || info.type.is_unbounded() ||
          std::ranges::any_of(table.indexes, has_it));
}

bool is_coordinate(const TableInfo& table, ColumnIndex column) {
  return std::any_of(table.grids.begin(), table.grids.end(), [&](const GridInfo& grid) {
    return std::any_of(grid.axes.begin(), grid.axes.end(),
                       [&](const GridInfo::Axis& axis) { return axis.column == column; });
  });
}

Guards::Guards(Memory& memory, TextHeap& text, const Catalog& catalog, const Table& table)
    : memory_(memory),
      text_(text),
      catalog_(catalog),
      table_(table),
      indexes_on_(table.info().columns.size()),
      staged_(table.layout().record.size),
      with_own_text_(staged_.size()),
      filtered_(staged_.size()),
      subtree_(memory) {
  const TableInfo& info = table.info();
  while (indexes_.size() < info.indexes.size()) indexes_.push_back(make_index(indexes_.size()));
  grids_.reserve(info.grids.size());
  for (const GridInfo& grid : info.grids)
    grids_.emplace_back(memory, static_cast<const GridRows&>(*this), grid);
  if (info.hierarchy) {
    hierarchy_ = &*info.hierarchy;
    children_index_ = index_on(info, hierarchy_->parent);
  }
  for (ColumnIndex column = 0; column < info.columns.size(); ++column) {
    if (column != info.id_column && !is_depth(column)) writable_.push_back(column);
    if (!is_guarded(info, column)) continue;
    guarded_.push_back(column);
    if (info.columns[column].on_delete != OnDelete::nothing || is_parent(column)) add_references(column);
  }
  // These indexes point into `references_`, which must be whole first.
  for (Reference& reference : references_) {
    if (reference.own_index.columns.empty()) continue;
    reference.index = static_cast<std::uint32_t>(indexes_.size());
    indexes_.push_back(make_index(reference.index));
  }
  filters_.resize(indexes_.size());
  for (const ColumnIndex column : guarded_) {
    for (std::uint32_t position = 0; position < indexes_.size(); ++position) {
      if (depends_on(index(position).info(), column)) indexes_on_[column].push_back(position);
    }
  }
  staged_columns_.reserve(info.columns.size());
  copied_offsets_.reserve(table.layout().text_columns.size());
}

void Guards::set_filter(const IndexFilterCode& filter) { filters_[filter.index] = &filter; }

void Guards::add_references(ColumnIndex column) {
  const ColumnInfo& about = table_.info().columns[column];
  std::map<DomainIndex, std::vector<HandlePlace>> by_domain;
  for (HandlePlace& place : handles_in(catalog_, about.type))
    by_domain[place.domain].push_back(std::move(place));
  for (auto& [domain, places] : by_domain) {
    Reference reference{column, domain, 0, about.on_delete, is_parent(column), std::move(places)};
    if (about.type.is_list()) reference.stride = extent_of(catalog_, *about.type.element).size;
    if (!about.type.is_scalar()) {
      reference.own_index.columns = {column};
    } else {
      reference.index = index_on(table_.info(), column);
    }
    references_.push_back(std::move(reference));
  }
}

std::unique_ptr<Index> Guards::make_index(std::size_t position) const {
  const std::vector<IndexInfo>& declared = table_.info().indexes;
  if (position < declared.size()) return Index::make(memory_, declared[position], *this);
  const Reference& reference = *std::ranges::find_if(references_, [&](const Reference& other) {
    return other.index == position && !other.own_index.columns.empty();
  });
  const IndexedRows& rows = *this;
  return std::make_unique<HandleIndex>(memory_, reference.own_index, rows, reference.places,
                                       reference.stride);
}

std::size_t Guards::bytes() const {
  std::size_t total = subtree_.bytes() + spliced_key_.bytes();
  for (const std::unique_ptr<Index>& index : indexes_) total += index->bytes();
  for (const Grid& grid : grids_) total += grid.bytes();
  return total;
}

bool Guards::reserve(std::size_t rows) {
  return (hierarchy_ == nullptr || subtree_.reserve(rows)) &&
         std::ranges::all_of(indexes_,
                             [&](const std::unique_ptr<Index>& index) { return index->reserve(rows); });
}

bool Guards::make_room(std::uint32_t id, std::size_t rows) {
  subtree_.clear();
  return (hierarchy_ == nullptr || subtree_.reserve(rows)) &&
         std::ranges::all_of(indexes_,
                             [&](const std::unique_ptr<Index>& index) { return index->make_room(id, rows); });
}

void Guards::reset() {
  late_parents_ = 0;
  for (const std::unique_ptr<Index>& index : indexes_) index->clear();
  for (Grid& grid : grids_) grid.touch_all();
}

Status Guards::admit(std::uint32_t id, const std::byte* record) {
  const auto cell_of = [&](ColumnIndex column) { return record + offset_of(column); };
  for (const ColumnIndex column : guarded_) {
    if (!is_depth(column)) TIDEPOOL_TRY(admit_value(id, column, cell_of(column)));
  }
  for (std::uint32_t position = 0; position < indexes_.size(); ++position)
    TIDEPOOL_TRY(check_index(position, id, cell_of));
  return {};
}

void Guards::link(RowRef row) {
  if (hierarchy_ != nullptr) store_integer(depth_kind(), table_.cell(row, hierarchy_->depth), depth_change_);
  index_row(row);
}

void Guards::index_row(RowRef row) {
  touch(row.id);
  late_parents_ += has_late_parent(row.id) ? 1 : 0;
  for (std::uint32_t position = 0; position < indexes_.size(); ++position) {
    if (is_in_index(position, row.id)) indexes_[position]->link(row.id);
  }
}

void Guards::unlink(RowRef row) {
  touch(row.id);
  late_parents_ -= has_late_parent(row.id) ? 1 : 0;
  for (std::uint32_t position = 0; position < indexes_.size(); ++position) {
    if (is_in_index(position, row.id)) indexes_[position]->unlink(row.id);
  }
}

Status Guards::write_cells(RowRef row, std::span<const ColumnIndex> columns, const std::byte* record) {
  if (!table_.layout().text_columns.empty() && (record = with_own_text(columns, record)) == nullptr)
    return table_.out_of_memory();
  for (const ColumnIndex column : columns) {
    const TextCell old = is_text(column) ? load<TextCell>(table_.cell(row, column)) : TextCell();
    apply_value(row, column, record + offset_of(column));
    text_.release(old);
  }
  return {};
}

Status Guards::store(RowRef row, ColumnIndex column, const std::byte* value) {
  if (is_depth(column)) {
    const TableInfo& info = table_.info();
    return {Code::constraint,
            concat(info.name, ".", info.columns[column].name, " is kept by the engine; set `",
                   info.columns[hierarchy_->parent].name, "` instead")};
  }
  if (is_text(column)) {
    std::copy_n(value, table_.layout().columns[column].size, stage(row, column, true));
    return store_staged(row);
  }
  TIDEPOOL_TRY(admit_value(row.id, column, value));
  const auto cell_of = [&](ColumnIndex part) { return part == column ? value : table_.cell(row, part); };
  for (const std::uint32_t position : indexes_on_[column])
    TIDEPOOL_TRY(check_index(position, row.id, cell_of));
  apply_value(row, column, value);
  return {};
}

std::byte* Guards::stage(RowRef row, ColumnIndex column, bool is_first) {
  if (is_first) staged_columns_.clear();
  std::byte* const copy = &staged_[offset_of(column)];
  if (std::ranges::count(staged_columns_, column) != 0) return copy;
  staged_columns_.push_back(column);
  copy_cell(copy, table_.cell(row, column), table_.layout().columns[column].size);
  return copy;
}

Status Guards::store_staged(RowRef row) {
  const auto cell_of = [&](ColumnIndex column) -> const std::byte* {
    return std::ranges::count(staged_columns_, column) != 0 ? &staged_[offset_of(column)]
                                                            : table_.cell(row, column);
  };
  for (const ColumnIndex column : staged_columns_) {
    TIDEPOOL_TRY(admit_value(row.id, column, &staged_[offset_of(column)]));
    for (const std::uint32_t position : indexes_on_[column])
      TIDEPOOL_TRY(check_index(position, row.id, cell_of));
  }
  return write_cells(row, staged_columns_, staged_.data());
}

Result<bool> Guards::passes_filter(std::uint32_t position, CellOf cell_of) const {
  // A row must get the same answer when it leaves the index as when it joined.
  const DefaultFloatMode float_mode;
  for (const ColumnIndex column : index(position).info().filter_columns)
    copy_cell(&filtered_[offset_of(column)], cell_of(column), table_.layout().columns[column].size);
  return filters_[position]->holds(filters_[position]->context, filtered_.data());
}

bool Guards::is_in_index(std::uint32_t position, std::uint32_t id) const {
  if (filters_[position] == nullptr) [[likely]]
    return true;
  const Result<bool> passes = passes_filter(position, [&](ColumnIndex column) { return cell(id, column); });
  return passes && *passes;
}

Status Guards::check_index(std::uint32_t position, std::uint32_t id, CellOf cell_of) const {
  if (filters_[position] != nullptr) {
    const Result<bool> passes = passes_filter(position, cell_of);
    if (!passes || !*passes) return passes.status();
  }
  const Index& keys = index(position);
  if (keys.info().kind != IndexKind::unique || undo_log_->is_open()) return {};
  const std::uint32_t holder = keys.find_holder(cell_of, id);
  return holder == kNoSlot ? Status() : repeated_key(catalog_, table_.info(), keys.info(), holder, cell_of);
}

Status Guards::check_no_twin(std::uint32_t id) const {
  for (std::uint32_t position = 0; position < indexes_.size(); ++position) {
    const Status status = check_index(position, id, [&](ColumnIndex column) { return cell(id, column); });
    if (!status)
      return {status.code(), concat(status.message(), " (in row ", id, " of ", table_.info().name, ")")};
  }
  return {};
}

Status Guards::check_buckets(ColumnIndex column, std::int64_t key) const {
  for (const std::uint32_t position : indexes_on_[column]) {
    const IndexInfo& about = index(position).info();
    if (about.kind != IndexKind::bucketed || about.columns[0] != column ||
        static_cast<std::uint64_t>(key) < about.buckets)
      continue;
    const ColumnInfo& info = table_.info().columns[column];
    const bool is_huge = stored_kind(catalog_, info.type) == TypeKind::uint64;
    return {Code::constraint, concat(table_.info().name, ".", info.name, " cannot be ",
                                     is_huge ? concat(static_cast<std::uint64_t>(key)) : concat(key),
                                     ": its index has the buckets 0 to ", about.buckets - 1)};
  }
  return {};
}

Status Guards::admit_value(std::uint32_t id, ColumnIndex column, const std::byte* value) {
  const TypeKind kind = stored_kind(catalog_, table_.info().columns[column].type);
  if (is_whole(kind)) return check_buckets(column, load_integer(kind, value));
  if (is_unbounded(kind)) return admit_text(id, column, load<TextCell>(value).size);
  return is_parent(column) ? plan_move(id, load<RawHandle>(value)) : Status();
}

void Guards::apply_value(RowRef row, ColumnIndex column, const std::byte* value) {
  write_indexed(row, column, value);
  if (is_parent(column)) shift_subtree();
}

bool Guards::begin_write(RowRef row, ColumnIndex column) {
  if (undo_log_->is_open() && !undo_log_->keep_cell(table_, row.id, column)) [[unlikely]]
    return false;
  if (is_coordinate(table_.info(), column)) touch(row.id);
  if (table_.info().removals) table_.changes().mark(row.id);
  return true;
}

void Guards::write_indexed(RowRef row, ColumnIndex column, const std::byte* value) {
  if (!begin_write(row, column)) return;
  std::byte* cell = table_.cell(row, column);
  const std::uint32_t size = table_.layout().columns[column].size;
  if (same_cell(cell, value, size)) return;
  if (is_parent(column) && has_late_parent(row.id)) --late_parents_;
  for (const std::uint32_t position : indexes_on_[column]) {
    if (is_in_index(position, row.id)) indexes_[position]->unlink(row.id);
  }
  copy_cell(cell, value, size);
  for (const std::uint32_t position : indexes_on_[column]) {
    if (is_in_index(position, row.id)) indexes_[position]->link(row.id);
  }
  if (is_parent(column) && has_late_parent(row.id)) ++late_parents_;
}

// Once the undo log has run out of memory no cell is written, so the referrers would never come to an end.
void Guards::clear_references(const Reference& reference, RawHandle target) {
  subtree_.clear();
  for (std::uint32_t id; !undo_log_->has_failed() && (id = first_referrer(reference, target)) != kNoSlot;) {
    if (reference.stride != 0) {
      clear_in_list(table_.at(id), reference, target);
      continue;
    }
    std::byte* const cleared = stage(table_.at(id), reference.column, true);
    for (const HandlePlace& place : reference.places) {
      if (handle_at(cleared, place) == target) detail::store(cleared + place.offset, RawHandle{});
    }
    write_indexed(table_.at(id), reference.column, cleared);
    if (reference.is_parent) subtree_.push_reserved(id);
  }
  if (subtree_.empty() || undo_log_->has_failed()) return;
  depth_change_ = -depth_of(subtree_[0]);
  add_descendants();
  shift_subtree();
}

std::int64_t Guards::depth_of(std::uint32_t id) const {
  return load_integer(depth_kind(), table_.cell(table_.at(id), hierarchy_->depth));
}

RawHandle Guards::parent_of(std::uint32_t id) const {
  return load<RawHandle>(table_.cell(table_.at(id), hierarchy_->parent));
}

Status Guards::plan_move(std::uint32_t id, RawHandle parent) {
  const std::string& name = table_.info().name;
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
  const auto refuse_cycle = [&] {
    return Status(Code::constraint,
                  concat(name, " ", parent.id, " cannot be the parent of ", id,
                         ": that would close a cycle; detach it from its own parent first"));
  };
  if (parent.id == id) return refuse_cycle();
  const std::int64_t depth = parent ? depth_of(parent.id) + 1 : 0;
  subtree_.clear();
  depth_change_ = exists ? depth - depth_of(id) : depth;
  if (!exists) return admit_depth(depth);
  if (depth_change_ == 0) return {};
  subtree_.push_reserved(id);
  add_descendants();
  // The subtree must be listed anyway, and the parent's ancestors may be far more.
  if (std::ranges::find(subtree_, parent.id) != subtree_.end()) return refuse_cycle();
  return admit_depth(depth_of(subtree_.back()) + depth_change_);
}

Status Guards::admit_depth(std::int64_t deepest) {
  if (deepest > hierarchy_->max_depth) {
    return {Code::constraint, concat("a row of ", table_.info().name, " would be at depth ", deepest,
                                     ", past max_depth: ", hierarchy_->max_depth,
                                     "; raise it in the schema or choose a higher parent")};
  }
  return check_buckets(hierarchy_->depth, deepest);
}

void Guards::add_descendants() {
  for (std::size_t i = 0; i < subtree_.size(); ++i) {
    for (const std::uint32_t child : children_of(table_.handle_of(subtree_[i]))) {
      subtree_.push_reserved(child);
    }
  }
}

void Guards::shift_subtree() {
  for (const std::uint32_t id : subtree_) {
    write_indexed(table_.at(id), hierarchy_->depth,
                  integer_cell(depth_of(id) + depth_change_, depth_kind()).data());
  }
}

}  // namespace tidepool::detail
