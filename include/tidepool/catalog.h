// A schema as plain data: what the compiler hands the runtime, and what `Database::catalog()` shows.
// Things refer to each other by their position in the owning vector.
// A `renamed_from` is the last name that the schema lists there, or empty, and `earlier_names` are the rest.
// It is there to be read. Members that say "internal" are for the engine, and may change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tidepool/type.h"

namespace tidepool {

/// Positions in Catalog::tables, TableInfo::columns and Catalog::domains.
using TableIndex = std::uint32_t;
using ColumnIndex = std::uint32_t;
using DomainIndex = std::uint32_t;

/// A declared enum. Several members may have one value.
struct EnumInfo {
  struct Member {
    std::string name;
    std::int64_t value = 0;
    std::string renamed_from = {};
    std::vector<std::string> earlier_names = {};

    bool operator==(const Member&) const = default;
  };
  std::string name;
  TypeKind underlying = TypeKind::int32;
  std::vector<Member> members;

  bool operator==(const EnumInfo&) const = default;
};

/// A struct comes after the structs that it contains. It holds no `string`, `binary` or list.
struct StructInfo {
  struct Field {
    std::string name;
    Type type;
    std::string renamed_from = {};
    std::vector<std::string> earlier_names = {};

    bool operator==(const Field&) const = default;
  };
  std::string name;
  std::vector<Field> fields;

  bool operator==(const StructInfo&) const = default;
};

/// What happens to a row when the row or entity that it refers to is deleted.
enum class OnDelete : std::uint8_t { nothing, restrict, cascade, set_null, clear, destroy };

/// One column of a table.
struct ColumnInfo {
  std::string name;
  Type type;
  /// Whether the schema gives a `@default`.
  bool has_default = false;
  /// Internal: the default in the type's memory layout, or the bytes themselves for an unbounded type.
  /// Absent for a default of null and when there is none: a new cell is then all zero, which reads
  /// as 0, empty, `none` or null.
  std::optional<std::vector<std::uint8_t>> default_value;
  /// The table whose id a `@relation` refers to. Enforced between persistent tables only.
  std::optional<TableIndex> references;
  /// For a persistent `@relation`, or a column of handles with `@on_delete` or `@parent`.
  OnDelete on_delete = OnDelete::nothing;
  /// Its `@heading`, or empty.
  std::string heading = {};
  std::string renamed_from;
  std::vector<std::string> earlier_names = {};

  bool operator==(const ColumnInfo&) const = default;
};

/// The `kind` of an `@index` or `@@index`. A grid is described by GridInfo.
enum class IndexKind : std::uint8_t { lookup, bucketed, unique, sorted_set, grouped_sorted };

struct IndexInfo {
  std::string name;
  IndexKind kind = IndexKind::lookup;
  /// The key. A `grouped_sorted` index ends with its `range` column.
  std::vector<ColumnIndex> columns;
  /// A bucketed index holds the keys 0 to buckets - 1.
  std::uint32_t buckets = 0;
  /// A partial index's filter as it was written, or empty.
  std::string filter;
  /// The columns that the filter reads.
  std::vector<ColumnIndex> filter_columns;

  /// Whether it keeps its keys in order, and so serves ranges, sorts and any number of its first columns.
  bool is_sorted() const { return kind == IndexKind::sorted_set || kind == IndexKind::grouped_sorted; }

  bool operator==(const IndexInfo&) const = default;
};

/// A `kind: grid` index of an ephemeral table, or of a persistent one in memory.
struct GridInfo {
  /// A number that is a column, or a field of one.
  struct Axis {
    ColumnIndex column = 0;
    /// Internal: its place in the column's value.
    std::uint32_t offset = 0;
    /// The way to it from the column, such as ".x".
    std::string path;
    TypeKind kind = TypeKind::float32;

    bool operator==(const Axis&) const = default;
  };
  std::string name;
  /// Two or three.
  std::vector<Axis> axes;
  /// The side of a cell.
  double cell = 1;

  bool operator==(const GridInfo&) const = default;
};

/// A `@parent` column. The table also has a lookup index on `parent` and a bucketed one on `depth`.
struct HierarchyInfo {
  ColumnIndex parent = 0;
  ColumnIndex depth = 0;
  std::uint32_t max_depth = 0;

  bool operator==(const HierarchyInfo&) const = default;
};

enum class TableKind : std::uint8_t { persistent, ephemeral, event, singleton };
/// Where an ephemeral table keeps its rows.
enum class Layout : std::uint8_t { aligned, packed, external };
enum class EventLifetime : std::uint8_t { until_read, frame, next_frame };
enum class Residency : std::uint8_t { memory, disk };
/// Which file holds a persistent table: the save, none (`persistence: none`) or the content file. A view is
/// such a table in no file, which the engine alone writes. Its id is its last column.
enum class Backing : std::uint8_t { save, none, content, view };

/// One table of any kind. The members under another kind's heading keep their defaults.
struct TableInfo {
  std::string name;
  TableKind kind = TableKind::persistent;
  std::vector<ColumnInfo> columns;
  /// Absent for events and singletons. An ephemeral id is the entity's id and is not stored.
  std::optional<ColumnIndex> id_column;
  /// Declared indexes, and those that `@unique`, `@parent`, `@on_delete` and `@relation` need.
  std::vector<IndexInfo> indexes;
  /// A planning hint, or 0.
  std::uint64_t capacity = 0;
  /// A hard cap on rows, or 0.
  std::uint64_t max_capacity = 0;

  // Ephemeral tables.
  DomainIndex domain = 0;
  Layout layout = Layout::aligned;
  bool dense_ids = false;
  /// Internal: some declared system looks up one of its rows by handle for each row that it scans.
  bool is_handle_target = false;
  /// Each `@@group`: columns stored interleaved.
  std::vector<std::vector<ColumnIndex>> groups;
  std::optional<HierarchyInfo> hierarchy;
  std::vector<GridInfo> grids;  ///< A persistent table in memory may have these too.
  /// Set by `track: changes`: the event table that `removed()` reads. Its columns are this table's stored
  /// ones, the id, and the entity's handle.
  std::optional<TableIndex> removals;

  // Event tables.
  EventLifetime lifetime = EventLifetime::until_read;

  // Persistent tables.
  /// Its `@key`.
  std::optional<ColumnIndex> key_column = {};
  Residency residency = Residency::memory;

  /// A table of frame state with `none` is left out of saved worlds and scenes.
  Backing backing = Backing::save;
  std::string renamed_from;
  std::vector<std::string> earlier_names = {};

  /// Nothing if no column has exactly this name.
  std::optional<ColumnIndex> find_column(std::string_view column_name) const;

  bool operator==(const TableInfo&) const = default;
};

/// A set of ephemeral tables that share entity ids. A table in no declared domain has an implicit one
/// with the table's name.
struct DomainInfo {
  std::string name;
  std::vector<TableIndex> tables;
  bool implicit = false;
  std::string renamed_from = {};
  std::vector<std::string> earlier_names = {};

  bool operator==(const DomainInfo&) const = default;
};

/// The parts of a frame, in running order.
enum class Phase : std::uint8_t { startup, frame_start, fixed_update, update, late_update, frame_end };
inline constexpr std::size_t kPhaseCount = 6;
/// The name that a schema gives it, which lasts as long as the program.
std::string_view to_string(Phase phase);

enum class AccessMode : std::uint8_t {
  read,    ///< Reads a column, or with no column only which rows exist. Reads events.
  write,   ///< Stores to a column at once, and may read it.
  append,  ///< Sends events.
  record,  ///< Records inserts, deletes or enabling for the next boundary.
  watch,   ///< Asks which rows were changed or added since it last ran.
};

/// One line of a system's manifest.
struct Access {
  TableIndex table = 0;
  std::optional<ColumnIndex> column;
  AccessMode mode = AccessMode::read;

  bool operator==(const Access&) const = default;
};

/// A system's options, and the manifest of what it touches.
struct SystemInfo {
  std::string name;
  /// Absent for an `on call` system.
  std::optional<Phase> phase;
  /// Names of systems or groups.
  std::vector<std::string> before;
  std::vector<std::string> after;
  std::vector<std::string> prefer_before;
  /// A path such as "ai.combat", which is inside the group "ai". Empty for none.
  std::string group;
  std::uint32_t every = 1;
  std::vector<Access> access;

  bool operator==(const SystemInfo&) const = default;
};

/// Internal: from `first_line` on, the lines of Catalog::source are those of a file from `line` on.
struct SourceRun {
  std::uint32_t first_line = 1;
  /// Without its folder.
  std::string file;
  std::uint32_t line = 1;
};

/// An open database's never changes, so any thread may read it for as long as that is open. After a reload
/// it still has the systems and the source that the database was opened with.
struct Catalog {
  std::vector<EnumInfo> enums;
  std::vector<StructInfo> structs;
  std::vector<TableInfo> tables;
  std::vector<DomainInfo> domains;
  /// Declared systems, in declaration order.
  std::vector<SystemInfo> systems;
  /// The schema's text, with that of its imports in place of the `import` lines.
  std::string source;
  /// Internal: which of its files declares each table, if there are several.
  std::string origins = {};
  /// Internal: in the order of `source`.
  std::vector<SourceRun> source_runs = {};

  /// Nothing if no table has exactly this name.
  std::optional<TableIndex> find_table(std::string_view name) const;
  /// The type as a schema spells it, such as "float[3]?".
  std::string spell(const Type& type) const;
};

}  // namespace tidepool
