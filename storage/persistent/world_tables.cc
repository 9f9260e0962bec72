// A world's row has the sum of its pieces' hashes, and a hash of its own values. So a world is checked as it
// is read, and opening a save reads none.
#include "storage/persistent/world_tables.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "storage/persistent/row_codec.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// A long part is cut into pieces, so that SQLite's limit on a value is no limit on a world.
constexpr std::size_t kPieceSize = std::size_t{1} << 20;

constexpr const char* kWorldsTable = "tidepool_worlds";
constexpr const char* kPartsTable = "tidepool_world_parts";
constexpr const char* kCreateWorldTables =
    "CREATE TABLE IF NOT EXISTS tidepool_worlds (kind TEXT NOT NULL, name TEXT NOT NULL, "
    "saved_at INTEGER NOT NULL, frame INTEGER NOT NULL, bytes INTEGER NOT NULL, "
    "schema_version INTEGER NOT NULL, parts_sum INTEGER NOT NULL, checksum INTEGER NOT NULL, "
    "UNIQUE (kind, name));"
    "CREATE TABLE IF NOT EXISTS tidepool_world_parts (kind TEXT NOT NULL, name TEXT NOT NULL, "
    "part TEXT NOT NULL, number INTEGER NOT NULL, piece INTEGER NOT NULL, bytes BLOB NOT NULL, "
    "UNIQUE (kind, name, part, number, piece))";

std::string of_world(std::string_view kind, std::string_view name) {
  return concat(" WHERE kind = ", quoted_text(kind), " AND name = ", quoted_text(name));
}

// False if the file has never had a world.
Result<bool> has_world_tables(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(has_worlds, has_table(connection, kWorldsTable,
                                           {{"kind"},
                                            {"name"},
                                            {"saved_at"},
                                            {"frame"},
                                            {"bytes"},
                                            {"schema_version"},
                                            {"parts_sum"},
                                            {"checksum"}}));
  TIDEPOOL_TRY_VALUE(has_parts, has_table(connection, kPartsTable,
                                          {{"kind"}, {"name"}, {"part"}, {"number"}, {"piece"}, {"bytes"}}));
  if (has_worlds == has_parts) return has_worlds;
  return damaged(connection.name(),
                 concat("it has lost its table ", has_worlds ? kPartsTable : kWorldsTable));
}

/// A row of `tidepool_worlds`.
struct WorldRow {
  std::string kind;
  SavedWorld about;
  std::uint64_t parts_sum = 0;
  bool is_whole = true;
};

Result<std::vector<WorldRow>> read_world_rows(const Connection& connection, const std::string& condition) {
  std::vector<WorldRow> rows;
  TIDEPOOL_TRY_VALUE(exists, has_world_tables(connection));
  if (!exists) return rows;
  const auto take = [&](std::span<const SqlValue> row) {
    rows.push_back({std::string(row[0].bytes),
                    {std::string(row[1].bytes), DateTime{row[2].number}, row[3].number,
                     static_cast<std::uint64_t>(row[4].number), static_cast<std::uint32_t>(row[5].number)},
                    static_cast<std::uint64_t>(row[6].number),
                    checksum_of(row.first(7)) == static_cast<std::uint64_t>(row[7].number)});
    return Status();
  };
  TIDEPOOL_TRY(each_sql_row(
      connection,
      "SELECT kind, name, saved_at, frame, bytes, schema_version, parts_sum, checksum FROM tidepool_worlds" +
          condition,
      take));
  return rows;
}

Status damaged_world(const Connection& connection, const WorldRow& world) {
  return damaged(connection.name(),
                 concat("its ", world.kind, " `", world.about.name, "` is not as it was saved"));
}

// `visit` gets the name, number, piece and bytes of each, in that order.
template <class Visit>
Status each_piece(const Connection& connection, const WorldRow& world, Visit visit) {
  std::uint64_t sum = 0;
  const Status read =
      each_sql_row(connection,
                   concat("SELECT part, number, piece, bytes FROM tidepool_world_parts",
                          of_world(world.kind, world.about.name), " ORDER BY part, number, piece"),
                   [&](std::span<const SqlValue> piece) {
                     sum += checksum_of(piece);
                     return visit(piece), Status();
                   });
  if (!read && read.code() != Code::corrupt) return read;
  return read && world.is_whole && sum == world.parts_sum ? Status() : damaged_world(connection, world);
}

class WorldWriter {
 public:
  WorldWriter(const Connection& connection, const WorldWrite& write)
      : connection_(connection),
        write_(write),
        kind_(SqlValue::text(to_string(write.kind))),
        name_(SqlValue::text(write.about.name)) {}

  /// Returns the checksum of its row.
  Result<std::uint64_t> run() {
    TIDEPOOL_TRY(find_old_pieces());
    const auto put_part = [this](std::string_view part, std::uint32_t number,
                                 std::string_view bytes) -> Status {
      for (std::int64_t piece = 0; piece == 0 || !bytes.empty(); ++piece) {
        TIDEPOOL_TRY(put_piece(part, number, piece, bytes.substr(0, kPieceSize)));
        bytes.remove_prefix(std::min(kPieceSize, bytes.size()));
      }
      return {};
    };
    TIDEPOOL_TRY(write_.encode(write_.events, put_part));
    for (const auto& [key, row] : old_pieces_)
      TIDEPOOL_TRY(run(erase_, "DELETE FROM tidepool_world_parts WHERE rowid = ?", {SqlValue::integer(row)}));
    return put_row();
  }

 private:
  Status prepare(Statement& statement, std::string_view sql) const {
    if (statement) return {};
    TIDEPOOL_TRY_VALUE(prepared, connection_.prepare(sql));
    statement = std::move(prepared);
    return {};
  }
  Status run(Statement& statement, std::string_view sql, Connection::Arguments values) const {
    TIDEPOOL_TRY(prepare(statement, sql));
    return run_with(connection_, statement, {values.begin(), values.size()});
  }

  Status find_old_pieces() {
    return each_sql_row(
        connection_,
        "SELECT part, number, piece, rowid FROM tidepool_world_parts" + of_world(kind_.bytes, name_.bytes),
        [&](std::span<const SqlValue> row) {
          old_pieces_.insert({{std::string(row[0].bytes), row[1].number, row[2].number}, row[3].number});
          return Status();
        });
  }

  // It compares the bytes themselves, so a piece that has been damaged in the file is written again.
  Result<bool> holds(std::int64_t row, const SqlValue& bytes) {
    TIDEPOOL_TRY(prepare(select_, "SELECT bytes FROM tidepool_world_parts WHERE rowid = ?"));
    TIDEPOOL_TRY(connection_.check(select_.bind(0, SqlValue::integer(row))));
    TIDEPOOL_TRY_VALUE(has_row, connection_.step(select_));
    const bool is_same = has_row && select_.column(0) == bytes;
    select_.reset();
    return is_same;
  }

  Status put_piece(std::string_view part, std::uint32_t number, std::int64_t piece, std::string_view bytes) {
    const std::array values = {SqlValue::text(part), SqlValue::integer(number), SqlValue::integer(piece),
                               SqlValue::blob(bytes)};
    parts_sum_ += checksum_of(values);
    size_ += static_cast<std::int64_t>(bytes.size());
    const auto old = old_pieces_.find({std::string(part), number, piece});
    if (old == old_pieces_.end()) {
      return run(insert_,
                 "INSERT INTO tidepool_world_parts (kind, name, part, number, piece, bytes) VALUES (?, ?, ?, "
                 "?, ?, ?)",
                 {kind_, name_, values[0], values[1], values[2], values[3]});
    }
    const std::int64_t row = old->second;
    old_pieces_.erase(old);
    TIDEPOOL_TRY_VALUE(is_same, holds(row, values[3]));
    if (is_same) return {};
    return run(update_, "UPDATE tidepool_world_parts SET bytes = ? WHERE rowid = ?",
               {values[3], SqlValue::integer(row)});
  }

  Result<std::uint64_t> put_row() const {
    const SavedWorld& about = write_.about;
    std::vector<SqlValue> row = {kind_, name_};
    for (const std::int64_t number :
         {about.saved_at.microseconds, about.frame, size_, std::int64_t{about.schema_version},
          static_cast<std::int64_t>(parts_sum_)})
      row.push_back(SqlValue::integer(number));
    const std::uint64_t checksum = checksum_of(row);
    row.push_back(SqlValue::integer(static_cast<std::int64_t>(checksum)));
    TIDEPOOL_TRY_VALUE(
        replace, connection_.prepare("REPLACE INTO tidepool_worlds (kind, name, saved_at, frame, bytes, "
                                     "schema_version, parts_sum, checksum) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"));
    TIDEPOOL_TRY(run_with(connection_, replace, row));
    return checksum;
  }

  const Connection& connection_;
  const WorldWrite& write_;
  const SqlValue kind_;
  const SqlValue name_;
  /// The row of each piece that the name had, and that the new world has not yet been found to have.
  std::multimap<std::tuple<std::string, std::int64_t, std::int64_t>, std::int64_t> old_pieces_;
  Statement select_, insert_, update_, erase_;
  std::uint64_t parts_sum_ = 0;
  std::int64_t size_ = 0;
};

}  // namespace

std::string_view to_string(WorldKind kind) {
  return kind == WorldKind::world ? "world" : kind == WorldKind::scene ? "scene" : "keys";
}

std::string vouched_keys_name(WorldKind kind, std::string_view name) {
  return concat(to_string(kind), " ", name);
}

Result<bool> has_saved_worlds(const Connection& connection) {
  TIDEPOOL_TRY_VALUE(rows, read_world_rows(connection, ""));
  return std::ranges::any_of(rows,
                             [](const WorldRow& row) { return row.kind != to_string(WorldKind::keys); });
}

bool is_world_table(std::string_view name) { return name == kWorldsTable || name == kPartsTable; }

void merge_writes(WorldWrites& writes, const WorldWrites& later) {
  for (const std::shared_ptr<WorldWrite>& write : later) {
    std::erase_if(writes, [&](const std::shared_ptr<WorldWrite>& earlier) {
      return earlier->kind == write->kind && earlier->about.name == write->about.name;
    });
    writes.push_back(write);
  }
}

Status erase_world_rows(const Connection& connection, std::string_view kind, std::string_view name) {
  for (const char* table : {kWorldsTable, kPartsTable}) {
    TIDEPOOL_TRY(connection
                     .query(concat("DELETE FROM ", table, " WHERE kind = ? AND name = ?"),
                            {SqlValue::text(kind), SqlValue::text(name)})
                     .status());
  }
  return {};
}

Result<std::uint64_t> write_worlds(const Connection& connection, const WorldWrites& writes) {
  std::uint64_t hash = 0;
  if (writes.empty()) return hash;
  TIDEPOOL_TRY(connection.execute(kCreateWorldTables));
  TIDEPOOL_TRY(has_world_tables(connection).status());
  for (const std::shared_ptr<WorldWrite>& write : writes) {
    if (write->kind != WorldKind::keys)
      TIDEPOOL_TRY(erase_world_rows(connection, to_string(WorldKind::keys),
                                    vouched_keys_name(write->kind, write->about.name)));
    if (!write->encode) {
      TIDEPOOL_TRY(erase_world_rows(connection, to_string(write->kind), write->about.name));
      hash = scramble(hash) + hash_bytes(write->about.name);
      continue;
    }
    TIDEPOOL_TRY_VALUE(checksum, WorldWriter(connection, *write).run());
    hash = scramble(hash) + checksum;
  }
  return hash;
}

// The table is scanned, since a damaged name would hide its row from a search.
Result<std::vector<SavedWorld>> list_worlds(const Connection& connection, WorldKind kind) {
  TIDEPOOL_TRY_VALUE(rows, read_world_rows(connection, ""));
  std::vector<SavedWorld> worlds;
  for (WorldRow& row : rows) {
    if (!row.is_whole) return damaged_world(connection, row);
    if (row.kind == to_string(kind)) worlds.push_back(std::move(row.about));
  }
  std::ranges::sort(worlds, {}, &SavedWorld::name);
  return worlds;
}

Result<Parts> read_world(const Connection& connection, WorldKind kind, std::string_view name) {
  TIDEPOOL_TRY_VALUE(rows, read_world_rows(connection, of_world(to_string(kind), name)));
  if (rows.empty()) {
    TIDEPOOL_TRY_VALUE(all, list_worlds(connection, kind));
    if (std::ranges::count(all, name, &SavedWorld::name) == 0) return Status(Code::not_found, {});
    return damaged(connection.name(), "the index of its worlds is damaged");
  }
  std::map<std::pair<std::string, std::uint32_t>, std::string> joined;
  TIDEPOOL_TRY(each_piece(connection, rows[0], [&](std::span<const SqlValue> piece) {
    joined[{std::string(piece[0].bytes), static_cast<std::uint32_t>(piece[1].number)}] += piece[3].bytes;
  }));
  Parts parts;
  for (auto& [key, bytes] : joined) parts.keep(key.first, key.second, std::move(bytes));
  return parts;
}

Status check_worlds(const Connection& connection, const OnDamagedWorld& on_damage) {
  TIDEPOOL_TRY_VALUE(rows, read_world_rows(connection, ""));
  for (const WorldRow& row : rows) {
    Status checked = row.is_whole ? each_piece(connection, row, [](std::span<const SqlValue> /*piece*/) {})
                                  : damaged_world(connection, row);
    TIDEPOOL_TRY(checked.code() == Code::corrupt ? on_damage(row.kind, row.about.name, std::move(checked))
                                                 : checked);
  }
  return {};
}

}  // namespace tidepool::detail
