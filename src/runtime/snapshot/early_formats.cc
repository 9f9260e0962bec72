// Turns a snapshot of format 1 or 2 into today's parts. Those list a table's scalars, so each column's type
// is pieced together from their paths.
#include <algorithm>

#include "src/runtime/snapshot/table_writer.h"
#include "storage/persistent/catalog_text.h"

namespace tidepool::detail {
namespace {

// Stands where a table has its TableKind.
constexpr std::uint8_t kEnumTag = 0xFF;

struct EarlyScalar {
  std::string_view column;
  std::string_view path;
  std::string_view type;
  std::uint32_t size = 0;
  bool follows_deletes = false;
};

struct EarlyTable {
  std::string_view name;
  TableKind kind = TableKind::ephemeral;
  std::string_view domain;
  std::vector<EarlyScalar> scalars = {};
  std::vector<StoredReader> readers = {};
  std::uint32_t count = 0;
  std::string_view rows = {};
};

// Writes the lines of a catalog for one table's columns. The catalog's reader checks them.
class ColumnSpeller {
 public:
  ColumnSpeller(std::span<const EarlyScalar> scalars, std::string& lines) : rest_(scalars), lines_(lines) {}

  void spell_all() {
    while (!rest_.empty()) {
      const EarlyScalar first = rest_[0];
      column_ = first.column;
      const std::string type = spell("", 0);
      lines_ += concat("column ", column_, " ", type, " - ", first.follows_deletes ? "on_delete" : "-", "\n");
    }
  }

 private:
  bool is_next(std::string_view prefix) const {
    return !rest_.empty() && rest_[0].column == column_ && rest_[0].path.starts_with(prefix);
  }
  std::string_view take_scalar() { return std::exchange(rest_, rest_.subspan(1))[0].type; }

  // The value at `path`, which the next scalar is in. It takes at least that one.
  std::string spell(const std::string& path, int depth) {
    constexpr int kMostDepth = 500;
    if (depth == kMostDepth) return std::string(take_scalar());
    if (rest_[0].path == path + "?") {
      take_scalar();
      return is_next(path) ? spell(path, depth + 1) + "?" : "";
    }
    if (is_next(path + "[0]")) return spell_array(path, depth + 1);
    return is_next(path + ".") ? spell_struct(path, depth + 1) : std::string(take_scalar());
  }

  std::string spell_array(const std::string& path, int depth) {
    const std::string element = spell(path + "[0]", depth);
    std::size_t length = 1;
    for (std::string next; is_next(next = concat(path, "[", length, "]")); ++length) {
      while (is_next(next)) take_scalar();
    }
    return concat(element, "[", length, "]");
  }

  std::string spell_struct(const std::string& path, int depth) {
    std::string fields;
    while (is_next(path + ".")) {
      const std::string_view after = rest_[0].path.substr(path.size() + 1);
      const std::string_view field = after.substr(0, after.find_first_of(".[?"));
      fields += concat(" ", field, " ", spell(concat(path, ".", field), depth));
    }
    // Its own name was not kept, and this one can be no enum's.
    std::string name = concat("(struct", lines_.size(), ")");
    lines_ += concat("struct ", name, fields, "\n");
    return name;
  }

  std::span<const EarlyScalar> rest_;
  std::string& lines_;
  std::string_view column_;
};

class EarlyReader {
 public:
  EarlyReader(std::string_view body, std::uint32_t format) : reader_(body), format_(format) {}

  std::optional<Parts> read() && {
    StateHead head;
    head.progress = {{reader_.take<double>(), reader_.take<std::int64_t>(), reader_.take<std::int64_t>()},
                     reader_.take_flag()};
    parts_.keep(kHeadPart, 0, encode_head(head));
    for (std::uint32_t count = reader_.take_count(); count != 0 && reader_.is_sound(); --count) read_domain();
    while (reader_.has_more()) {
      const std::string_view name = reader_.take_text();
      const auto tag = reader_.take<std::uint8_t>();
      tag == kEnumTag ? read_enum(name) : read_table(name, static_cast<TableKind>(tag));
    }
    if (!reader_.is_done()) return std::nullopt;
    for (const EarlyTable& table : tables_) describe(table);
    const std::optional<Catalog> catalog = parse_frame_catalog(lines_);
    if (!catalog || catalog->tables.size() != tables_.size()) return std::nullopt;
    for (TableIndex table = 0; table < tables_.size(); ++table) {
      if (!copy_rows(tables_[table], *catalog, catalog->tables[table])) return std::nullopt;
    }
    parts_.keep(kCatalogPart, 0, std::move(lines_));
    return std::move(parts_);
  }

 private:
  // Its words and its blocks are as they are today.
  void read_domain() {
    constexpr std::size_t kCounterBytes = 9;
    constexpr std::size_t kBlockBytes = 9;
    constexpr std::size_t kWordBytes = 20 + kWordRows * sizeof(std::uint32_t);
    const std::string_view name = reader_.take_text();
    lines_ += concat("domain ", name, "\n");
    std::string ids(reader_.take_bytes(kCounterBytes));
    std::uint32_t words = reader_.take_count();
    const std::string_view entities = reader_.rest();
    for (; words != 0 && reader_.is_sound(); --words) {
      reader_.take_bytes(kWordBytes);
      reader_.take_bytes(static_cast<std::size_t>(std::popcount(reader_.take<std::uint64_t>())) *
                         sizeof(Scene));
    }
    parts_.add(entities_part(name), 0, entities.substr(0, entities.size() - reader_.rest().size()));
    ids += reader_.take_bytes(std::uint64_t{reader_.take_count()} * kBlockBytes);
    parts_.keep(ids_part(name), 0, std::move(ids));
  }

  void read_enum(std::string_view name) {
    const auto kind = reader_.take<std::uint8_t>();
    if (!reader_.expect(kind < std::size(kKinds))) return;
    lines_ += concat("enum ", name, " ", kKinds[kind].name);
    for (std::uint32_t count = reader_.take_count(); count != 0 && reader_.is_sound(); --count) {
      lines_ += concat(" ", reader_.take_text());
      lines_ += concat(" ", reader_.take<std::int64_t>());
    }
    lines_ += "\n";
  }

  void read_table(std::string_view name, TableKind kind) {
    EarlyTable& table = tables_.emplace_back(EarlyTable{name, kind, reader_.take_text()});
    std::uint64_t stride = 0;
    for (std::uint32_t count = reader_.take_count(); count != 0 && reader_.is_sound(); --count) {
      table.scalars.push_back({reader_.take_text(), reader_.take_text(), reader_.take_text(),
                               reader_.take_count(), format_ >= 2 && reader_.take_flag()});
      reader_.expect((stride += table.scalars.back().size) <= kMaxEntityId);
    }
    for (std::uint32_t count = reader_.take_count(); count != 0 && reader_.is_sound(); --count) {
      Lag& lag = table.readers.emplace_back(StoredReader{std::string(reader_.take_text())}).lag;
      if (kind == TableKind::event && format_ >= 2)
        lag = {reader_.take<std::uint64_t>(), reader_.take<std::uint64_t>(), reader_.take<std::uint64_t>()};
    }
    table.count = reader_.take_count();
    reader_.expect(kind == TableKind::ephemeral || kind == TableKind::event ||
                   (kind == TableKind::singleton && table.count == 1 && table.readers.empty()));
    stride += (kind == TableKind::ephemeral ? sizeof(std::uint32_t) : 0) + count_flags(table);
    table.rows = reader_.take_bytes(stride * table.count);
  }

  static std::size_t count_flags(const EarlyTable& table) {
    return table.kind == TableKind::singleton ? 0 : reader_flag(table.kind, table.readers.size());
  }

  // Which table holds another's removals was not kept, but its name and its last column tell.
  std::string_view removals_of(const EarlyTable& table) const {
    const auto is_stem = [](std::string_view name, std::string_view stem) {
      return name.starts_with(stem) && name.find_first_not_of('_', stem.size()) == std::string_view::npos;
    };
    const std::string name = concat("removed_", table.name);
    const auto found = std::ranges::find_if(tables_, [&](const EarlyTable& other) {
      return other.kind == TableKind::event && is_stem(other.name, name) &&
             other.scalars.size() == table.scalars.size() + 2 &&
             is_stem(other.scalars.back().column, "entity");
    });
    return found != tables_.end() ? found->name : "-";
  }

  void describe(const EarlyTable& table) {
    if (table.kind == TableKind::ephemeral) {
      std::string id = "id";
      while (std::ranges::count(table.scalars, id, &EarlyScalar::column) != 0) id += '_';
      lines_ += concat("ephemeral ", table.name, " ", id, " ", table.domain, " ", removals_of(table),
                       "\ncolumn ", id, " int - -\n");
    } else {
      lines_ += concat(table.kind == TableKind::event ? "event " : "singleton ", table.name, "\n");
    }
    ColumnSpeller(table.scalars, lines_).spell_all();
  }

  // The table's scalars with their offsets in a record, if they are just the stored ones.
  static std::optional<std::vector<Leaf>> place_scalars(const EarlyTable& early, const Catalog& catalog,
                                                        const TableInfo& table) {
    const TableLayout layout = lay_out_table(catalog, table);
    std::vector<Leaf> leaves;
    for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
      if (column == table.id_column) continue;
      for (Leaf& leaf : leaves_of(catalog, table.columns[column].type)) {
        if (leaves.size() == early.scalars.size() || leaf.type.is_unbounded()) return std::nullopt;
        const EarlyScalar& scalar = early.scalars[leaves.size()];
        if (scalar.path != leaf.path || scalar.size != leaf.size) return std::nullopt;
        leaf.offset += layout.columns[column].record_offset;
        leaves.push_back(std::move(leaf));
      }
    }
    return leaves.size() == early.scalars.size() ? std::optional(leaves) : std::nullopt;
  }

  bool copy_rows(const EarlyTable& early, const Catalog& catalog, const TableInfo& table) {
    const std::optional<std::vector<Leaf>> leaves = place_scalars(early, catalog, table);
    if (!leaves || table.kind != early.kind) return false;
    const PartSink sink = parts_.keeper();
    HeldIds unknown;
    TableWriter writer(catalog, static_cast<TableIndex>(&table - catalog.tables.data()), early.readers, sink,
                       unknown);
    std::vector<std::byte> record(lay_out_table(catalog, table).record.size);
    ByteReader rows(early.rows);
    for (std::uint32_t row = 0, last = 0; row < early.count; ++row) {
      const std::uint32_t id = early.kind == TableKind::ephemeral ? rows.take_count() : row + 1;
      if (id <= std::exchange(last, id)) return false;
      const std::span<std::uint64_t> flags = writer.add_rows({id, 1, bit_of(id)});
      for (std::uint64_t& flag : flags.first(count_flags(early))) flag |= rows.take_flag() ? bit_of(id) : 0;
      for (const Leaf& leaf : *leaves) {
        const std::byte* const scalar = bytes_of(rows.take_bytes(leaf.size));
        if (leaf.type.kind == TypeKind::inline_string && load_inline_text(scalar).size() > leaf.type.length)
          return false;
        std::copy_n(scalar, leaf.size, &record[leaf.offset]);
      }
      writer.add_record(record.data());
    }
    return writer.finish().ok();
  }

  ByteReader reader_;
  std::uint32_t format_;
  Parts parts_;
  /// The catalog, as text.
  std::string lines_;
  std::vector<EarlyTable> tables_;
};

}  // namespace

std::optional<Parts> upgrade_snapshot(std::string_view body, std::uint32_t format) {
  return EarlyReader(body, format).read();
}

}  // namespace tidepool::detail
