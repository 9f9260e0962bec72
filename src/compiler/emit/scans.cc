// What the scans of queries need as C++: totals in lanes, sums with no branch, and persistent rows on
// vectors.
#include <set>

#include "src/compiler/emit/routine_writer.h"

namespace tidepool::emit {

using detail::concat;
using loop::Op;

void RoutineWriter::open_totals(const loop::VectorPlan& plan) {
  const std::string lanes = concat("detail::HWY_NAMESPACE::Lanes<", plan.lane_bytes, ">");
  totals_type_ = concat("detail::HWY_NAMESPACE::Totals<", plan.lane_bytes, ">");
  lane_totals_.clear();
  for (const loop::Reduction& step : plan.reductions) {
    const std::string& variable = variables_[step.variable];
    const std::string& name = lane_totals_[step.variable] = identifiers_.local(variable + "_lanes");
    const std::string first = step.op == Op::add ? text(loop::zero(step.term->kind)) : variable;
    out_.line("auto ", name, " = ",
              step.counts() ? totals_type_ + "::no_rows()" : concat(lanes, "::splat(", first, ")"), ";");
  }
}

void RoutineWriter::write_total(const loop::Reduction& step, const std::string& live) {
  const std::string& name = lane_totals_.at(step.variable);
  if (step.counts()) return out_.line(name, " = ", totals_type_, "::count(", name, ", ", live, ");");
  out_.line(name, " = L::select(", live, ", L::", loop::name_of(step.op), "(", name, ", ", lanes(step.term),
            "), ", name, ");");
}

void RoutineWriter::close_totals(const loop::VectorPlan& plan) {
  for (const loop::Reduction& step : plan.reductions) {
    const std::string& variable = variables_[step.variable];
    out_.line(variable, " = ", totals_type_, "::fold(", variable, ", ", lane_totals_.at(step.variable),
              ", op::", loop::name_of(step.op), "<", cpp_kind(step.term->kind), ">);");
  }
  lane_totals_.clear();
}

std::string RoutineWriter::cells_used(const loop::Block& body, loop::RowId row) {
  const TableIndex table = program_.rows[row].source;
  std::set<std::string> cells;
  loop::for_each_statement(body, [&](const loop::Statement& statement) {
    const auto* store = std::get_if<loop::Store>(&statement.node);
    if (store != nullptr && store->row == row) cells.insert(cells_.name(table, store->cell));
    loop::for_each_expr(statement, [&](const loop::Expr& expr) {
      loop::for_each_node(expr, [&](const loop::Node& part) {
        if (part.op == Op::load && part.number == row) cells.insert(cells_.name(table, part.cell));
      });
    });
  });
  std::string list;
  for (const std::string& cell : cells) list += concat(list.empty() ? "" : ", ", cell);
  return list;
}

std::string RoutineWriter::declare_marks(const loop::Chunks& source, const loop::Loop& node,
                                         const std::string& chunk) {
  const auto page = [&](const std::string& number) {
    return concat(tables_.at(static_cast<TableIndex>(source.mark->number)).table,
                  ".changes().page(Mark::", source.mark->op == Op::changed ? "changed, " : "added, ", number,
                  ")");
  };
  const std::string later = chunk + "->number + 2";
  for (const loop::RowId row : source.rows) {
    const TableIndex table = program_.rows[row].source;
    if (catalog_.tables[table].layout != Layout::aligned) continue;
    out_.line("detail::prefetch_marked<", cells_used(node.body, row), ">(", tables_.at(table).view, ", ",
              page(later), ", ", later, ");");
  }
  std::string marks = identifiers_.local("marks");
  out_.line("const MarkPage& ", marks, " = ", page(chunk + "->number"), ";");
  return marks;
}

void RoutineWriter::gather_full_chunk(const loop::Chunks& source, const loop::Loop& node,
                                      const loop::VectorPlan& plan, const ChunkNames& names,
                                      const std::function<void()>& declare_lanes) {
  lane_rows_ = {source.rows.begin(), source.rows.end()};
  lane_variables_.clear();
  lane_probes_.clear();
  out_.open("if (", totals_type_, "::is_full([&](std::size_t ", names.word, ") HWY_ATTR { return ",
            names.bits, "; }))");
  out_.line("using L = detail::HWY_NAMESPACE::Lanes<", plan.lane_bytes, ">;");
  out_.open(totals_type_, "::each([&](std::size_t ", names.index, ", auto live) HWY_ATTR");
  declare_lanes();
  write_lanes(node.body, "live");
  std::string ahead;
  for (const loop::RowId row : source.rows) {
    const TableIndex table = program_.rows[row].source;
    ahead += concat(", detail::HWY_NAMESPACE::ReadAhead<", cells_used(node.body, row), ">(",
                    tables_.at(table).view, ", ", names.chunk, "->number)");
  }
  out_.close(ahead + ");");
  out_.line("continue;");
  out_.close();
}

bool RoutineWriter::write_masked_sums(const loop::If& branch) {
  const std::vector<loop::Reduction> sums = loop::maskable_sums(program_, branch);
  if (sums.empty()) return false;
  const std::string counts = identifiers_.local("counts");
  out_.line("const bool ", counts, " = ", text(branch.condition), ";");
  for (const loop::Reduction& sum : sums) {
    const std::string one = concat(cpp_kind(sum.term->kind), "{", counts, "}");
    out_.line(variables_[sum.variable], " = op::add(", variables_[sum.variable], ", ",
              sum.counts() ? one : concat(operand(sum.term), " & op::negate(", one, ")"), ");");
  }
  return true;
}

void RoutineWriter::scan_saved_words(loop::RowId row, const loop::Loop& node, const loop::VectorPlan& plan) {
  const TableNames& table = tables_.at(program_.rows[row].source);
  const std::string words = identifiers_.local("words");
  const std::string position = identifiers_.local("position");
  const std::string word = identifiers_.local("word");
  const std::string slot = identifiers_.local("slot");
  const std::string is_run = concat("detail::HWY_NAMESPACE::is_run(", word, ")");
  const auto declare_lanes = [&] {
    out_.line("const detail::HWY_NAMESPACE::SavedLanes ", rows_[row], " = {", table.view, ".columns, ", slot,
              "};");
  };
  const auto declare_row = [&](const std::string& at) {
    out_.line("const RowRef ", rows_[row], " = ", table.view, ".at(", at, ");");
    for (const loop::Declare* declaration : plan.declarations) write(*declaration);
  };
  open_totals(plan);
  out_.line("const SlotWords ", words, "(", table.table, ");");
  out_.open("for (std::size_t ", position, " = 0; ", position, " < ", words, ".rows(); ", position,
            " += kWordRows)");
  out_.line("using L = detail::HWY_NAMESPACE::Lanes<", plan.lane_bytes, ">;");
  out_.line("const SlotWord ", word, " = ", words, ".at(", position, ");");
  lane_rows_ = {row};
  lane_variables_.clear();
  lane_probes_.clear();
  if (plan.form == loop::VectorPlan::Form::whole) {
    out_.open("if (", is_run, ")");
    out_.open("L::each(", word, "[0], ~std::uint64_t{0}, [&](std::size_t ", slot, ", auto live) HWY_ATTR");
    declare_lanes();
    write_lanes(node.body, "live");
    out_.close(");");
    out_.line("continue;");
    out_.close();
    out_.open("for (const std::uint32_t ", slot, " : ", word, ".slots)");
    declare_row(slot);
  } else {
    const std::string passing = identifiers_.local("passing");
    out_.line("std::uint64_t ", passing, " = 0;");
    out_.open("if (", is_run, ")");
    out_.open(passing, " = L::passing(", word, "[0], [&](std::size_t ", slot, ") HWY_ATTR");
    declare_lanes();
    write_lane_tests(plan.declarations, plan.conditions);
    out_.close(");");
    out_.reopen("else");
    out_.open(passing, " = passing_slots(", word, ", [&](std::uint32_t ", slot, ") HWY_ATTR");
    declare_row(slot);
    loop::Expr all = loop::boolean(true);
    for (const loop::Expr& condition : plan.conditions) all = loop::both(all, condition);
    out_.line("return ", text(all), ";");
    out_.close(");");
    out_.close();
    const std::string index = identifiers_.local("index");
    out_.open("for (const std::uint32_t ", index, " : SetBits(", passing, "))");
    declare_row(concat(word, "[", index, "]"));
  }
  write_body(node, plan.rest != nullptr ? *plan.rest : node.body,
             node.drives ? text(loop::saved_id(catalog_, program_, row)) : "");
  out_.close();
  close_totals(plan);
}

}  // namespace tidepool::emit
