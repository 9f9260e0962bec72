// Keeps what a view needs of each row of a table. A row has the id that it has there.
#include "src/runtime/views/step.h"
#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/set_bits.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

class SourceStep : public IncrementalOperator {
 public:
  SourceStep(const StepSetting& setting, const DirtyRows& dirty_rows)
      : IncrementalOperator(setting), dirty_rows_(dirty_rows) {}

  Status update() final {
    if (std::exchange(is_new_, false) || dirty_rows_.are_all) {
      remove_all();
      return read_all();
    }
    for (const std::int64_t id : dirty_rows_.ids) TIDEPOOL_TRY(read_one(id));
    return {};
  }

  std::string describe(std::int64_t id) final {
    return concat("row ", id, " of `", world_.catalog().tables[code_.table].name, "`");
  }

 private:
  virtual Status read_all() = 0;
  virtual Status read_one(std::int64_t id) = 0;

  const DirtyRows& dirty_rows_;
  bool is_new_ = true;
};

class SavedSource final : public SourceStep {
 public:
  SavedSource(const StepSetting& setting, const DirtyRows& dirty_rows)
      : SourceStep(setting, dirty_rows), table_(StoredTable::of(world_.saved(code_.table))) {
    for (const ViewFunction::Argument& argument : code_.output.arguments) columns_.push_back(argument.column);
    pushdown_.columns = columns_;
  }

 private:
  Status read_all() override {
    SavedCursor cursor(table_, &pushdown_);
    while (const RowRef row = cursor.next()) TIDEPOOL_TRY(take(table_.shape().id(row), row));
    return cursor.status();
  }

  Status read_one(std::int64_t id) override {
    if (table_.resident() != nullptr) return take(id, table_.view().find(id));
    SavedCursor cursor(table_, id, &pushdown_);
    const RowRef row = cursor.next();
    TIDEPOOL_TRY(cursor.status());
    return take(id, row);
  }

  Status take(std::int64_t id, RowRef row) {
    if (!row) {
      remove(id);
      return {};
    }
    const TableShape& shape = table_.shape();
    for (const ViewFunction::Argument& argument : code_.output.arguments)
      copy_cell(place_of(argument), shape.cell(row, argument.column), shape.cells[argument.column].size);
    return produce(id);
  }

  const StoredTable& table_;
  std::vector<ColumnIndex> columns_;
  Pushdown pushdown_;
};

class EntitySource final : public SourceStep {
 public:
  EntitySource(const StepSetting& setting, const DirtyRows& dirty_rows)
      : SourceStep(setting, dirty_rows), table_(world_.table(code_.table)) {}

 private:
  Status read_all() override {
    for (const Chunk* chunk : table_.chunks()) {
      for (const std::uint32_t word : SetBits(chunk->used)) {
        for (const std::uint32_t id : SetBits(chunk->present[word], chunk->first_id() + word * kWordRows))
          TIDEPOOL_TRY(read_one(id));
      }
    }
    return {};
  }

  Status read_one(std::int64_t id) override {
    const auto entity = static_cast<std::uint32_t>(id);
    const RowRef row =
        code_.including_disabled ? table_.find_including_disabled(entity) : table_.find(entity);
    if (!row) {
      remove(id);
      return {};
    }
    const TableInfo& info = table_.info();
    for (const ViewFunction::Argument& argument : code_.output.arguments) {
      if (argument.column == ViewFunction::Argument::kHandle) {
        store(place_of(argument), table_.handle_of(entity));
      } else if (argument.column == info.id_column) {
        store_integer(info.columns[argument.column].type.kind, place_of(argument), id);
      } else {
        copy_cell(place_of(argument), table_.cell(row, argument.column),
                  table_.layout().columns[argument.column].size);
      }
    }
    return produce(id);
  }

  const Table& table_;
};

}  // namespace

std::unique_ptr<IncrementalOperator> make_source_step(const StepSetting& setting,
                                                      const DirtyRows& dirty_rows) {
  if (setting.world.catalog().tables[setting.code.table].kind == TableKind::persistent)
    return std::make_unique<SavedSource>(setting, dirty_rows);
  return std::make_unique<EntitySource>(setting, dirty_rows);
}

}  // namespace tidepool::detail
