// Vector values and masked statements as C++.
#include "src/compiler/emit/lanes.h"

#include <algorithm>

#include "src/base/strings.h"
#include "src/compiler/emit/lane_lookups.h"
#include "src/compiler/ir/op_traits.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using loop::Kind;
using loop::Op;

// Whether C++ can compute it as a template's argument.
bool is_integer_constant(const loop::Expr& expr) {
  const bool computes = expr->op == Op::add || expr->op == Op::subtract || expr->op == Op::multiply ||
                        expr->op == Op::divide || expr->op == Op::shift_left;
  return loop::is_integer(expr->kind) && loop::size_of(expr->kind) >= 4 &&
         (loop::is_constant(expr) || (computes && std::ranges::all_of(expr->operands, is_integer_constant)));
}

// Only small lanes divide an int16, and by nothing else.
bool divides_by_constant(const loop::Node& node) {
  return (node.op == Op::divide || node.op == Op::remainder) &&
         (node.kind == Kind::int16 || is_integer_constant(node.operands[1]));
}

}  // namespace

bool LaneWriter::varies(const loop::Expr& expr) const {
  bool found = false;
  loop::for_each_node(expr, [&](const loop::Node& node) {
    const auto number = static_cast<std::uint32_t>(node.number);
    const bool is_of_row = node.op == Op::load || node.op == Op::found || node.op == Op::row_id;
    found |= is_of_row ? scanned_.contains(number) || copied_.contains(number)
                       : node.op == Op::variable && variables_.contains(number);
  });
  return found;
}

std::string LaneWriter::text(const loop::Expr& expr) const {
  if (!varies(expr)) return concat("L::splat(", exprs_.text(expr), ")");
  const auto number = static_cast<std::uint32_t>(expr->number);
  switch (expr->op) {
    case Op::variable: return locals_.variable(number);
    case Op::found: return copied_.at(number).found;
    case Op::load: return load(number, expr->cell);
    case Op::is_member:
      return concat("detail::HWY_NAMESPACE::members<L>(", locals_.buffer(number).name, ", ",
                    text(expr->operands[0]), ")");
    case Op::row_id:
      return copied_.contains(number) ? copied_.at(number).ids : concat("L::ids(", locals_.row(number), ")");
    case Op::convert:
      return concat("L::convert<", cpp_kind(expr->kind), ", ", cpp_kind(expr->operands[0]->kind), ">(",
                    text(expr->operands[0]), ")");
    default: return function(*expr);
  }
}

std::string LaneWriter::load(loop::RowId row, const loop::Cell& cell) const {
  if (copied_.contains(row)) return copied_.at(row).cells.at({cell.column, cell.offset});
  return concat("L::get", place(row, cell), ")");
}

std::string LaneWriter::place(loop::RowId row, const loop::Cell& cell) const {
  const std::string* column = locals_.column(row, cell);
  const std::string array = column != nullptr ? concat(".in(", *column, ")")
                            : loop::has_column_arrays(locals_.table_info(row))
                                ? concat(".column(", cell.column, ")")
                                : "";
  return concat("<", locals_.cell(row, cell), ">(", locals_.row(row), array);
}

std::string LaneWriter::function(const loop::Node& node) const {
  const auto by_constant = [&](std::string_view name, const loop::Node& division) {
    return concat("L::", name, "<", cpp_kind(division.kind), "{", exprs_.text(division.operands[1]), "}>(",
                  text(division.operands[0]), ")");
  };
  if (divides_by_constant(node)) return by_constant(concat(loop::name_of(node.op), "_by"), node);
  if ((node.op == Op::equal || node.op == Op::not_equal) && node.operands[0]->op == Op::remainder &&
      divides_by_constant(*node.operands[0]) && loop::is_zero(node.operands[1])) {
    const std::string test = by_constant("is_multiple_of", *node.operands[0]);
    return node.op == Op::equal ? test : concat("L::logical_not(", test, ")");
  }
  const bool takes_masks = loop::is_lazy(node.op) || node.op == Op::logical_not;
  const std::string arguments = join_text(node.operands, ", ", [&](const loop::Expr& item) {
    // Masks have no order, so bools are compared as numbers.
    return text(item->kind == Kind::boolean && !takes_masks ? loop::convert(item, Kind::int32) : item);
  });
  if (loop::has_vector_form(node)) return concat("L::", loop::name_of(node.op), "(", arguments, ")");
  const std::string call =
      concat("L::by_lane<", cpp_kind(node.kind), ">([](auto... lane) { return op::", loop::name_of(node.op),
             "(lane...); }, ", arguments, ")");
  return node.kind == Kind::boolean ? concat("L::not_equal(", call, ", L::splat(0))") : call;
}

void LaneWriter::declare(const loop::Declare& node) {
  if (!locals_.program().variables[node.variable].is_mutable && !varies(node.value))
    return blocks_.write(node);
  declare(node.variable, text(node.value));
}

void LaneWriter::declare(loop::VariableId variable, const std::string& lanes) {
  out_.line(locals_.program().variables[variable].is_mutable ? "auto " : "const auto ",
            locals_.variable(variable), " = ", lanes, ";");
  variables_.insert(variable);
}

void LaneWriter::write_tests(const std::vector<loop::Declare>& declarations,
                             const std::vector<loop::Expr>& tests) {
  for (const loop::Declare& declaration : declarations) declare(declaration);
  std::string passes = text(loop::all_hold(tests));
  for (const auto& [id, row] : copied_) passes = concat("L::logical_or(", row.unsure, ", ", passes, ")");
  out_.line("return ", passes, ";");
}

void LaneWriter::write(const loop::Block& block, const Totals& totals, const std::string& live) {
  for (const loop::Statement& statement : block)
    out_.from(statement.location, [&] { write(statement, totals, live); });
}

void LaneWriter::write(const loop::Statement& statement, const Totals& totals, const std::string& live) {
  if (const auto* declaration = std::get_if<loop::Declare>(&statement.node)) {
    if (lookups_ == nullptr || !lookups_->reach_tail(*declaration, {index_, "live", live}, *this))
      declare(*declaration);
  } else if (const auto* find = std::get_if<loop::Find>(&statement.node)) {
    lookups_->write(*find, {index_, "live", live}, *this);
  } else if (const auto* assign = std::get_if<loop::Assign>(&statement.node)) {
    write(*assign, totals, live);
  } else if (const auto* store = std::get_if<loop::Store>(&statement.node)) {
    const loop::Cell& cell = store->cell;
    const std::string call = scans(store->row) ? "L::set" + place(store->row, cell)
                                               : copied_.at(store->row).stores.at({cell.column, cell.offset});
    out_.line(call, ", ", text(store->value), ", ", live, ");");
  } else {
    write(std::get<loop::If>(statement.node), totals, live);
  }
}

void LaneWriter::write(const loop::Assign& node, const Totals& totals, const std::string& live) {
  const auto total = totals.vectors.find(node.variable);
  if (total == totals.vectors.end()) {
    const std::string& name = locals_.variable(node.variable);
    return out_.line(name, " = L::select(", live, ", ", text(node.value), ", ", name, ");");
  }
  const std::string& name = total->second;
  const loop::Reduction step = *loop::reduction_of(node);
  if (step.counts()) return out_.line(name, " = ", totals.helper, "::count(", name, ", ", live, ");");
  out_.line(name, " = L::select(", live, ", L::", loop::name_of(step.op), "(", name, ", ", text(step.term),
            "), ", name, ");");
}

void LaneWriter::write(const loop::If& node, const Totals& totals, const std::string& live) {
  const std::string holds = locals_.fresh("holds");
  out_.line("const auto ", holds, " = ", text(node.condition), ";");
  for (const loop::Block* side : {&node.then, &node.otherwise}) {
    if (side->empty()) continue;
    const std::string taken = locals_.fresh("taken");
    out_.line("const auto ", taken, " = L::logical_and(", live, ", ",
              side == &node.then ? holds : concat("L::logical_not(", holds, ")"), ");");
    const bool is_skipped = loop::is_dear_on_vectors(*side);
    if (is_skipped) out_.open("if (L::any(", taken, "))");
    write(*side, totals, taken);
    if (is_skipped) out_.close();
  }
}

}  // namespace tidepool::emit
