// Keeps the list of keys current, has it written to the save, and guards the ids that are held.
#include "storage/persistent/content_ids.h"

#include "src/base/content.h"
#include "src/base/strings.h"
#include "storage/persistent/stored_table.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/set_bits.h"
#include "tidepool/detail/value_text.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

// The keys are kept as a world is, so that they have its checksums, its queue and its place in backups.
constexpr std::string_view kKeysName = "content";
constexpr std::string_view kKeysPartName = "keys";
constexpr std::string_view kHoldersPartName = "holders";

std::shared_ptr<WorldWrite> write_of_keys(std::string name, std::string keys, std::string holders = {}) {
  const auto encode = [keys = std::move(keys), holders = std::move(holders)](
                          std::span<const std::byte> /*events*/, const PartSink& sink) {
    TIDEPOOL_TRY(sink(kKeysPartName, 0, keys));
    return holders.empty() ? Status() : sink(kHoldersPartName, 0, holders);
  };
  return std::make_shared<WorldWrite>(WorldWrite{WorldKind::keys, {std::move(name)}, encode});
}

// None if there is no such entry.
Result<ContentKeys> keys_in(const Catalog& catalog, const Result<Parts>& parts, const std::string& file) {
  if (!parts) return parts.status().code() == Code::not_found ? Result(ContentKeys()) : parts.status();
  std::optional<ContentKeys> keys = parse_keys(catalog, parts->find(kKeysPartName));
  if (!keys) return damaged(file, "its list of the content's keys is damaged");
  return *std::move(keys);
}

// Passes each cell of a column, in a table of any kind.
template <class Visit>
Status each_cell_of(World& world, TableIndex index, ColumnIndex column, Visit visit) {
  const TableInfo& info = world.catalog().tables[index];
  const auto layout = lay_out_table(world.catalog(), info).columns[column];
  const std::uint32_t offset = layout.record_offset;
  if (info.kind == TableKind::singleton) {
    // Its default is there before any content is, so it was not chosen from it.
    const std::byte* const cell = world.ephemeral().singleton(index) + offset;
    if (!std::equal(cell, cell + layout.size, default_record(world.catalog(), info).data() + offset))
      visit(cell);
  }
  if (info.kind == TableKind::event) {
    const EventRange events = world.ephemeral().events(index).all();
    for (std::size_t i = 0; i < events.count; ++i) visit(events[i] + offset);
  }
  if (info.kind == TableKind::ephemeral) {
    const Table& table = world.table(index);
    table.stir();
    for (const Chunk* chunk : table.chunks())
      each_index(chunk->present, chunk->used,
                 [&](std::uint32_t row) { visit(table.cell(table.row(*chunk, row), column)); });
  }
  if (info.kind != TableKind::persistent) return {};
  const StoredTable& table = world.saved_store().table(index);
  const Pushdown only{.columns = {&column, 1}};
  SavedCursor cursor(table, &only);
  while (const RowRef row = cursor.next()) visit(table.shape().cell(row, column));
  return cursor.status();
}

// Passes each column outside the content that holds a keyed table's ids, and that table.
template <class Visit>
void each_holder(const Catalog& catalog, Visit visit) {
  for (TableIndex table = 0; table < catalog.tables.size(); ++table) {
    const TableInfo& info = catalog.tables[table];
    if (is_content(info) || info.backing == Backing::view || info.layout == Layout::external) continue;
    for (ColumnIndex column = 0; column < info.columns.size(); ++column) {
      if (const std::optional<TableIndex> content = keyed_content_of(catalog, table, column))
        visit(table, column, *content);
    }
  }
}

Result<std::optional<std::string>> key_at(const StoredTable& table, std::int64_t id) {
  const TableShape& shape = table.shape();
  const ColumnIndex column = *key_column(shape.info);
  SavedCursor cursor(table, id);
  const RowRef row = cursor.next();
  TIDEPOOL_TRY(cursor.status());
  return row ? std::optional(
                   format_value(shape.catalog, shape.info.columns[column].type, shape.cell(row, column)))
             : std::nullopt;
}

}  // namespace

Result<ContentKeys> read_vouched_keys(SavedStore& store, const Catalog& catalog, WorldKind kind,
                                      std::string_view name) {
  if (store.content_ids().known().empty()) return ContentKeys();
  return keys_in(catalog, store.read_world(WorldKind::keys, vouched_keys_name(kind, name)), "the save");
}

Result<std::string> read_saved_keys(const Connection& save) {
  const Result<Parts> parts = read_world(save, WorldKind::keys, kKeysName);
  if (!parts && parts.status().code() != Code::not_found) return parts.status();
  return std::string(parts ? parts->find(kKeysPartName) : "");
}

Status ContentIds::read() {
  const Catalog& catalog = world_.catalog();
  each_holder(catalog, [&](TableIndex table, ColumnIndex /*column*/, TableIndex content) {
    known_.try_emplace(content);
    const TableInfo& info = catalog.tables[table];
    if (info.kind == TableKind::persistent && info.backing == Backing::save) in_save_.insert(content);
  });
  for (auto& [table, list] : known_) {
    TIDEPOOL_TRY_VALUE(keys, read_keys(store_.table(table)));
    list = std::move(keys);
  }
  return {};
}

std::shared_ptr<const ContentKeys> ContentIds::share() {
  if (!shared_) shared_ = std::make_shared<const ContentKeys>(known_);
  return shared_;
}

bool ContentIds::is_unfilled(TableIndex table) const {
  return store_.table(table).size() == 0 && (store_.writes_content() || !store_.has_content_source());
}

Renumbering ContentIds::expect(TableIndex table, KeyList keys) {
  KeyList& list = known_[table];
  if (list.keys.empty()) list.column = keys.column;
  Renumbering renumbering = fit_to(std::move(keys), list);
  for (const auto& [id, key] : renumbering.before.keys) {
    if (!key || !list.keys.emplace(*renumbering.follow(id), key).second) continue;
    absent_[table][*key] = *renumbering.follow(id);
    shared_.reset();
  }
  return renumbering;
}

Result<ContentPatch> ContentIds::compare(ContentKeys held) {
  ContentPatch patch{&world_.catalog()};
  patch.find = [this](TableIndex table, const std::string& key) -> Result<std::optional<std::int64_t>> {
    const std::optional<ColumnIndex> column = key_column(world_.catalog().tables[table]);
    return column ? find_by_key(store_.table(table), *column, key) : std::optional<std::int64_t>();
  };
  for (auto& [table, list] : held) {
    if (!known_.contains(table) && is_unfilled(table)) continue;
    TIDEPOOL_TRY_VALUE(renumbering, is_unfilled(table) ? expect(table, std::move(list))
                                                       : find_again(std::move(list), store_.table(table)));
    patch.tables.emplace(table, std::move(renumbering));
  }
  return patch;
}

Result<std::vector<HeldKey>> ContentIds::held_keys(TableIndex table) const {
  std::vector<HeldKey> held;
  const auto list = known_.find(table);
  if (list == known_.end() || list->second.keys.empty()) return held;
  const Catalog& catalog = world_.catalog();
  std::set<std::int64_t> seen;
  Status status;
  each_holder(catalog, [&](TableIndex holder, ColumnIndex column, TableIndex content) {
    if (content != table || !status.ok()) return;
    const ColumnInfo& info = catalog.tables[holder].columns[column];
    status = each_cell_of(world_, holder, column, [&](const std::byte* cell) {
      const std::int64_t id = load_integer(info.type.kind, cell);
      if (is_null(catalog, info.type, cell) || !seen.insert(id).second) return;
      if (const auto found = list->second.keys.find(id); found != list->second.keys.end())
        held.push_back({id, *found->second, concat(catalog.tables[holder].name, ".", info.name)});
    });
  });
  TIDEPOOL_TRY(status);
  return held;
}

std::string ContentIds::saved_text() const {
  std::string text = waiting_lists_;
  for (const TableIndex table : in_save_) text += serialise_keys(known_.at(table));
  return text;
}

std::set<std::string> ContentIds::frame_holders(const std::set<std::string>& before) const {
  const Catalog& catalog = world_.catalog();
  std::set<std::string> holders;
  each_holder(catalog, [&](TableIndex table, ColumnIndex column, TableIndex content) {
    const TableInfo& info = catalog.tables[table];
    std::string name = concat(info.name, ".", info.columns[column].name);
    if (info.kind != TableKind::persistent && (!is_unfilled(content) || before.contains(name)))
      holders.insert(std::move(name));
  });
  return holders;
}

Result<std::optional<ContentKeys>> ContentIds::stale_keys(const Connection& save) {
  const Catalog& catalog = world_.catalog();
  if (std::ranges::none_of(catalog.tables, is_content)) return std::optional<ContentKeys>();
  const Result<Parts> parts = read_world(save, WorldKind::keys, kKeysName);
  std::set<std::string> holders;
  for (const std::string_view name : split(parts ? parts->find(kHoldersPartName) : "", '\n'))
    holders.emplace(name);
  frame_holders_ = frame_holders(holders);
  has_new_holder_ = !std::ranges::includes(holders, frame_holders_);
  const auto is_current = [&] {
    return holders == frame_holders_ && (parts ? parts->find(kKeysPartName) : "") == saved_text();
  };
  if (parts && is_current()) return std::optional<ContentKeys>();
  TIDEPOOL_TRY_VALUE(stored, keys_in(catalog, parts, save.name()));
  waiting_lists_.clear();
  for (const auto& [table, list] : stored) {
    if (!is_unfilled(table)) continue;
    if (known_.contains(table)) expect(table, list);
    if (!key_column(catalog.tables[table])) waiting_lists_ += serialise_keys(list);
  }
  return is_current() ? std::nullopt : std::optional(std::move(stored));
}

std::shared_ptr<WorldWrite> ContentIds::keys_write() const {
  if (known_.empty() && waiting_lists_.empty()) return nullptr;
  std::string holders;
  for (const std::string& name : frame_holders_) holders += name + "\n";
  return write_of_keys(std::string(kKeysName), saved_text(), std::move(holders));
}

// A world that is older than a `@relation` or a `@key` lists no keys for it, and loading never rewrites one.
// So the save notes the content that it first meets.
Status ContentIds::vouch_for_worlds(const Connection& save) const {
  for (const WorldKind kind : {WorldKind::world, WorldKind::scene}) {
    TIDEPOOL_TRY_VALUE(worlds, list_worlds(save, kind));
    for (const SavedWorld& world : worlds) {
      const std::string name = vouched_keys_name(kind, world.name);
      TIDEPOOL_TRY_VALUE(lists,
                         keys_in(world_.catalog(), read_world(save, WorldKind::keys, name), save.name()));
      lists.insert(known_.begin(), known_.end());
      std::string text;
      for (const auto& [table, list] : lists) text += serialise_keys(list);
      TIDEPOOL_TRY(write_worlds(save, {write_of_keys(name, std::move(text))}).status());
    }
  }
  return {};
}

Status ContentIds::record(const Connection& save) {
  if (std::exchange(has_new_holder_, false)) TIDEPOOL_TRY(vouch_for_worlds(save));
  if (const std::shared_ptr<WorldWrite> write = keys_write()) return write_worlds(save, {write}).status();
  const bool has_old_list = read_world(save, WorldKind::keys, kKeysName).ok();
  return has_old_list ? erase_world_rows(save, to_string(WorldKind::keys), kKeysName) : Status();
}

void ContentIds::note(TableIndex table, std::int64_t id) {
  if (known_.contains(table)) written_[table].try_emplace(id);
}

void ContentIds::note_all(TableIndex table) {
  if (!known_.contains(table)) return;
  for (const auto& [id, key] : known_.at(table).keys) note(table, id);
}

Status ContentIds::check() {
  for (auto& [table, rows] : written_) {
    const auto& known = known_.at(table).keys;
    const std::map<std::string, std::int64_t>& absent = absent_[table];
    std::set<std::int64_t> changed;
    for (auto& [id, key] : rows) {
      TIDEPOOL_TRY_VALUE(now, key_at(store_.table(table), id));
      key = std::move(now);
      if (const auto old = known.find(id); old != known.end() && old->second != key) changed.insert(id);
      if (const auto old = key ? absent.find(*key) : absent.end(); old != absent.end() && old->second != id)
        changed.insert(old->second);
    }
    if (changed.empty()) continue;
    TIDEPOOL_TRY_VALUE(held, held_keys(table));
    for (const HeldKey& row : held) {
      if (!changed.contains(row.id)) continue;
      return {
          Code::constraint,
          concat(
              row.holder, " refers to ", world_.catalog().tables[table].name, " `", row.key, "` by the id ",
              row.id,
              ", and the new content has no such row; keep it as it was, or change the content while nothing "
              "that refers to it is open")};
    }
  }
  return {};
}

void ContentIds::learn() {
  for (auto& [table, rows] : written_) {
    auto& known = known_.at(table).keys;
    std::map<std::string, std::int64_t>& absent = absent_[table];
    for (const auto& [id, key] : rows) {
      const auto old = known.find(id);
      if (old != known.end() && !key) absent[*old->second] = id;
      if (old != known.end() && key) absent.erase(*old->second);
    }
    for (auto& [id, key] : rows) {
      if (!key) continue;
      // No key is listed twice.
      if (const auto old = absent.extract(*key); old) known.erase(old.mapped());
      known[id] = key;
    }
    shared_.reset();
    is_saved_ = is_saved_ && !in_save_.contains(table);
  }
}

}  // namespace tidepool::detail
