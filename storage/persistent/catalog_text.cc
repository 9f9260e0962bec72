// The catalog as a file keeps it: a line for each enum, struct, table, column and index.
#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>

#include "src/base/strings.h"
#include "storage/persistent/stored_schema.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {
namespace {

// Stands for a name that is absent.
constexpr std::string_view kNone = "-";

class CatalogWriter {
 public:
  explicit CatalogWriter(const Catalog& catalog) : catalog_(catalog) {}

  void add(const TableInfo& table) {
    tables_ += concat("table ", table.name, " ", table.columns[*table.id_column].name, " ",
                      as_word(table.renamed_from), "\n");
    for (const ColumnInfo& column : table.columns) {
      define(column.type);
      tables_ +=
          concat("column ", column.name, " ", catalog_.spell(column.type), " ", as_word(column.renamed_from),
                 " ", column.references ? catalog_.tables[*column.references].name : kNone, "\n");
    }
    for (const IndexInfo& index : table.indexes) add(table, index);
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
    const bool has_ids = std::all_of(catalog_.tables.begin(), catalog_.tables.end(),
                                     [](const TableInfo& table) { return table.id_column.has_value(); });
    return has_ids ? std::optional(std::move(catalog_)) : std::nullopt;
  }

 private:
  using Words = std::vector<std::string_view>;
  /// A type, with an upper bound on its bytes and how deep it nests.
  struct Measured {
    Type type;
    std::uint64_t bytes = sizeof(TextCell);
    std::uint32_t depth = 0;
  };

  static constexpr std::uint64_t kMostBytes = std::uint64_t{1} << 30;
  static constexpr std::uint32_t kMostDepth = 1000;
  static constexpr std::uint64_t kMostPadding = 8;

  static std::string name_or_empty(std::string_view word) { return std::string(word == kNone ? "" : word); }

  bool read_line(const Words& words) {
    if (words.size() < 2) return false;
    if (words[0] == "enum") return words.size() % 2 == 1 && read_enum(words);
    if (words[0] == "struct") return words.size() % 2 == 0 && read_struct(words);
    if (words[0] == "column") return words.size() == 5 && !catalog_.tables.empty() && read_column(words);
    if (words[0] != "table" || words.size() != 4) return words[0] == "index";
    catalog_.tables.push_back({.name = std::string(words[1]), .renamed_from = name_or_empty(words[3])});
    id_name_ = words[2];
    row_bytes_ = 0;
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
      whole.depth = std::max(whole.depth, field->depth + 1);
    }
    if (whole.bytes > kMostBytes) return false;
    catalog_.structs.push_back(std::move(info));
    whole.bytes = extent_of(catalog_, whole.type).size;
    named_[words[1]] = whole;
    return true;
  }

  bool read_column(const Words& words) {
    const std::optional<Measured> measured = read_type(words[2]);
    if (!measured || (row_bytes_ += measured->bytes + kMostPadding) > kMostBytes) return false;
    TableInfo& table = catalog_.tables.back();
    const auto column = static_cast<ColumnIndex>(table.columns.size());
    const Type& type = measured->type;
    table.columns.push_back(
        {.name = std::string(words[1]), .type = type, .renamed_from = name_or_empty(words[3])});
    references_.emplace_back(catalog_.tables.size() - 1, column, words[4]);
    if (words[1] == id_name_ && type.is_integer() && !type.nullable) table.id_column = column;
    return true;
  }

  std::optional<Measured> read_plain_type(std::string_view name) const {
    if (const auto found = named_.find(name); found != named_.end()) return found->second;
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
        ++at;
        continue;
      }
      std::uint32_t length = 0;
      if (word[at] != '[' || end == std::string_view::npos ||
          !parse_into(word.substr(at + 1, end - at - 1), length) || is_unbounded(type.kind) ||
          ++measured->depth > kMostDepth || (measured->bytes *= length) > kMostBytes) {
        return std::nullopt;
      }
      type = Type::array_of(type, length);
      at = end;
    }
    return measured && measured->depth <= kMostDepth ? measured : std::nullopt;
  }

  Catalog catalog_;
  std::map<std::string_view, Measured> named_;
  std::vector<std::tuple<std::size_t, ColumnIndex, std::string_view>> references_;
  std::string_view id_name_;
  std::uint64_t row_bytes_ = 0;
};

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    parts.push_back(text.substr(0, text.find(separator)));
    text.remove_prefix(std::min(text.size(), parts.back().size() + 1));
  }
  return parts;
}

std::string as_word(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](char letter) { return letter == ' ' || letter == '\n'; }, '_');
  return name.empty() ? std::string(kNone) : name;
}

std::string serialise_catalog(const Catalog& catalog, std::span<const RowCodec* const> tables) {
  std::map<std::string_view, const TableInfo*> by_name;
  for (const RowCodec* table : tables) by_name[table->shape().info.name] = &table->shape().info;
  CatalogWriter writer(catalog);
  for (const auto& [name, table] : by_name) writer.add(*table);
  return writer.text();
}

std::optional<Catalog> parse_catalog(std::string_view text) { return CatalogReader().read(text); }

}  // namespace tidepool::detail
