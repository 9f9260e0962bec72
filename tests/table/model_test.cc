// Every index family on every kind of table, against a map: through statements that are rolled back,
// restores, disabled rows and allocations that fail.
#include <filesystem>
#include <optional>
#include <set>

#include "storage/ephemeral/undo_log.h"
#include "tables.tide.h"
#include "tests/table/oracle.h"

namespace tidepool::detail {
namespace {

// While it is starved, it refuses every third request or so.
struct FickleAllocator {
  Allocator hook() { return {allocate, deallocate, this}; }

  static void* allocate(void* context, std::size_t size, std::size_t alignment) {
    auto& self = *static_cast<FickleAllocator*>(context);
    ++self.requests;
    if (self.is_starved && self.random() % 3 == 0) return ++self.refusals, nullptr;
    return ::operator new (size, std::align_val_t{alignment});
  }
  static void deallocate(void* /*context*/, void* block, std::size_t /*size*/, std::size_t alignment) {
    ::operator delete (block, std::align_val_t{alignment});
  }

  std::mt19937 random;
  bool is_starved = false;
  std::size_t requests = 0;
  std::size_t refusals = 0;
};

class TableModel {
 public:
  TableModel(std::string name, std::uint32_t rows, std::uint32_t spread)
      : name_(std::move(name)), most_rows_(rows), values_(spread) {
    std::filesystem::remove_all(kFolder);
    std::filesystem::create_directory(kFolder);
    open();
  }
  TableModel(const TableModel&) = delete;
  TableModel& operator=(const TableModel&) = delete;
  ~TableModel() {
    db_.reset();
    std::filesystem::remove_all(kFolder);
  }

  // The share of rows that are there swings, so that trees grow and shrink by whole levels.
  void run(int rounds) {
    for (int round = 0; round < rounds; ++round) {
      CAPTURE(round);
      share_ = std::array{95U, 50U, 2U, 100U, 0U}[round % 5];
      in_order_ = round % 2 == 0;
      for (std::uint32_t step = 0; step < most_rows_; step += kWrites) {
        allocator_.is_starved = values_.one_in(3);
        values_.one_in(2) ? write_singly() : write_in_statement();
        if (values_.one_in(12)) oracle().check_grids();
        allocator_.is_starved = false;
      }
      check();
      if (round % 5 == 1) remember();
      if (round % 5 == 2) trim();
      if (round % 5 == 2 || round % 5 == 3) restore();
    }
    CHECK(allocator_.refusals != 0);
    CHECK(repeated_keys_ != 0);
    CHECK(swaps_ != 0);
  }

 private:
  static constexpr const char* kFolder = "table-model-files";
  static constexpr std::uint32_t kWrites = 8;
  // Ids have gaps, so that they span several chunks.
  static constexpr std::uint32_t kIdStep = 7;
  static constexpr ColumnIndex kCode = 1;

  void open() {
    db_.reset();
    Options options{.path = std::string(kFolder) + "/save.db", .durability = Durability::background};
    options.allocator = allocator_.hook();
    // A view says there when it has run out of memory.
    options.log = [](LogLevel /*level*/, std::string_view /*line*/) {};
    db_.emplace(testing::must(tables::Database::open(options)));
    table_ = *db_->catalog().find_table(name_);
    view_ = db_->catalog().find_table(name_ + "Groups");
    shape_.emplace(db_->catalog(), table_);
  }

  World& world() const { return db_->world(); }
  const TableInfo& info() const { return shape_->info; }
  bool is_saved() const { return info().kind == TableKind::persistent; }
  UndoLog& undo_log() const { return world().ephemeral().undo_log(); }
  Oracle oracle() { return {world(), *shape_, rows_, values_}; }

  // Rows and writes.

  std::uint32_t any_id() { return 1 + static_cast<std::uint32_t>(values_.below(most_rows_)) * kIdStep; }

  // Its unique code is mostly its own id.
  ModelRow any_row(std::uint32_t id) {
    ModelRow row;
    for (const ColumnInfo& column : info().columns)
      row.cells.push_back(column.type.nullable && values_.one_in(8) ? Value() : values_.any(column.type));
    for (const IndexInfo& index : info().indexes) {
      if (index.buckets != 0)
        row.cells[index.columns[0]] = static_cast<long double>(values_.below(index.buckets));
    }
    row.cells[0] = static_cast<long double>(id);
    row.cells[kCode] = static_cast<long double>(values_.one_in(30) ? any_id() : id);
    return row;
  }

  // It points to the row's text.
  std::vector<std::byte> record_of(const ModelRow& row) const {
    const TableShape& shape = *shape_;
    std::vector<std::byte> record(shape.record_size);
    for (ColumnIndex column = is_saved() ? 0 : 1; column < row.cells.size(); ++column) {
      const Type& type = info().columns[column].type;
      const Value& value = row.cells[column];
      std::byte* const cell = shape.cell(record.data(), column);
      if (type.nullable) store(cell + shape.cells[column].presence, value.index() != 0);
      if (const auto* text = std::get_if<std::string>(&value))
        type.kind == TypeKind::string ? store(cell, TextCell::of(*text))
                                      : store_inline_text(cell, type.length, *text);
      if (const auto* number = std::get_if<long double>(&value))
        with_number(type.kind, [&]<class T>(T) { store(cell, static_cast<T>(*number)); });
    }
    return record;
  }

  Status write_saved(std::uint32_t id, const std::optional<ModelRow>& row) {
    SavedTable& table = world().saved(table_);
    const KeyCheck check = is_in_statement_ ? KeyCheck::deferred : KeyCheck::at_once;
    if (!row) return table.erase(id).status();
    if (rows_.contains(id)) return table.update(record_of(*row).data(), check);
    return table.insert(record_of(*row).data(), false, check).status();
  }

  // It tells the undo log what playback would.
  Status write_frame(std::uint32_t id, const std::optional<ModelRow>& row) {
    EphemeralStore& store = world().ephemeral();
    Table& table = store.table(table_);
    Domain& domain = table.domain();
    if (!row) return store.delete_entity(domain, domain.find(id)), Status();
    if (!rows_.contains(id)) {
      if (is_in_statement_ && !(undo_log().keep_no_entity(domain, id) && undo_log().keep_no_row(table, id)))
        return undo_log().status();
      return store.insert(table, record_of(*row).data(), id).status();
    }
    if (row->is_enabled != rows_[id].is_enabled)
      return store.set_enabled(domain, domain.find(id), row->is_enabled);
    if (is_in_statement_ && !undo_log().keep_cells(table, id)) return undo_log().status();
    return store.replace(table, domain.find(id), record_of(*row).data());
  }

  // Returns what the row was.
  std::optional<ModelRow> set_in_model(std::int64_t id, std::optional<ModelRow> row) {
    std::optional<ModelRow> before;
    if (auto node = rows_.extract(id)) before = std::move(node.mapped());
    if (before) codes_.erase(codes_.find(before->cells[kCode]));
    if (row) codes_.insert(rows_.emplace(id, *std::move(row)).first->second.cells[kCode]);
    return before;
  }

  bool repeats_code(std::int64_t id) const {
    return rows_.contains(id) && codes_.count(rows_.at(id).cells[kCode]) > 1;
  }

  // False if memory ran out.
  bool write(std::uint32_t id, std::optional<ModelRow> row) {
    if (!row && !rows_.contains(id)) return true;
    Status status = is_saved() ? write_saved(id, row) : write_frame(id, row);
    if (status && is_in_statement_) status = undo_log().status();
    if (status.code() == Code::out_of_memory && allocator_.is_starved) return false;
    std::optional<ModelRow> before = set_in_model(id, std::move(row));
    if (!is_in_statement_ && repeats_code(id)) {
      CHECK_FAILS(already_exists, "code = ", status);
      set_in_model(id, std::move(before));
      return true;
    }
    REQUIRE_OK(status);
    written_.emplace_back(id, std::move(before));
    return true;
  }

  bool write_any() {
    const std::uint32_t id = in_order_ ? 1 + next_number_++ % most_rows_ * kIdStep : any_id();
    if (values_.below(100) >= share_) return write(id, std::nullopt);
    if (!rows_.contains(id)) return write(id, any_row(id));
    const bool toggles = !is_saved() && values_.one_in(3);
    ModelRow row = toggles ? rows_[id] : any_row(id);
    row.is_enabled = rows_[id].is_enabled != toggles;
    return write(id, std::move(row));
  }

  bool swap_codes() {
    const auto any_present = [&] {
      const auto found = rows_.lower_bound(any_id());
      return static_cast<std::uint32_t>(found != rows_.end() ? found->first : 0);
    };
    const std::uint32_t a = any_present();
    const std::uint32_t b = any_present();
    if (a == b || a == 0 || b == 0) return true;
    ModelRow first = rows_[a];
    ModelRow second = rows_[b];
    std::swap(first.cells[kCode], second.cells[kCode]);
    ++swaps_;
    if (!write(a, first)) return false;
    check_some();
    return write(b, second);
  }

  void write_singly() {
    for (std::uint32_t count = 0; count < kWrites; ++count) write_any();
  }

  // Returns whether it can be committed.
  bool run_statement() {
    written_.clear();
    is_in_statement_ = true;
    bool has_memory = !values_.one_in(most_rows_ / 100) || swap_codes();
    for (std::uint32_t count = 0; has_memory && count < kWrites; ++count) has_memory = write_any();
    is_in_statement_ = false;
    if (!is_saved()) undo_log().close();
    if (!has_memory) return false;
    const bool repeats =
        std::ranges::any_of(written_, [&](const auto& row) { return repeats_code(row.first); });
    if (repeats) check_some();
    const Status keys = is_saved() ? world().saved(table_).check_keys() : undo_log().check_unique_keys();
    if (repeats) CHECK_FAILS(already_exists, "which must be unique (in row ", keys);
    if (!repeats) REQUIRE_OK(keys);
    repeated_keys_ += repeats ? 1 : 0;
    return !repeats;
  }

  void write_in_statement() {
    std::optional<Transaction> transaction;
    is_saved() ? static_cast<void>(transaction.emplace(world())) : undo_log().open();
    if (run_statement() && !values_.one_in(4)) {
      if (transaction) REQUIRE_OK(transaction->commit());
      if (!transaction) undo_log().commit();
      return;
    }
    // A view that has run out of memory tries again whenever a transaction ends.
    const bool refills_view = view_ && !world().saved(*view_).status();
    const std::size_t requests = allocator_.requests;
    is_saved() ? transaction.reset() : undo_log().roll_back();
    CHECK((allocator_.requests == requests || refills_view));
    for (; !written_.empty(); written_.pop_back())
      set_in_model(written_.back().first, written_.back().second);
  }

  // Going back.

  void remember() {
    if (is_saved()) return;
    REQUIRE_OK(db_->snapshot(snapshot_));
    remembered_ = rows_;
  }

  void trim() {
    for (const bool is_starved : {true, false}) {
      allocator_.is_starved = is_starved;
      REQUIRE_OK(db_->trim_memory());
      allocator_.is_starved = false;
      check_some();
    }
    check();
  }

  // A frame table goes back to the snapshot, and a saved one is read from its file.
  void restore() {
    if (is_saved()) {
      REQUIRE_OK(db_->flush());
      open();
      return check();
    }
    allocator_.is_starved = true;
    const Status starved = db_->restore(snapshot_);
    allocator_.is_starved = false;
    if (!starved) {
      CHECK_FAILS(out_of_memory, "", starved);
      check_some();
      REQUIRE_OK(db_->restore(snapshot_));
    }
    rows_ = remembered_;
    codes_.clear();
    for (const auto& [id, row] : rows_) codes_.insert(row.cells[kCode]);
    check();
  }

  // Checks.

  // The first index is the unique one.
  void check_some() {
    Oracle questions = oracle();
    questions.check_scans();
    questions.check_index(0);
    questions.check_index(static_cast<std::uint32_t>(values_.below(info().indexes.size())));
  }

  void check() {
    oracle().check_all();
    if (view_) check_view();
  }

  // The view's ids are its own, so its rows are read, compared with the groups, and then serve as the model.
  void check_view() {
    REQUIRE_OK(Transaction(world()).commit());
    REQUIRE_OK(db_->frame().step());
    REQUIRE_OK(world().saved(*view_).status());
    std::map<std::pair<Value, Value>, std::int64_t> groups;
    for (const auto& [id, row] : rows_) {
      if (row.is_enabled)
        ++groups[{row.cells[*info().find_column("a")], row.cells[*info().find_column("t")]}];
    }
    const TableShape shape(db_->catalog(), *view_);
    ModelRows shown;
    decltype(groups) shown_groups;
    SavedCursor cursor(world().saved(*view_));
    while (const RowRef row = cursor.next()) {
      const Value a = static_cast<long double>(load<std::int32_t>(shape.cell(row, 0)));
      const Value t = std::string(load_inline_text(shape.cell(row, 1)));
      shown[shape.id(row)] = {{a, t}};
      shown_groups[{a, t}] += load<std::int64_t>(shape.cell(row, 2));
    }
    REQUIRE((shown_groups == groups && shown.size() == groups.size()));
    Oracle questions(world(), shape, shown, values_);
    for (int turn = 0; turn < 5; ++turn) questions.check_all();
  }

  std::string name_;
  std::uint32_t most_rows_;
  Values values_;
  FickleAllocator allocator_;
  std::optional<tables::Database> db_;
  TableIndex table_ = 0;
  std::optional<TableShape> shape_;
  std::optional<TableIndex> view_;

  ModelRows rows_;
  std::multiset<Value> codes_;
  /// The rows as they were before each write of the statement.
  std::vector<std::pair<std::int64_t, std::optional<ModelRow>>> written_;
  Snapshot snapshot_;
  ModelRows remembered_;

  /// The percentage of writes that leave a row, and whether they go through the ids in turn.
  unsigned share_ = 0;
  bool in_order_ = false;
  std::uint32_t next_number_ = 0;
  bool is_in_statement_ = false;
  std::size_t repeated_keys_ = 0;
  std::size_t swaps_ = 0;
};

TEST_CASE("each index family agrees with a model, on each kind of table") {
  const bool is_long = std::getenv("TIDEPOOL_LONG") != nullptr;
  for (const std::string table : {"Aligned", "Packed", "Resident", "OnDisk"}) {
    CAPTURE(table);
    // From 1,200 rows a tree has three levels.
    const std::uint32_t rows = (table == "OnDisk" ? 250 : 2000) * (is_long ? 10 : 1);
    for (const std::uint32_t spread : {6U, 3000U}) {
      CAPTURE(spread);
      TableModel(table, rows, spread).run(is_long ? 10 : 5);
    }
  }
}

}  // namespace
}  // namespace tidepool::detail
