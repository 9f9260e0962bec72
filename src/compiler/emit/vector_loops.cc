// The inside of a vector loop as C++: each value is a vector, and each branch a mask.
#include "src/compiler/emit/routine_writer.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using loop::Kind;
using loop::Op;

// Whether `Lanes` has this function for this kind. The rest run lane by lane.
bool has_vector_form(const loop::Node& node) {
  switch (node.op) {
    case Op::multiply: return loop::is_float(node.kind) || loop::size_of(node.kind) == 4;
    case Op::divide: return loop::is_float(node.kind) || node.kind == Kind::int32;
    case Op::remainder: return node.kind == Kind::int32;
    case Op::next_random:
    case Op::random_float: return true;
    default: return node.op <= Op::pow;
  }
}

// Whether a block costs so much that it pays to test for a vector in which no lane takes it.
bool is_dear(const loop::Block& block) {
  bool found = false;
  loop::for_each_statement(block, [&](const loop::Statement& statement) {
    loop::for_each_expr(statement, [&](const loop::Expr& expr) {
      loop::for_each_node(expr,
                          [&](const loop::Node& node) { found |= node.op >= Op::sin && node.op <= Op::pow; });
    });
  });
  return found;
}

}  // namespace

bool RoutineWriter::varies(const loop::Expr& expr) const {
  bool found = false;
  loop::for_each_node(expr, [&](const loop::Node& node) {
    const auto number = static_cast<std::uint32_t>(node.number);
    found |= (node.op == Op::load || node.op == Op::found || node.op == Op::row_id) &&
             lane_probes_.contains(number);
    found |= node.op == Op::variable
                 ? lane_variables_.contains(number)
                 : (node.op == Op::load || node.op == Op::row_id) && lane_rows_.contains(number);
  });
  return found;
}

std::string RoutineWriter::lanes(const loop::Expr& expr) {
  if (!varies(expr)) return concat("L::splat(", text(expr), ")");
  const auto number = static_cast<std::uint32_t>(expr->number);
  switch (expr->op) {
    case Op::variable: return variables_[number];
    case Op::found: return lane_probes_.at(number).found;
    case Op::load:
      if (lane_probes_.contains(number))
        return lane_probes_.at(number).cells.at({expr->cell.column, expr->cell.offset});
      if (const auto column = columns_.find({program_.rows[number].source, expr->cell.column});
          column != columns_.end())
        return concat("L::get<", cells_.name(program_.rows[number].source, expr->cell), ">(", rows_[number],
                      ".in(", column->second, "))");
      return concat("L::get<", cells_.name(program_.rows[number].source, expr->cell), ">(", rows_[number],
                    loop::has_column_arrays(catalog_.tables[program_.rows[number].source])
                        ? concat(".column(", expr->cell.column, "))")
                        : ")");
    case Op::is_member:
      return concat("detail::HWY_NAMESPACE::members<L>(", buffers_[number], ", ", lanes(expr->operands[0]),
                    ")");
    case Op::row_id:
      return lane_probes_.contains(number) ? lane_probes_.at(number).ids
                                           : concat("L::ids(", rows_[number], ")");
    case Op::convert:
      return concat("L::convert<", cpp_kind(expr->kind), ", ", cpp_kind(expr->operands[0]->kind), ">(",
                    lanes(expr->operands[0]), ")");
    default: return lane_function(*expr);
  }
}

std::string RoutineWriter::lane_function(const loop::Node& node) {
  std::string arguments;
  for (const loop::Expr& item : node.operands) {
    // Masks have no order, so bools are compared as numbers.
    const bool as_number = node.op > Op::logical_not && item->kind == Kind::boolean;
    arguments +=
        concat(arguments.empty() ? "" : ", ", lanes(as_number ? loop::convert(item, Kind::int32) : item));
  }
  if (has_vector_form(node)) return concat("L::", loop::name_of(node.op), "(", arguments, ")");
  const bool gives_bool = node.kind == Kind::boolean;
  const std::string call =
      concat("L::by_lane<", cpp_kind(node.kind), ">([](auto... lane) { return op::", loop::name_of(node.op),
             "(lane...); }, ", arguments, ")");
  return gives_bool ? concat("L::not_equal(", call, ", L::splat(0))") : call;
}

void RoutineWriter::write_lanes(const loop::Declare& node) {
  const bool is_mutable = program_.variables[node.variable].is_mutable;
  if (!is_mutable && !varies(node.value)) return write(node);
  out_.line(is_mutable ? "auto " : "const auto ", variables_[node.variable], " = ", lanes(node.value), ";");
  lane_variables_.insert(node.variable);
}

void RoutineWriter::write_lanes(const loop::Block& block, const std::string& live) {
  for (const loop::Statement& statement : block) {
    if (const auto* declare = std::get_if<loop::Declare>(&statement.node)) {
      write_lanes(*declare);
    } else if (const auto* assign = std::get_if<loop::Assign>(&statement.node)) {
      if (lane_totals_.contains(assign->variable)) {
        write_total(*loop::reduction_of(*assign), live);
        continue;
      }
      const std::string& name = variables_[assign->variable];
      out_.line(name, " = L::select(", live, ", ", lanes(assign->value), ", ", name, ");");
    } else if (const auto* store = std::get_if<loop::Store>(&statement.node)) {
      const std::string cell = cells_.name(program_.rows[store->row].source, store->cell);
      out_.line("L::set<", cell, ">(", rows_[store->row], ", ", lanes(store->value), ", ", live, ");");
    } else {
      const auto& branch = std::get<loop::If>(statement.node);
      const std::string holds = identifiers_.local("holds");
      out_.line("const auto ", holds, " = ", lanes(branch.condition), ";");
      for (const loop::Block* side : {&branch.then, &branch.otherwise}) {
        if (side->empty()) continue;
        const std::string taken = identifiers_.local("taken");
        out_.line("const auto ", taken, " = L::logical_and(", live, ", ",
                  side == &branch.then ? holds : concat("L::logical_not(", holds, ")"), ");");
        const bool is_skipped = is_dear(*side);
        if (is_skipped) out_.open("if (L::any(", taken, "))");
        write_lanes(*side, taken);
        if (is_skipped) out_.close();
      }
    }
  }
}

void RoutineWriter::write_lane_tests(const std::vector<const loop::Declare*>& declarations,
                                     const std::vector<loop::Expr>& conditions) {
  for (const loop::Declare* declaration : declarations) write_lanes(*declaration);
  loop::Expr all = loop::boolean(true);
  for (const loop::Expr& condition : conditions) all = loop::both(all, condition);
  std::string passes = lanes(all);
  for (const auto& [row, probe] : lane_probes_)
    passes = concat("L::logical_or(", probe.unsure, ", ", passes, ")");
  out_.line("return ", passes, ";");
}

void RoutineWriter::write_gathers(const loop::Screen& screen,
                                  const std::map<loop::RowId, std::string>& first_lanes,
                                  const std::string& index) {
  for (const loop::Screen::Probe& probe : screen.probes) {
    const loop::RowId row = probe.find->row;
    const TableIndex table = program_.rows[row].source;
    const auto holder = static_cast<loop::RowId>(probe.find->key->number);
    std::string types = cells_.name(program_.rows[holder].source, probe.find->key->cell);
    std::string arrays = identifiers_.local(rows_[row] + "_stamps");
    out_.line("Gathered<std::uint32_t> ", arrays, ";");
    ProbeLanes& probe_lanes =
        lane_probes_[row] = {concat("L::found<", types, ">(", rows_[holder], ", ", arrays, ")"),
                             concat("L::unsure<", types, ">(", rows_[holder], ")")};
    for (const loop::Cell& cell : probe.cells) {
      const std::string array = identifiers_.local(
          concat(rows_[row], "_", catalog_.tables[table].columns[cell.column].name, cell.path));
      out_.line("Gathered<", cpp_kind(loop::kind_of(cell.type)), "> ", array, ";");
      types += ", " + cells_.name(table, cell);
      arrays += ", " + array;
      probe_lanes.cells[{cell.column, cell.offset}] = concat("L::get(", array, ", ", index, ")");
    }
    out_.line("detail::gather<", types, ">(", tables_.at(table).table, ", ", first_lanes.at(holder), ", ",
              arrays, ");");
  }
}

}  // namespace tidepool::emit
