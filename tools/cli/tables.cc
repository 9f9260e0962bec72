// Rows as an aligned table and as CSV.
#include <algorithm>

#include "sql/excerpt.h"
#include "src/base/strings.h"
#include "src/import/columns.h"
#include "src/import/csv_format.h"
#include "tidepool/detail/cells.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"
#include "tidepool/detail/value_text.h"
#include "tools/cli/output.h"

namespace tidepool::cli {
namespace {

using detail::concat;

// Control characters would break the table's lines, or command the terminal.
std::string printable(std::string_view text) {
  std::string out;
  for (const char letter : text) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7F';
    out += !is_control      ? std::string(1, letter)
           : letter == '\n' ? "\\n"
           : letter == '\t' ? "\\t"
                            : "\\x" + format_hex({&letter, 1});
  }
  return out;
}

// A handle is loaded by its id alone, so one whose entity is gone must not keep it.
std::string list_text(const Database& database, const Type& list, std::string_view bytes) {
  std::string elements(bytes);
  const std::size_t stride = detail::extent_of(database.catalog(), *list.element).size;
  for (const detail::HandlePlace& place : detail::handles_in(database.catalog(), list)) {
    for (std::size_t offset = place.offset; offset < elements.size(); offset += stride) {
      auto* const handle = reinterpret_cast<std::byte*>(&elements[offset]);
      if (!database.world().domain(place.domain).is_alive(detail::load<detail::RawHandle>(handle)))
        detail::store(handle, detail::RawHandle());
    }
  }
  const detail::TextCell living = detail::TextCell::of(elements);
  return format_value(database.catalog(), list, reinterpret_cast<const std::byte*>(&living));
}

std::string csv_cell(const Database& database, const sheets::Part& part, const std::byte* record) {
  const auto is_set = [&](std::uint32_t flag) { return detail::load<bool>(record + flag); };
  if (!std::ranges::all_of(part.flags, is_set)) return "";
  const std::byte* const value = record + part.offset;
  if (part.type.kind == TypeKind::handle) {
    const auto handle = detail::load<detail::RawHandle>(value);
    return database.world().domain(part.type.target).is_alive(handle) ? concat(handle.id) : "none";
  }
  if (part.type.is_list())
    return sheets::write_text(list_text(database, part.type, detail::load<detail::TextCell>(value).view()));
  if (part.type.is_composite()) {
    const std::string_view bytes(reinterpret_cast<const char*>(value),
                                 detail::extent_of(database.catalog(), part.type).size);
    const std::string alone = list_text(database, Type::list_of(part.type), bytes);
    return sheets::write_text(std::string_view(alone).substr(1, alone.size() - 2));
  }
  const std::string text = format_value(database.catalog(), part.type, value);
  const bool is_word =
      part.type.is_text() || (part.type.kind == TypeKind::enumeration && !text.starts_with('-'));
  return is_word || text.empty() ? sheets::write_text(text) : text;
}

// A cell for each scalar, except that a nullable value with only nullable scalars stays whole: blank cells
// could not tell its null from theirs.
void add_cells(std::span<const sheets::Part> parts, std::vector<sheets::Part>& cells) {
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const sheets::Part& part = parts[i];
    const auto shows_it = [&](const sheets::Part& inner) {
      return !inner.type.is_composite() && inner.flags == part.flags;
    };
    const bool is_nullable = !part.flags.empty() && (i == 0 || parts[i - 1].flags != part.flags);
    if (part.type.is_composite() &&
        (!is_nullable || std::ranges::any_of(parts.subspan(i + 1, part.inner), shows_it)))
      continue;
    cells.push_back(part);
    i += part.inner;
  }
}

}  // namespace

std::string rows_as_table(const Catalog& catalog, const compiler::ResultSet& rows) {
  const std::vector<loop::Column>& columns = rows.columns();
  if (columns.empty()) return "";
  std::vector<std::vector<std::string>> lines(rows.size() + 2);
  std::vector<std::size_t> widths(columns.size());
  for (std::size_t i = 0; i < columns.size(); ++i) {
    lines[0].push_back(printable(columns[i].name));
    widths[i] = sql::display_width(lines[0][i]);
    for (std::size_t row = 0; row < rows.size(); ++row) {
      lines[row + 2].push_back(printable(format_value(catalog, columns[i].type, rows.cell(row, i))));
      widths[i] = std::max(widths[i], sql::display_width(lines[row + 2][i]));
    }
    lines[1].emplace_back(widths[i], '-');
  }
  std::string text;
  for (const std::vector<std::string>& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::string padding(widths[i] - sql::display_width(line[i]), ' ');
      const bool is_last = i + 1 == line.size();
      text += columns[i].type.is_number() ? padding + line[i] : is_last ? line[i] : line[i] + padding;
      text += is_last ? "\n" : "  ";
    }
  }
  return concat(text, "(", rows.size(), rows.size() == 1 ? " row)\n" : " rows)\n");
}

std::string rows_as_csv(const Database& database, const compiler::ResultSet& rows) {
  std::vector<sheets::Part> parts;
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    const loop::Column& column = rows.columns()[i];
    add_cells(sheets::parts_of(database.catalog(), column.name, column.type, rows.record().offsets[i]),
              parts);
  }
  if (parts.empty()) return "";
  std::string text =
      join_text(parts, ",", [](const sheets::Part& part) { return sheets::write_heading(part.header); }) +
      "\n";
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const std::string line = join_text(
        parts, ",", [&](const sheets::Part& part) { return csv_cell(database, part, rows.row(row)); });
    text += concat(line.size() + 1 == parts.size() ? sheets::kNullRow : "", line, "\n");
  }
  return text;
}

}  // namespace tidepool::cli
