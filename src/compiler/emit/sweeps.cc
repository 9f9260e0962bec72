// Sweeps as C++.
#include "src/compiler/emit/sweeps.h"

#include "src/base/strings.h"

namespace tidepool::emit {

using detail::concat;

void SweepWriter::prepare() {
  const loop::Loop* driver = loop::driver_of(locals_.program());
  if (driver == nullptr) return;
  loop::for_each_loop(driver->body, [&](const loop::Loop& search) {
    if (loop::sweep_of(search) != nullptr)
      prepare(std::get<loop::BoxRows>(search.source), std::get<loop::Chunks>(driver->source));
  });
}

void SweepWriter::prepare(const loop::BoxRows& source, const loop::Chunks& driver) {
  const Locals::Table& table = locals_.table_of(source.row);
  const std::string& name = names_[source.row] = locals_.fresh(locals_.row(source.row) + "_sweep");
  out_.line("const Sweep ", name, "(run, ", table.table, ", {", source.grid, ", ",
            source.sweep->copied_inputs(), ", ",
            locals_.row_info(source.row).including_disabled ? "true" : "false", "}, ",
            locals_.table_of(driver.rows[0]).table, ".size(), ", locals_.buffer(source.ids).name, ");");
  std::size_t position = 0;
  for (const loop::Sweep::Input& input : source.sweep->inputs) {
    if (!input.axis)
      out_.line(name, ".carry<", locals_.cell(source.row, input.cell), ">(", position++, ", ", table.view,
                ");");
  }
  if (driver.cell_order == source.row)
    out_.line("if (!", name, ") return scalar::", locals_.signature().name, "(nullptr, run);");
}

void SweepWriter::drive_in_cell_order(const loop::Chunks& source, const loop::Loop& node) {
  const loop::RowId row = source.rows[0];
  const std::string& name = names_.at(*source.cell_order);
  const std::string& view = locals_.table_of(row).view;
  const std::string share = locals_.fresh("share");
  const std::string entry = locals_.fresh(locals_.row(row) + "_entry");
  out_.line("const Slice ", share, " = ", name, ".share_of(run.slice);");
  count_table(row);
  out_.open("for (std::uint32_t ", entry, " = ", share, ".begin; ", entry, " < ", share, ".end; ++", entry,
            ")");
  out_.line(name, ".look_ahead<", locals_.cells_used(node.body, row), ">(", view, ", ", entry, ");");
  out_.line("if (", name, ".ids()[", entry, "] < 0) continue;");
  out_.line(locals_.declared_row(row), view, ".at(static_cast<std::uint32_t>(", name, ".ids()[", entry,
            "]));");
  blocks_.finish_loop(node, node.body, locals_.row(row) + ".id");
}

LaneWriter::CopiedRows SweepWriter::swept_rows(const loop::BoxRows& source, const std::string& entry) const {
  const auto swept = [&](const std::string& array) {
    return concat("swept(", names_.at(source.row), array, ", ", entry, ")");
  };
  LaneWriter::CopiedRows rows = {{source.row, {.found = "L::splat(true)", .ids = swept(".ids()")}}};
  for (const loop::RowId shadow : source.sweep->shadows) rows[shadow] = rows[source.row];
  std::size_t position = 0;
  for (const loop::Sweep::Input& input : source.sweep->inputs) {
    const loop::Kind kind = loop::kind_of(input.cell.type);
    const loop::Kind widened = loop::size_of(kind) < 4 ? loop::Kind::int32 : kind;
    const std::string values =
        swept(input.axis ? concat(".axis(", *input.axis, ")")
                         : concat(".carried<", cpp_kind(widened), ">(", position++, ")"));
    rows[input.row].cells[{input.cell.column, input.cell.offset}] =
        kind == loop::Kind::boolean ? concat("L::not_equal(", values, ", L::splat(0))") : values;
  }
  return rows;
}

void SweepWriter::write(const loop::Block& block, LaneWriter& lanes, const Totals& totals,
                        const std::string& live) {
  for (const loop::Statement& statement : block) {
    if (const auto* declaration = std::get_if<loop::Declare>(&statement.node)) {
      lanes.declare(*declaration);
    } else if (const auto* assign = std::get_if<loop::Assign>(&statement.node)) {
      const Total& total = totals.at(assign->variable);
      out_.line(total.name, ".add(", total.term ? lanes.text(total.term) + ", " : "", live, ");");
    } else {
      const auto& branch = std::get<loop::If>(statement.node);
      for (const loop::Block* side : {&branch.then, &branch.otherwise}) {
        if (side->empty()) continue;
        const std::string taken = locals_.fresh("taken");
        out_.line("const auto ", taken, " = L::logical_and(", live, ", ",
                  lanes.text(side == &branch.then ? branch.condition : loop::negation(branch.condition)),
                  ");");
        write(*side, lanes, totals, taken);
      }
    }
  }
}

std::string SweepWriter::sweep(const loop::BoxRows& source, const std::string& box) {
  const std::string& name = names_.at(source.row);
  std::string done = locals_.fresh("was_swept");
  const std::string entry = locals_.fresh("entry");
  const std::string entries = locals_.fresh("entries");
  out_.line("bool ", done, " = false;");
  out_.open("if (", name, ")");
  out_.line("using L = SweepLanes;");
  Totals totals;
  std::vector<std::string> is_exact;
  for (const loop::Sweep::Sum& sum : source.sweep->sums) {
    const std::string& variable = locals_.variable(sum.variable);
    const Total& total = totals[sum.variable] = {locals_.fresh(variable + "_total"), sum.term};
    out_.line(sum.term ? concat("SweptSum<", cpp_kind(sum.term->kind), "> ") : "SweptCount ", total.name,
              ";");
    if (sum.term) is_exact.push_back(concat(variable, " == 0 && ", total.name, ".is_exact(", entries, ")"));
  }
  out_.open(is_exact.empty() ? "" : concat("const std::size_t ", entries, " = "), "sweep_box<",
            source.low.size(), ">(", name, ", ", box, ", [&](std::size_t ", entry,
            ", L::Mask live) HWY_ATTR TIDEPOOL_FORCE_INLINE_LAMBDA");
  LaneWriter lanes(*this, {}, swept_rows(source, entry));
  write(source.sweep->body, lanes, totals, "live");
  out_.close(");");
  out_.line(done, " = ", is_exact.empty() ? "true" : join_text(is_exact, " && "), ";");
  out_.open("if (", done, ")");
  for (const auto& [variable, total] : totals) {
    out_.line(locals_.variable(variable), " += static_cast<",
              cpp_kind(locals_.program().variables[variable].kind), ">(", total.name, ".total());");
  }
  out_.close();
  out_.close();
  return done;
}

}  // namespace tidepool::emit
