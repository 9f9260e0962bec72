// Windows of ids, gathers and scalar tails as C++.
#include "src/compiler/emit/lane_lookups.h"

#include <algorithm>

#include "src/base/strings.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using Way = loop::LaneLookup::Way;

loop::Kind lane_kind(loop::Kind kind) { return loop::size_of(kind) < 4 ? loop::Kind::int32 : kind; }

}  // namespace

void LookupWriter::declare_room() {
  for (const loop::LaneLookup& lookup : vectors_.lookups) {
    Lookup& names = lookups_.emplace_back(Lookup{locals_.fresh(locals_.row(lookup.row) + "_window")});
    if (lookup.way != Way::gathered) out_.line("detail::IdWindow ", names.window, ";");
    for (const auto& [row, cell] : lookup.inputs) {
      const std::string name = concat(locals_.row(lookup.row), "_",
                                      locals_.table_info(lookup.row).columns[cell.column].name, cell.path);
      const Input& input =
          names.inputs.emplace_back(Input{locals_.fresh(name + "_room"), locals_.fresh(name + "_cells")});
      const loop::Kind kind = loop::kind_of(cell.type);
      const std::string place =
          lookup.way == Way::gathered ? concat("0, ", loop::size_of(kind))
          : row == lookup.row
              ? concat(locals_.cell(row, cell), "::kOffset, ", locals_.cell(row, cell), "::kStride")
              : concat(cell.offset, ", ",
                       locals_.program().buffers[locals_.row_info(row).source].shadow_size);
      out_.line("detail::WindowCells<", cpp_kind(kind), ", ", place, "> ", input.room, ";");
      if (lookup.way != Way::gathered) out_.line("std::byte* ", input.cells, " = nullptr;");
    }
  }
  const auto has = [&](Way way) {
    return std::ranges::count(vectors_.lookups, way, &loop::LaneLookup::way) != 0;
  };
  if ((has(Way::own) || has(Way::shifted)) && !has(Way::guessed)) {
    span_ = locals_.fresh("span");
    out_.line("detail::WindowSpan ", span_, ";");
  }
  for (const loop::ScalarTail& tail : vectors_.tails) {
    for (const loop::VariableId id : tail.inputs) {
      if (handed_.contains(id)) continue;
      const std::string& name = handed_[id] = locals_.fresh(locals_.variable(id) + "_lanes");
      out_.line("Gathered<", cpp_kind(lane_kind(locals_.program().variables[id].kind)), "> ", name, ";");
    }
  }
}

std::string LookupWriter::open_word(const std::string& first) {
  std::vector<std::string> found;
  std::string windows;
  if (!span_.empty()) out_.open("if (!", span_, ".covers(", first, "))");
  for (std::size_t i = 0; i < lookups_.size(); ++i) {
    const loop::LaneLookup& lookup = vectors_.lookups[i];
    const Lookup& names = lookups_[i];
    if (lookup.way == Way::gathered) continue;
    out_.line(names.window, ".aim(", locals_.table_of(lookup.row).view, ", ",
              lookup.way == Way::own ? first
                                     : concat("static_cast<std::uint32_t>(", exprs_.text(lookup.sampled_key),
                                              ") - kWordRows / 2"),
              locals_.row_info(lookup.row).including_disabled ? ", true);" : ", false);");
    windows += ", " + names.window;
    if (lookup.is_expected) found.push_back(names.window + ".rows");
    for (std::size_t j = 0; j < names.inputs.size(); ++j) {
      const loop::RowId row = lookup.inputs[j].row;
      out_.line(names.inputs[j].cells, " = ", names.inputs[j].room, ".over(", names.window,
                row != lookup.row ? ", " + locals_.buffer_of(row).name : "", ");");
    }
  }
  if (!span_.empty()) {
    out_.line(span_, ".start(", first, windows, ");");
    if (!found.empty()) {
      out_.line(span_, ".found = ", join_text(found, " & "), ";");
      found = {span_ + ".found"};
    }
    out_.close();
    slide_ = locals_.fresh("slide");
    out_.line("[[maybe_unused]] const std::size_t ", slide_, " = ", span_, ".slide(", first, ");");
  }
  for (const loop::ScalarTail& tail : vectors_.tails)
    out_.line("std::uint64_t ", locals_.variable(tail.marker), " = 0;");
  return join_text(found, " & ");
}

void LookupWriter::write(const loop::Find& node, const Position& at, LaneWriter& lanes) {
  const auto finds_it = [&](const loop::LaneLookup& other) {
    return other.row == node.row || std::ranges::any_of(other.finds, [&](const loop::Statement& find) {
             return std::get<loop::Find>(find.node).row == node.row;
           });
  };
  const auto position = std::ranges::find_if(vectors_.lookups, finds_it) - vectors_.lookups.begin();
  const loop::LaneLookup& lookup = vectors_.lookups[position];
  const Lookup& names = lookups_[position];
  // A shadow's cells come with those of its row, unless that is scanned.
  if (node.row != lookup.row && !lanes.scans(lookup.row)) return;
  const std::string lane = at.index + " % kWordRows";
  const std::string in_window = slide_.empty() ? lane : concat(slide_, " + ", lane);
  std::vector<std::string> rows;
  for (std::size_t i = 0; i < names.inputs.size(); ++i) {
    const auto& [row, cell] = lookup.inputs[i];
    if (node.row != lookup.row && row != node.row) continue;
    const Input& input = names.inputs[i];
    const std::string& name = rows.emplace_back(locals_.fresh(input.cells + "_here"));
    out_.line(
        "LaneRow ", name, " = {",
        lookup.way == Way::gathered ? input.room + ".gathered(), 0" : concat(input.cells, ", ", in_window),
        ", 0};");
    const std::string place = concat("<decltype(", input.room, ")::Place>(", name);
    lanes.copied(row).cells[{cell.column, cell.offset}] = concat("L::get", place, ")");
    lanes.copied(row).stores[{cell.column, cell.offset}] = "L::set" + place;
  }
  if (node.row != lookup.row) return;

  const std::string wanted = lanes.text(lookup.is_wanted);
  const std::string found = locals_.fresh(locals_.row(lookup.row) + "_found");
  const std::string keys = lookup.key ? locals_.fresh(locals_.row(lookup.row) + "_ids") : "";
  const std::string run =
      concat("L::ids({nullptr, 0, ", names.window, ".first + static_cast<std::uint32_t>(", in_window, ")})");
  if (lookup.key) out_.line("const auto ", keys, " = ", lanes.text(lookup.key), ";");
  lanes.copied(lookup.row).found = found;
  lanes.copied(lookup.row).ids = lookup.key ? keys : run;
  const std::string live = concat("L::logical_and(", at.taken, ", ", wanted, ")");
  if (lookup.way == Way::gathered) return gather(lookup, names, "const auto " + found, live, keys);
  const std::string present =
      concat("L::mask(", names.window, ".rows >> ", lane, lookup.is_expected ? ", " + at.live : "", ")");
  out_.line("auto ", found, " = ",
            loop::is_true(lookup.is_wanted) ? present : concat("L::logical_and(", wanted, ", ", present, ")"),
            ";");
  if (lookup.way != Way::guessed) return;
  out_.open("if (L::any(L::logical_and(", live, ", L::not_equal(", keys, ", ", run, ")))) [[unlikely]]");
  gather(lookup, names, found, live, keys);
  for (std::size_t i = 0; i < rows.size(); ++i)
    out_.line(rows[i], " = {", names.inputs[i].room, ".gathered(), 0, 0};");
  out_.close();
}

void LookupWriter::gather(const loop::LaneLookup& lookup, const Lookup& names, const std::string& found,
                          const std::string& wanted, const std::string& keys) {
  const std::string lane = locals_.fresh("lane");
  out_.open(found, " = detail::HWY_NAMESPACE::find_each<L>(", keys, ", ", wanted, ", [&](std::size_t ", lane,
            ", ", cpp_kind(lookup.key->kind), " ", locals_.variable(lookup.lane_key), ") HWY_ATTR");
  blocks_.write(loop::Block{lookup.finds.front()});
  out_.line("if (!", locals_.row(lookup.row), ") return false;");
  blocks_.write(loop::Block(lookup.finds.begin() + 1, lookup.finds.end()));
  for (std::size_t i = 0; i < names.inputs.size(); ++i)
    out_.line(names.inputs[i].room, ".gather(", lane, ", ",
              exprs_.load(lookup.inputs[i].row, lookup.inputs[i].cell), ");");
  out_.line("return true;");
  out_.close(");");
}

bool LookupWriter::reach_tail(const loop::Declare& node, const Position& at, const LaneWriter& lanes) {
  const auto tail = std::ranges::find(vectors_.tails, node.variable, &loop::ScalarTail::marker);
  if (tail == vectors_.tails.end()) return false;
  out_.line(locals_.variable(tail->marker), " |= L::bits(", at.taken, ") << ", at.index, " % kWordRows;");
  for (const loop::VariableId id : tail->inputs) {
    const loop::Kind kind = locals_.program().variables[id].kind;
    out_.line("L::put(", handed_.at(id), ", ", at.index, ", ",
              lanes.text(loop::convert(loop::leaf(loop::Op::variable, kind, id), lane_kind(kind))), ");");
  }
  return true;
}

std::string LookupWriter::rows_with_tails() const {
  return join_text(vectors_.tails, " | ",
                   [&](const loop::ScalarTail& tail) { return locals_.variable(tail.marker); });
}

void LookupWriter::write_tails(const std::string& index) {
  for (const loop::ScalarTail& tail : vectors_.tails) {
    out_.open("if ((", locals_.variable(tail.marker), " & detail::bit_of(", index, ")) != 0)");
    for (const loop::VariableId id : tail.inputs) {
      const std::string_view kind = cpp_kind(locals_.program().variables[id].kind);
      out_.line("auto ", locals_.variable(id), " = static_cast<", kind, ">(", handed_.at(id), ".values[",
                index, " % kWordRows]);");
    }
    blocks_.write(tail.body);
    out_.close();
  }
}

}  // namespace tidepool::emit
