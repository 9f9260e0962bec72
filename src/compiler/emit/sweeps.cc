// A sweep as C++: its arrays, and the vector form that goes ahead of a search of a grid.
#include <utility>

#include "src/compiler/emit/routine_writer.h"

namespace tidepool::emit {

using detail::concat;

void RoutineWriter::open_sweeps() {
  if (!use_vectors_) return;
  for (loop::SweepPlan& plan : loop::plan_sweeps(catalog_, program_)) {
    const auto& box = std::get<loop::BoxRows>(plan.loop->source);
    const loop::Row& row = program_.rows[box.row];
    const auto& driver = std::get<loop::Chunks>(std::get<loop::Loop>(program_.body.back().node).source);
    const std::string name = identifiers_.local(rows_[box.row] + "_sweep");
    out_.line("const Sweep ", name, "(run, ", tables_.at(row.source).table, ", {", box.grid, ", ",
              plan.carried(), ", ", row.including_disabled ? "true" : "false", "}, ",
              tables_.at(program_.rows[driver.rows[0]].source).table, ".size(), ", buffers_[box.ids], ");");
    std::size_t position = 0;
    for (const loop::SweepPlan::Input& input : plan.inputs) {
      if (input.axis) continue;
      out_.line(name, ".carry<", cells_.name(row.source, input.cell), ">(", position++, ", ",
                tables_.at(row.source).view, ");");
    }
    const loop::Loop* const search = plan.loop;
    const OpenSweep& sweep = sweeps_.emplace(search, OpenSweep{name, std::move(plan)}).first->second;
    if (leading_sweep_ != nullptr || !loop::may_go_by_cell(catalog_, program_, sweep.plan)) continue;
    leading_sweep_ = &sweep;
    out_.line("if (!", name, ") return scalar::", signature_.name, "(nullptr, run);");
  }
}

void RoutineWriter::drive_by_cell(loop::RowId row, const loop::Loop& node) {
  const TableIndex table = program_.rows[row].source;
  const std::string list = cells_used(node.body, row);
  const std::string& sweep = leading_sweep_->name;
  const std::string& view = tables_.at(table).view;
  const std::string share = identifiers_.local("share");
  const std::string entry = identifiers_.local(rows_[row] + "_entry");
  out_.line("const Slice ", share, " = ", sweep, ".share_of(run.slice);");
  out_.line("if (run.slice.begin == 0) run.rows += ", tables_.at(table).table,
            program_.rows[row].including_disabled ? ".size_including_disabled();" : ".size();");
  out_.open("for (std::uint32_t ", entry, " = ", share, ".begin; ", entry, " < ", share, ".end; ++", entry,
            ")");
  out_.line(sweep, ".look_ahead<", list, ">(", view, ", ", entry, ");");
  out_.line("if (", sweep, ".ids()[", entry, "] == 0) continue;");
  out_.line("const RowRef ", rows_[row], " = ", view, ".at(static_cast<std::uint32_t>(", sweep, ".ids()[",
            entry, "]));");
  write_body(node, node.body, rows_[row] + ".id");
}

void RoutineWriter::bind_swept_cells(const OpenSweep& sweep, const std::string& entry) {
  for (const loop::RowId row : sweep.plan.rows)
    lane_probes_[row] = {.found = "L::splat(true)",
                         .ids = concat("swept(", sweep.name, ".ids(), ", entry, ")")};
  std::size_t position = 0;
  for (const loop::SweepPlan::Input& input : sweep.plan.inputs) {
    const loop::Kind kind = loop::kind_of(input.cell.type);
    const std::string array =
        input.axis ? concat(".axis(", *input.axis, ")")
                   : concat(".carried<", cpp_kind(loop::size_of(kind) < 4 ? loop::Kind::int32 : kind), ">(",
                            position++, ")");
    const std::string values = concat("swept(", sweep.name, array, ", ", entry, ")");
    lane_probes_[input.row].cells[{input.cell.column, input.cell.offset}] =
        kind == loop::Kind::boolean ? concat("L::not_equal(", values, ", L::splat(0))") : values;
  }
}

void RoutineWriter::write_swept(const OpenSweep& sweep, const loop::Block& block, const std::string& live) {
  for (const loop::Statement& statement : block) {
    if (sweep.plan.skipped.contains(&statement)) continue;
    if (const auto* declare = std::get_if<loop::Declare>(&statement.node)) {
      write_lanes(*declare);
    } else if (const auto* assign = std::get_if<loop::Assign>(&statement.node)) {
      const loop::Expr& term = sweep.plan.terms.at(assign);
      out_.line(sweep.totals.at(assign->variable), ".add(", term ? lanes(term) + ", " : "", live, ");");
    } else {
      const auto& branch = std::get<loop::If>(statement.node);
      for (const loop::Block* side : {&branch.then, &branch.otherwise}) {
        if (side->empty()) continue;
        const std::string taken = identifiers_.local("taken");
        out_.line("const auto ", taken, " = L::logical_and(", live, ", ",
                  lanes(side == &branch.then ? branch.condition : loop::negation(branch.condition)), ");");
        write_swept(sweep, *side, taken);
      }
    }
  }
}

// It gives up, with nothing changed, where the order of a sum could matter.
std::string RoutineWriter::write_sweep(OpenSweep& sweep, const std::string& box) {
  const auto& source = std::get<loop::BoxRows>(sweep.plan.loop->source);
  std::string done = identifiers_.local("was_swept");
  const std::string entry = identifiers_.local("entry");
  const std::string entries = identifiers_.local("entries");
  // By variable, so that the text does not depend on addresses.
  std::map<loop::VariableId, loop::Expr> terms;
  for (const auto& [assign, term] : sweep.plan.terms) terms[assign->variable] = term;
  out_.line("bool ", done, " = false;");
  out_.open("if (", sweep.name, ")");
  out_.line("using L = SweepLanes;");
  std::string is_exact;
  for (const auto& [variable, term] : terms) {
    const std::string& total = sweep.totals[variable] = identifiers_.local(variables_[variable] + "_total");
    out_.line(term ? concat("SweptSum<", cpp_kind(term->kind), "> ") : "SweptCount ", total, ";");
    if (term)
      is_exact += concat(is_exact.empty() ? "" : " && ", variables_[variable], " == 0 && ", total,
                         ".is_exact(", entries, ")");
  }
  const auto outer = std::tuple(std::exchange(lane_rows_, {}), std::exchange(lane_variables_, {}),
                                std::exchange(lane_probes_, {}));
  bind_swept_cells(sweep, entry);
  out_.open(is_exact.empty() ? "" : concat("const std::size_t ", entries, " = "), "sweep_box<",
            source.low.size(), ">(", sweep.name, ", ", box, ", [&](std::size_t ", entry,
            ", L::Mask live) HWY_ATTR TIDEPOOL_ALWAYS_INLINE");
  write_swept(sweep, sweep.plan.loop->body, "live");
  out_.close(");");
  std::tie(lane_rows_, lane_variables_, lane_probes_) = outer;
  out_.line(done, " = ", is_exact.empty() ? "true" : is_exact, ";");
  out_.open("if (", done, ")");
  for (const auto& [variable, total] : sweep.totals)
    out_.line(variables_[variable], " += static_cast<", cpp_kind(program_.variables[variable].kind), ">(",
              total, ".total());");
  out_.close();
  out_.close();
  return done;
}

}  // namespace tidepool::emit
