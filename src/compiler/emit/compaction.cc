// Compacted rows as C++.
#include "src/compiler/emit/compaction.h"

#include <algorithm>

#include "src/base/strings.h"

namespace tidepool::emit {

CompactionWriter::CompactionWriter(const PartWriter& part, const loop::Loop& node,
                                   const LaneWriter::Totals& totals, const std::string& lanes)
    : PartWriter(part) {
  using detail::concat;
  list_cells(node);
  const std::string index = locals_.fresh("index");
  const auto place = [&](std::string_view type, const std::string& array) {
    return concat("<detail::GatheredCell<", type, ">>(LaneRow{bytes_of(", array, "), ", index, ", 0}");
  };
  out_.line("detail::CompactedRows ", rows_, ";");
  out_.open("const auto ", run_, " = [&]() HWY_ATTR");
  out_.line("using L = ", lanes, ";");
  LaneWriter::CopiedRows copied;
  for (const loop::RowId row : loop::rows_of(node))
    copied[row].ids = concat("L::get", place("std::int32_t", rows_ + ".ids"), ")");
  for (const Copy& item : copies_) {
    const std::string_view type = cpp_kind(loop::kind_of(item.cell.type));
    out_.line("Gathered<", type, "> ", item.array, "{};");
    copied[item.row].cells[{item.cell.column, item.cell.offset}] =
        concat("L::get", place(type, item.array), ")");
    copied[item.row].stores[{item.cell.column, item.cell.offset}] = "L::set" + place(type, item.array);
  }
  copy(node, false);
  out_.open("L::each_masked(0, ", rows_, ".lanes(), [&](std::size_t ", index, ", auto live) HWY_ATTR");
  LaneWriter(*this, {}, std::move(copied)).write(node.vectors->body, totals, "live");
  out_.close(");");
  copy(node, true);
  out_.close(";");
}

void CompactionWriter::list_cells(const loop::Loop& node) {
  const std::vector<loop::RowId> scanned = loop::rows_of(node);
  const auto note = [&](loop::RowId row, const loop::Cell& cell, bool is_stored) {
    if (std::ranges::count(scanned, row) == 0) return;
    auto known = std::ranges::find_if(
        copies_, [&](const Copy& item) { return item.row == row && loop::is_same_cell(item.cell, cell); });
    if (known == copies_.end()) {
      const std::string name = detail::concat(
          locals_.row(row), "_", locals_.table_info(row).columns[cell.column].name, cell.path, "_lanes");
      known = copies_.insert(known, {row, cell, locals_.fresh(name)});
    }
    known->is_stored |= is_stored;
  };
  loop::for_each_node(node.vectors->body, [&](const loop::Node& item) {
    if (item.op == loop::Op::load) note(static_cast<loop::RowId>(item.number), item.cell, false);
  });
  loop::for_each_statement(node.vectors->body, [&](const loop::Statement& statement) {
    if (const auto* store = std::get_if<loop::Store>(&statement.node)) note(store->row, store->cell, true);
  });
}

void CompactionWriter::copy(const loop::Loop& node, bool is_back) {
  const std::string lane = locals_.fresh("lane");
  out_.open("for (std::size_t ", lane, " = 0; ", lane, " < ", rows_, ".count; ++", lane, ")");
  for (const loop::RowId row : loop::rows_of(node))
    out_.line(locals_.declared_row(row), locals_.table_of(row).view, ".at(", rows_, ".ids.values[", lane,
              "]);");
  for (const Copy& item : copies_) {
    const std::string value = detail::concat(item.array, ".values[", lane, "]");
    if (!is_back) out_.line(value, " = ", exprs_.load(item.row, item.cell), ";");
    if (is_back && item.is_stored)
      out_.line(locals_.cell(item.row, item.cell), "::set(", locals_.row(item.row), ", ", value, ");");
  }
  out_.close();
}

}  // namespace tidepool::emit
