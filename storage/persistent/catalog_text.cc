// The catalog as a file keeps it: a line for each enum, struct, domain, table, column and index.
#include "storage/persistent/catalog_text.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "src/base/former_names.h"
#include "src/base/strings.h"
#include "storage/persistent/row_codec.h"
#include "storage/table/table_conversion.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// Stands for a name that is absent.
constexpr std::string_view kNone = "-";

// By TableKind.
constexpr std::array<std::string_view, 4> kTableWords = {"table", "ephemeral", "event", "singleton"};

std::string as_one_word(const FormerNames& names) {
  return names.empty() ? std::string(kNone) : join_text(names, ",", as_word);
}

class CatalogWriter {
 public:
  explicit CatalogWriter(const Catalog& catalog) : catalog_(catalog) {}

  void add(const TableInfo& table) {
    tables_ += concat("table ", table.name, " ", table.columns[*table.id_column].name, " ",
                      as_one_word(former_names(table)), "\n");
    for (const ColumnInfo& column : table.columns) {
      define(column.type);
      tables_ += concat("column ", column.name, " ", catalog_.spell(column.type), " ",
                        as_one_word(former_names(column)), " ",
                        column.references ? catalog_.tables[*column.references].name : kNone, "\n");
    }
    for (const IndexInfo& index : table.indexes) add(table, index);
  }

  // No frame table may take a name that another has had, so former names need not be kept.
  void add_frame_table(const TableInfo& table) {
    tables_ += concat(kTableWords[static_cast<std::size_t>(table.kind)], " ", table.name);
    if (table.kind == TableKind::ephemeral) {
      tables_ += concat(" ", table.columns[*table.id_column].name, " ", catalog_.domains[table.domain].name,
                        " ", table.removals ? catalog_.tables[*table.removals].name : kNone);
    }
    tables_ += "\n";
    for (ColumnIndex position = 0; position < table.columns.size(); ++position) {
      const ColumnInfo& column = table.columns[position];
      const bool follows_deletes =
          column.on_delete != OnDelete::nothing || (table.hierarchy && table.hierarchy->parent == position);
      define(column.type);
      tables_ += concat("column ", column.name, " ", catalog_.spell(column.type), " - ",
                        follows_deletes ? "on_delete" : kNone, "\n");
    }
  }

  std::string text() const { return types_ + tables_; }

 private:
  void add(const TableInfo& table, const IndexInfo& index) {
    constexpr std::array kKinds = {"lookup", "bucketed", "unique", "sorted_set", "grouped_sorted"};
    tables_ += concat("index ", kKinds[static_cast<std::size_t>(index.kind)]);
    for (const ColumnIndex column : index.columns) tables_ += " " + table.columns[column].name;
    std::string filter = index.filter;
    std::replace(filter.begin(), filter.end(), '\n', ' ');
    std::erase(filter, '\r');
    tables_ += concat(filter.empty() ? "" : " where ", filter, "\n");
  }

  // Each type is defined before its first use.
  void define(const Type& type) {
    if (type.element != nullptr) return define(*type.element);
    const bool is_named = type.kind == TypeKind::enumeration || type.kind == TypeKind::structure;
    if (!is_named || !defined_.emplace(type.kind, type.target).second) return;
    std::string line;
    if (type.kind == TypeKind::enumeration) {
      const EnumInfo& info = catalog_.enums[type.target];
      line = concat("enum ", info.name, " ", catalog_.spell({.kind = info.underlying}));
      for (const EnumInfo::Member& member : info.members) line += concat(" ", member.name, " ", member.value);
    } else {
      line = "struct " + catalog_.structs[type.target].name;
      for (const StructInfo::Field& field : catalog_.structs[type.target].fields) {
        define(field.type);
        line += concat(" ", field.name, " ", catalog_.spell(field.type));
      }
    }
    types_ += line + "\n";
  }

  const Catalog& catalog_;
  std::set<std::pair<TypeKind, std::uint32_t>> defined_;
  std::string types_;
  std::string tables_;
};

// The text comes from a file, so every size and depth is bounded before a layout is made of it.
class CatalogReader {
 public:
  explicit CatalogReader(bool is_frame_state) : is_frame_state_(is_frame_state) {}

  std::optional<Catalog> read(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      if (!read_line(split(line, ' '))) return std::nullopt;
    }
    std::map<std::string_view, TableIndex> positions;
    for (TableIndex table = 0; table < catalog_.tables.size(); ++table)
      positions.emplace(catalog_.tables[table].name, table);
    for (const auto& [table, column, target] : references_) {
      if (const auto found = positions.find(target); found != positions.end())
        catalog_.tables[table].columns[column].references = found->second;
    }
    for (const auto& [table, name] : removals_) {
      const auto found = positions.find(name);
      if (found == positions.end() || !may_hold_removals(catalog_.tables[found->second])) return std::nullopt;
      catalog_.tables[table].removals = found->second;
    }
    const bool has_ids = std::ranges::all_of(catalog_.tables, [](const TableInfo& table) {
      return table.id_column || table.kind == TableKind::event || table.kind == TableKind::singleton;
    });
    return has_ids ? std::optional(std::move(catalog_)) : std::nullopt;
  }

 private:
  using Words = std::vector<std::string_view>;
  /// A type, with an upper bound on its bytes and how deep it nests.
  struct Measured {
    Type type;
    std::uint64_t bytes = sizeof(TextCell);
    std::uint32_t depth = 0;
    std::uint64_t scalars = 1;
  };

  static constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 30;
  static constexpr std::uint32_t kMostDepth = 1000;
  static constexpr std::uint64_t kMostPadding = 8;

  /// These two are for frame state, and are well above what the compiler allows.
  static constexpr std::uint64_t kMostFrameRowBytes = std::uint64_t{1} << 23;
  static constexpr std::uint64_t kMostFrameScalars = std::uint64_t{1} << 21;

  template <class Item>
  static Item with_former_names(Item item, std::string_view word) {
    for (const std::string_view name : word == kNone ? Words() : split(word, ','))
      add_former_name(item, name);
    return item;
  }

  static bool may_hold_removals(const TableInfo& table) {
    return table.kind == TableKind::event && table.columns.size() >= 2;
  }

  bool read_line(const Words& words) {
    if (words.size() < 2) return false;
    if (words[0] == "enum") return words.size() % 2 == 1 && read_enum(words);
    if (words[0] == "struct") return words.size() % 2 == 0 && words.size() > 2 && read_struct(words);
    if (words[0] == "column") return words.size() == 5 && !catalog_.tables.empty() && read_column(words);
    if (is_frame_state_) return words[0] == "domain" ? read_domain(words[1]) : read_frame_table(words);
    if (words[0] != "table" || words.size() != 4) return words[0] == "index";
    start_table(with_former_names(TableInfo{std::string(words[1])}, words[3]), words[2]);
    return true;
  }

  void start_table(TableInfo table, std::string_view id_name) {
    catalog_.tables.push_back(std::move(table));
    id_name_ = id_name;
    row_bytes_ = 0;
    column_names_.clear();
  }

  bool read_domain(std::string_view name) {
    catalog_.domains.push_back({std::string(name)});
    return domains_.emplace(name, domains_.size()).second;
  }

  bool read_frame_table(const Words& words) {
    const auto word = std::ranges::find(kTableWords, words[0]);  // NOLINT(readability-qualified-auto)
    if (word == kTableWords.begin() || word == kTableWords.end() || !table_names_.insert(words[1]).second)
      return false;
    TableInfo table{.name = std::string(words[1]),
                    .kind = static_cast<TableKind>(word - kTableWords.begin())};
    if (table.kind != TableKind::ephemeral) return start_table(std::move(table), {}), words.size() == 2;
    if (words.size() != 5 || !domains_.contains(words[3])) return false;
    const auto index = static_cast<TableIndex>(catalog_.tables.size());
    table.domain = domains_[words[3]];
    catalog_.domains[table.domain].tables.push_back(index);
    catalog_.domains[table.domain].implicit |= words[1] == words[3];
    if (words[4] != kNone) removals_.emplace_back(index, words[4]);
    start_table(std::move(table), words[2]);
    return true;
  }

  bool read_enum(const Words& words) {
    const std::optional<Measured> underlying = read_type(words[2]);
    if (!underlying || !underlying->type.is_integer()) return false;
    EnumInfo info{std::string(words[1]), underlying->type.kind};
    for (std::size_t i = 3; i < words.size(); i += 2) {
      if (!parse_into(words[i + 1], info.members.emplace_back(EnumInfo::Member{std::string(words[i])}).value))
        return false;
    }
    named_[words[1]] = {
        {.kind = TypeKind::enumeration, .target = static_cast<std::uint32_t>(catalog_.enums.size())}};
    catalog_.enums.push_back(std::move(info));
    return true;
  }

  bool read_struct(const Words& words) {
    Measured whole{
        {.kind = TypeKind::structure, .target = static_cast<std::uint32_t>(catalog_.structs.size())}};
    StructInfo info{std::string(words[1])};
    for (std::size_t i = 2; i < words.size(); i += 2) {
      const std::optional<Measured> field = read_type(words[i + 1]);
      if (!field || is_unbounded(field->type.kind)) return false;
      info.fields.push_back({std::string(words[i]), field->type});
      whole.bytes += field->bytes + kMostPadding;
      whole.scalars += field->scalars;
      whole.depth = std::max(whole.depth, field->depth + 1);
    }
    if (whole.bytes > kMostBytes || has_too_many_scalars(whole)) return false;
    catalog_.structs.push_back(std::move(info));
    whole.bytes = extent_of(catalog_, whole.type).size;
    named_[words[1]] = whole;
    return true;
  }

  bool read_column(const Words& words) {
    const std::optional<Measured> measured = read_type(words[2]);
    if (!measured ||
        (row_bytes_ += measured->bytes + kMostPadding) > (is_frame_state_ ? kMostFrameRowBytes : kMostBytes))
      return false;
    TableInfo& table = catalog_.tables.back();
    const auto column = static_cast<ColumnIndex>(table.columns.size());
    const Type& type = measured->type;
    table.columns.push_back(with_former_names(ColumnInfo{std::string(words[1]), type}, words[3]));
    if (!id_name_.empty() && words[1] == id_name_ && type.is_integer() && !type.nullable)
      table.id_column = column;
    if (!is_frame_state_) return references_.emplace_back(catalog_.tables.size() - 1, column, words[4]), true;
    if (words[4] != kNone) table.columns.back().on_delete = OnDelete::clear;
    return column_names_.insert(words[1]).second;
  }

  bool has_too_many_scalars(const Measured& measured) const {
    return is_frame_state_ && measured.scalars > kMostFrameScalars;
  }

  std::optional<Measured> read_plain_type(std::string_view name) const {
    if (const auto found = named_.find(name); found != named_.end()) return found->second;
    constexpr std::string_view kHandle = "handle(";
    if (name.starts_with(kHandle) && name.ends_with(')')) {
      const auto found = domains_.find(name.substr(kHandle.size(), name.size() - kHandle.size() - 1));
      if (found == domains_.end()) return std::nullopt;
      return Measured{{.kind = TypeKind::handle, .target = found->second}, sizeof(RawHandle)};
    }
    constexpr std::string_view kInline = "string(";
    Type type{.kind = TypeKind::inline_string};
    std::uint16_t length = 0;
    if (name.starts_with(kInline) && name.ends_with(')') &&
        parse_into(name.substr(kInline.size(), name.size() - kInline.size() - 1), length)) {
      type.length = length;
      return Measured{type, extent_of(catalog_, type).size};
    }
    for (const KindInfo& info : kKinds) {
      type.kind = info.kind;
      if (!name.empty() && info.name == name && info.kind != TypeKind::handle)
        return Measured{type, extent_of(catalog_, type).size};
    }
    return std::nullopt;
  }

  // A plain type, then any number of `?` and `[N]`.
  std::optional<Measured> read_type(std::string_view word) const {
    std::size_t at = std::min(word.find_first_of("?["), word.size());
    std::optional<Measured> measured = read_plain_type(word.substr(0, at));
    for (; measured && at < word.size(); ++at) {
      Type& type = measured->type;
      if (word[at] == '?') {
        type.nullable = true;
        measured->bytes += kMostPadding;
        continue;
      }
      const std::size_t end = word.find(']', at);
      if (word.substr(at, 2) == "[]" && !type.is_unbounded()) {
        type = Type::list_of(type);
        measured->bytes = sizeof(TextCell);
        ++at;
        continue;
      }
      std::uint32_t length = 0;
      if (word[at] != '[' || end == std::string_view::npos ||
          !parse_into(word.substr(at + 1, end - at - 1), length) || length == 0 || is_unbounded(type.kind) ||
          ++measured->depth > kMostDepth || (measured->bytes *= length) > kMostBytes) {
        return std::nullopt;
      }
      type = Type::array_of(type, length);
      measured->scalars *= length;
      if (has_too_many_scalars(*measured)) return std::nullopt;
      at = end;
    }
    return measured && measured->depth <= kMostDepth ? measured : std::nullopt;
  }

  const bool is_frame_state_;
  Catalog catalog_;
  std::map<std::string_view, DomainIndex> domains_;
  std::set<std::string_view> table_names_;
  std::set<std::string_view> column_names_;
  std::vector<std::pair<TableIndex, std::string_view>> removals_;
  std::map<std::string_view, Measured> named_;
  std::vector<std::tuple<std::size_t, ColumnIndex, std::string_view>> references_;
  std::string_view id_name_;
  std::uint64_t row_bytes_ = 0;
};

}  // namespace

std::string serialise_catalog(const Catalog& catalog, std::span<const RowCodec* const> tables) {
  std::map<std::string_view, const TableInfo*> by_name;
  for (const RowCodec* table : tables) by_name[table->shape().info.name] = &table->shape().info;
  CatalogWriter writer(catalog);
  for (const auto& [name, table] : by_name) writer.add(*table);
  return writer.text();
}

std::string serialise_catalog(const Catalog& catalog) {
  CatalogWriter writer(catalog);
  for (const TableInfo& table : catalog.tables) writer.add(table);
  return writer.text();
}

std::optional<Catalog> parse_catalog(std::string_view text) { return CatalogReader(false).read(text); }

TableInfo without_lent_columns(const TableInfo& table) {
  if (table.layout != Layout::external) return table;
  return {.name = table.name,
          .kind = table.kind,
          .columns = {table.columns[*table.id_column]},
          .id_column = 0,
          .domain = table.domain};
}

std::string serialise_frame_catalog(const Catalog& catalog) {
  std::string domains;
  for (const DomainInfo& domain : catalog.domains) domains += concat("domain ", domain.name, "\n");
  CatalogWriter writer(catalog);
  for (const TableInfo& table : catalog.tables) {
    if (table.kind != TableKind::persistent) writer.add_frame_table(without_lent_columns(table));
  }
  return domains + writer.text();
}

std::optional<Catalog> parse_frame_catalog(std::string_view text) { return CatalogReader(true).read(text); }

}  // namespace tidepool::detail
