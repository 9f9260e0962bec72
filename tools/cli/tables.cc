// Rows as an aligned table and as CSV.
#include <algorithm>

#include "sql/excerpt.h"
#include "src/base/strings.h"
#include "src/import/columns.h"
#include "src/import/format.h"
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
std::string list_text(const Database& database, const Type& list, const std::byte* cell) {
  std::string elements(detail::load<detail::TextCell>(cell).view());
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

std::string csv_field(const Database& database, const csv::Scalar& scalar, const std::byte* record) {
  const auto is_set = [&](std::uint32_t flag) { return detail::load<bool>(record + flag); };
  if (!std::all_of(scalar.flags.begin(), scalar.flags.end(), is_set)) return "";
  if (scalar.type.kind == TypeKind::handle) {
    const auto handle = detail::load<detail::RawHandle>(record + scalar.offset);
    return database.world().domain(scalar.type.target).is_alive(handle) ? concat(handle.id) : "none";
  }
  if (scalar.type.is_list()) return csv::write_text(list_text(database, scalar.type, record + scalar.offset));
  const std::string text = format_value(database.catalog(), scalar.type, record + scalar.offset);
  return scalar.type.is_text() || text.empty() ? csv::write_text(text) : text;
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
  std::vector<csv::Scalar> scalars;
  for (std::size_t i = 0; i < rows.columns().size(); ++i) {
    const loop::Column& column = rows.columns()[i];
    const std::vector<csv::Scalar> parts =
        csv::scalars_of(database.catalog(), column.name, column.type, rows.record().offsets[i]);
    scalars.insert(scalars.end(), parts.begin(), parts.end());
  }
  std::string text;
  const auto add_line = [&](const auto& field) {
    for (const csv::Scalar& scalar : scalars)
      text += field(scalar) + (&scalar == &scalars.back() ? '\n' : ',');
  };
  add_line([](const csv::Scalar& scalar) { return csv::write_text(scalar.header); });
  for (std::size_t row = 0; row < rows.size(); ++row) {
    add_line([&](const csv::Scalar& scalar) { return csv_field(database, scalar, rows.row(row)); });
  }
  return text;
}

}  // namespace tidepool::cli
