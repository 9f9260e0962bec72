// Seeded random operations, immediate and recorded, against a simple model, while allocations fail at random.
#include "tests/ephemeral/model.h"

#include <cstring>
#include <random>
#include <set>

#include "tests/ephemeral/catalogs.h"

namespace tidepool::test {
namespace {

using detail::Table;

constexpr ColumnIndex kNumber = 1;
constexpr ColumnIndex kOther = 2;
constexpr ColumnIndex kFirst = 3;
constexpr ColumnIndex kSecond = 4;

Catalog model_catalog(Layout layout, bool tree_cascades, bool links_destroy) {
  Catalog catalog;
  const auto add = [&](const char* name, OnDelete first, OnDelete second) -> TableInfo& {
    TableInfo& table = add_table(catalog, name, 0,
                                 {column("number"), column("other"), column("first", TypeKind::handle, first),
                                  column("second", TypeKind::handle, second)});
    table.layout = layout;
    table.is_handle_target = true;
    return table;
  };
  add("Plain", OnDelete::nothing, OnDelete::nothing).groups = {{kOther, kSecond}};
  add("Indexed", OnDelete::nothing, OnDelete::nothing).indexes = {
      {"", IndexKind::bucketed, {kNumber}, Model::kBuckets}, {"", IndexKind::lookup, {kOther}}};
  TableInfo& tree = add("Tree", tree_cascades ? OnDelete::cascade : OnDelete::clear, OnDelete::nothing);
  tree.hierarchy = HierarchyInfo{kFirst, kNumber, Model::kMaxDepth};
  tree.indexes = {{"", IndexKind::lookup, {kFirst}},
                  {"", IndexKind::bucketed, {kNumber}, Model::kMaxDepth + 1},
                  {"", IndexKind::lookup, {kNumber}}};
  add("Links", links_destroy ? OnDelete::destroy : OnDelete::cascade, OnDelete::clear).indexes = {
      {"", IndexKind::lookup, {kFirst}}, {"", IndexKind::lookup, {kSecond}}};
  return catalog;
}

class Trial {
 public:
  Trial(Layout layout, unsigned seed)
      : random_(seed),
        model_(seed % 2 == 0, seed % 4 < 2),
        world_(open_world(model_catalog(layout, seed % 2 == 0, seed % 4 < 2),
                          {.allocator = allocator_.hook()})) {}

  /// Returns the digest at the end.
  std::uint64_t run(int steps, bool flaky) {
    for (int step = 0; step < steps; ++step) {
      if (flaky && allocator_.countdown < 0) allocator_.countdown = pick(3);
      act(model_.entities.size() < 150);
      if (step % 61 == 0) trim();
      if (step % 97 == 0) compare();
      if (step == steps / 3) reset();
    }
    compare();
    const std::uint64_t digest = store().digest();
    world_ = {};
    CHECK(allocator_.bytes == 0);
    CHECK((allocator_.refusals > 20) == flaky);
    return digest;
  }

 private:
  detail::EphemeralStore& store() { return world_->ephemeral(); }
  int pick(int count) { return static_cast<int>(random_() % static_cast<unsigned>(count)); }
  ModelTable any_table() { return static_cast<ModelTable>(pick(kModelTables)); }

  // Mostly alive, and mostly among a few, so that references pile up.
  RawHandle any_handle() {
    if (model_.entities.empty() || pick(12) == 0)
      return made_.empty() ? RawHandle{} : made_[random_() % made_.size()];
    const auto size = static_cast<int>(model_.entities.size());
    return std::next(model_.entities.begin(), pick(pick(2) == 0 ? size : std::min(size, 12)))->second.handle;
  }
  ModelRecord any_record() {
    return {pick(Model::kBuckets + 1), pick(2) == 0 ? pick(3) - 1 : pick(500),
            pick(5) == 0 ? RawHandle{} : any_handle(), any_handle()};
  }

  // Whether the operation went through. Running out of memory must act like any other refusal.
  static bool agrees(const Status& status, Code expected) {
    if (status.code() != Code::out_of_memory) REQUIRE_EQ(to_string(status.code()), to_string(expected));
    return status.ok();
  }

  void note_made(RawHandle handle) {
    REQUIRE(!model_.entities.contains(handle.id));
    REQUIRE(seen_.insert(detail::index_key(handle)).second);
    made_.push_back(handle);
  }

  void act(bool grow) {
    switch (pick(grow ? 16 : 12)) {
      case 0: return destroy();
      case 1: return detach();
      case 2: return set_enabled();
      case 3:
      case 4: return attach();
      case 5:
      case 6: return write_cell();
      case 7: return record_upsert();
      case 8: return abandon_batch();
      case 9: return check_probe(any_table());
      case 10: return insert_with_id();
      case 11: return set_entity_enabled();
      case 12: return clone();
      default: return spawn();
    }
  }

  void spawn() {
    const std::array tables = {any_table(), any_table()};
    const std::array records = {any_record(), any_record()};
    const std::size_t count = tables[0] == tables[1] ? 1 : 2;
    std::vector<detail::NewRow> rows;
    Code expected = Code::ok;
    for (std::size_t i = 0; i < count; ++i) {
      rows.push_back({&store().table(tables[i]), bytes_of(records[i])});
      if (expected == Code::ok) expected = model_.check(tables[i], {}, records[i]);
    }
    const Result<RawHandle> made = store().spawn(rows);
    if (!agrees(made.status(), expected)) return;
    note_made(*made);
    for (std::size_t i = 0; i < count; ++i) model_.write(tables[i], *made, records[i]);
  }

  void insert_with_id() {
    const auto id = static_cast<std::uint32_t>(1 + pick(200) + 4090 * pick(4));
    const ModelRecord record = any_record();
    const bool existed = model_.entities.contains(id);
    const bool repeated = existed && model_.entities[id].rows[kIndexed];
    const Result<RawHandle> made = store().insert(store().table(kIndexed), bytes_of(record), id);
    if (!agrees(made.status(), repeated ? Code::already_exists : model_.check(kIndexed, {}, record))) return;
    REQUIRE(made->id == id);
    if (!existed) note_made(*made);
    model_.write(kIndexed, *made, record);
  }

  void attach() {
    const ModelTable table = any_table();
    const RawHandle handle = any_handle();
    const ModelRecord record = any_record();
    const Code expected = !model_.is_alive(handle)                ? Code::stale_handle
                          : model_.find(table, handle) != nullptr ? Code::already_exists
                                                                  : model_.check(table, handle, record);
    if (agrees(store().attach(store().table(table), handle, bytes_of(record)), expected))
      model_.write(table, handle, record);
  }

  Code expect_row(ModelTable table, RawHandle handle) {
    return !model_.is_alive(handle)                ? Code::stale_handle
           : model_.find(table, handle) == nullptr ? Code::not_found
                                                   : Code::ok;
  }

  void detach() {
    const ModelTable table = any_table();
    const RawHandle handle = any_handle();
    const std::uint64_t allocations = world_->memory().allocations() + allocator_.refusals;
    if (agrees(store().detach(store().table(table), handle), expect_row(table, handle)))
      model_.detach(table, handle);
    REQUIRE(world_->memory().allocations() + allocator_.refusals == allocations);
  }

  void destroy() {
    const RawHandle handle = any_handle();
    const std::uint64_t allocations = world_->memory().allocations() + allocator_.refusals;
    REQUIRE_OK(store().destroy(store().domain(0), handle));
    REQUIRE(world_->memory().allocations() + allocator_.refusals == allocations);
    if (model_.is_alive(handle)) model_.destroy(handle);
  }

  void set_enabled() {
    const ModelTable table = any_table();
    const RawHandle handle = any_handle();
    const bool enabled = pick(2) == 0;
    if (agrees(store().set_enabled(store().table(table), handle, enabled), expect_row(table, handle)))
      model_.find(table, handle)->enabled = enabled;
  }

  void set_entity_enabled() {
    const RawHandle handle = any_handle();
    const bool enabled = pick(2) == 0;
    if (!agrees(store().set_enabled(store().domain(0), handle, enabled),
                model_.is_alive(handle) ? Code::ok : Code::stale_handle))
      return;
    for (std::optional<Model::Row>& row : model_.entities[handle.id].rows) {
      if (row) row->enabled = enabled;
    }
  }

  void clone() {
    const RawHandle handle = any_handle();
    auto rows = model_.is_alive(handle) ? model_.entities[handle.id].rows : Model::Entity().rows;
    const bool has_rows = std::ranges::any_of(rows, [](const auto& row) { return row.has_value(); });
    const Result<RawHandle> copy = store().clone(store().domain(0), {handle});
    if (!agrees(copy.status(), has_rows                  ? Code::ok
                               : model_.is_alive(handle) ? Code::not_found
                                                         : Code::stale_handle))
      return;
    note_made(*copy);
    for (std::optional<Model::Row>& row : rows) {
      if (row && row->record.first == handle) row->record.first = *copy;
      if (row && row->record.second == handle) row->record.second = *copy;
    }
    model_.entities[copy->id] = {*copy, rows};
  }

  void trim() {
    const std::uint64_t digest = store().digest();
    const std::size_t bytes = world_->memory().bytes_in_use();
    store().trim();
    REQUIRE(world_->memory().bytes_in_use() <= bytes);
    REQUIRE(store().digest() == digest);
  }

  void write_cell() {
    const ModelTable table = any_table();
    const RawHandle handle = any_handle();
    if (model_.find(table, handle) == nullptr) return;
    const auto position = static_cast<ColumnIndex>(1 + pick(4));
    const detail::ColumnLayout& place = store().table(table).layout().columns[position];
    const ModelRecord source = any_record();
    ModelRecord record = model_.find(table, handle)->record;
    std::memcpy(reinterpret_cast<std::byte*>(&record) + place.record_offset,
                bytes_of(source) + place.record_offset, place.size);
    const Code expected =
        table == kTree && position == kNumber ? Code::constraint : model_.check(table, handle, record);
    if (agrees(store().table(table).store(handle.id, position, bytes_of(record) + place.record_offset),
               expected))
      model_.write(table, handle, record);
  }

  // The victim dies first, and may be the upsert's target or something that it refers to.
  void record_upsert() {
    const ModelTable table = any_table();
    const RawHandle victim = pick(4) == 0 ? any_handle() : RawHandle{};
    const RawHandle handle = any_handle();
    ModelRecord record = any_record();
    bool recorded = false;
    const Status status = play(*world_, [&](detail::CommandBuffer& commands) {
      std::byte* place =
          commands.delete_entity(0, victim) ? commands.upsert(store().table(table), handle) : nullptr;
      if (place != nullptr) detail::store(place, record);
      return recorded = place != nullptr;
    });
    if (!recorded) return;
    if (model_.is_alive(victim)) model_.destroy(victim);
    const bool dropped = !model_.is_alive(handle) || !model_.settle_recorded(table, handle, record);
    if (agrees(status, dropped ? Code::ok : model_.check(table, handle, record)) && !dropped)
      model_.write(table, handle, record);
  }

  void abandon_batch() {
    const std::uint32_t entities = store().domain(0).size();
    {
      detail::Batch batch(store());
      for (int rows = pick(8) == 0 ? 80 : 4; rows > 0; --rows) {
        static_cast<void>(batch.insert(store().table(any_table()), bytes_of(any_record()),
                                       pick(3) == 0 ? any_handle().id : 0));
      }
    }
    REQUIRE(store().domain(0).size() == entities);
  }

  void reset() {
    store().reset();
    model_.entities.clear();
  }

  ModelRecord expected_record(ModelTable table, const Model::Entity& entity) {
    ModelRecord record = entity.rows[table]->record;
    if (table == kTree) record.number = model_.depth_of(entity.handle);
    return record;
  }

  void check_probe(ModelTable table) {
    const Table& real = store().table(table);
    for (std::uint32_t index = 0; index < real.info().indexes.size(); ++index) {
      const auto key_of = [position = real.info().indexes[index].columns.front()](const ModelRecord& record) {
        return position >= kFirst
                   ? detail::index_key(position == kFirst ? record.first : record.second)
                   : static_cast<std::uint64_t>(position == kNumber ? record.number : record.other);
      };
      const std::uint64_t key = key_of(any_record());
      std::vector<std::uint32_t> expected;
      for (const auto& [id, entity] : model_.entities) {
        if (entity.rows[table] && key_of(expected_record(table, entity)) == key) expected.push_back(id);
      }
      const bool is_handle = real.info().indexes[index].columns.front() >= kFirst;
      const detail::KeyPart part =
          is_handle ? detail::KeyPart(key) : detail::KeyPart(static_cast<std::int64_t>(key));
      std::vector<std::uint32_t> found;
      for (const std::uint32_t id : detail::IndexCursor(real.key_index(index), part)) found.push_back(id);
      REQUIRE(found == expected);
    }
  }

  void compare_table(ModelTable table) {
    const Table& real = store().table(table);
    std::vector<std::uint32_t> enabled;
    std::size_t present = 0;
    for (const auto& [id, entity] : model_.entities) {
      const detail::RowRef row = real.find_including_disabled(entity.handle);
      REQUIRE(static_cast<bool>(row) == entity.rows[table].has_value());
      if (detail::has_stamps(real.info())) {
        const auto rows = real.view<Layout::aligned>();
        REQUIRE(rows.find_stamped(entity.handle).block == real.find(entity.handle).block);
        REQUIRE_FALSE(rows.find_stamped({id, entity.handle.generation - 1}));
      }
      if (!row) continue;
      ModelRecord record;
      real.read(row, reinterpret_cast<std::byte*>(&record));
      REQUIRE(record == expected_record(table, entity));
      REQUIRE(static_cast<bool>(real.find(entity.handle)) == entity.rows[table]->enabled);
      ++present;
      if (entity.rows[table]->enabled) enabled.push_back(id);
    }
    std::vector<std::uint32_t> scanned;
    for (const detail::Chunk* chunk : real.chunks()) {
      detail::each_index(chunk->visible, chunk->summary,
                         [&](std::uint32_t index) { scanned.push_back(real.row(*chunk, index).id); });
    }
    REQUIRE(scanned == enabled);
    REQUIRE(real.size() == enabled.size());
    REQUIRE(real.size_including_disabled() == present);
    for (int probes = 0; probes < 4; ++probes) check_probe(table);
  }

  void compare() {
    REQUIRE(store().domain(0).size() == model_.entities.size());
    const auto agrees_on_life = [&](RawHandle handle) {
      return store().domain(0).is_alive(handle) == model_.is_alive(handle);
    };
    REQUIRE(std::all_of(made_.begin(), made_.end(), agrees_on_life));
    for (const ModelTable table : {kPlain, kIndexed, kTree, kLinks}) compare_table(table);
  }

  std::mt19937 random_;
  Model model_;
  FlakyAllocator allocator_;
  detail::Owned<detail::World> world_;
  std::vector<RawHandle> made_;
  std::set<std::uint64_t> seen_;
};

constexpr int kSteps = 6000;

TEST_CASE("both layouts follow the model, and end with the same digest") {
  for (unsigned seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    CHECK(Trial(Layout::aligned, seed).run(kSteps, false) == Trial(Layout::packed, seed).run(kSteps, false));
  }
}

TEST_CASE("both layouts follow the model while allocations fail") {
  for (unsigned seed = 5; seed <= 8; ++seed) {
    CAPTURE(seed);
    Trial(Layout::aligned, seed).run(kSteps, true);
    Trial(Layout::packed, seed).run(kSteps, true);
  }
}

}  // namespace
}  // namespace tidepool::test
