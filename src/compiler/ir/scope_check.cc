// Scopes, and the kinds and operands of expressions.
#include "src/compiler/ir/scope_check.h"

#include <algorithm>

#include "src/compiler/ir/op_traits.h"
#include "tidepool/detail/concat.h"

namespace tidepool::loop {
namespace {

bool is_among(Kind kind, OperandKinds kinds) {
  switch (kinds) {
    case OperandKinds::Numbers: return is_integer(kind) || is_float(kind);
    case OperandKinds::Integers: return is_integer(kind);
    case OperandKinds::Floats: return is_float(kind);
    default: return true;
  }
}

}  // namespace

ScopeCheck::ScopeCheck(const Catalog& catalog, const Program& program)
    : catalog_(catalog), program_(program), in_scope_(program.variables.size() + program.rows.size()) {
  for (RowId id = 0; id < program.rows.size(); ++id) {
    const Row& row = program.rows[id];
    const bool is_of_table = row.of == Row::Of::table;
    if (is_of_table ? !use_table(row.source)
                    : !require(row.of == Row::Of::arguments || row.source < program.buffers.size(),
                               "a row is of no buffer"))
      return;
    in_scope_[program.variables.size() + id] =
        row.of == Row::Of::arguments ||
        (is_of_table && catalog.tables[row.source].kind == TableKind::singleton) ||
        (id == 0 && program.role == Program::Role::merge);
  }
}

bool ScopeCheck::require(bool holds, std::string_view rule, std::string_view subject) {
  if (!holds && broken_rule_.empty())
    broken_rule_ = detail::concat(rule, subject.empty() ? "" : ": ", subject);
  return holds;
}

void ScopeCheck::nested(const std::function<void()>& body) {
  const std::size_t outer = declared_.size();
  body();
  for (; declared_.size() > outer; declared_.pop_back()) in_scope_[declared_.back()] = false;
}

bool ScopeCheck::declare_variable(VariableId id, Kind kind) {
  if (!require(id < program_.variables.size(), "there is no such variable")) return false;
  const Variable& variable = program_.variables[id];
  if (!require(!in_scope_[id], "a variable is declared twice", variable.name)) return false;
  in_scope_[declared_.emplace_back(id)] = true;
  return require(variable.kind == kind, "a variable starts with a value of another kind", variable.name);
}

bool ScopeCheck::declare_row(RowId id) {
  const std::size_t position = program_.variables.size() + id;
  if (!require(id < program_.rows.size(), "there is no such row") ||
      !require(!in_scope_[position], "a row is declared twice", program_.rows[id].name))
    return false;
  in_scope_[declared_.emplace_back(position)] = true;
  return true;
}

bool ScopeCheck::use_variable(VariableId id) {
  return require(id < program_.variables.size(), "there is no such variable") &&
         require(in_scope_[id], "a variable is out of scope", program_.variables[id].name);
}

bool ScopeCheck::use_row(RowId id) {
  return require(id < program_.rows.size(), "there is no such row") &&
         require(in_scope_[program_.variables.size() + id], "a row is out of scope", program_.rows[id].name);
}

bool ScopeCheck::use_table(TableIndex index) {
  return require(index < catalog_.tables.size(), "there is no such table");
}

bool ScopeCheck::use_buffer(BufferId id, std::initializer_list<Buffer::Use> uses) {
  return require(id < program_.buffers.size(), "there is no such buffer") &&
         require(std::count(uses.begin(), uses.end(), program_.buffers[id].use) != 0,
                 "a buffer is used as what it is not", program_.buffers[id].name);
}

bool ScopeCheck::check_cell(RowId id, const Cell& cell) {
  if (!use_row(id) || (cell.extra && !check(cell.extra, Kind::int64))) return false;
  const Row& row = program_.rows[id];
  const auto has = [&](const auto& columns) {
    return require(cell.column < columns.size(), "a row has no such column", row.name);
  };
  switch (row.of) {
    case Row::Of::table: return has(catalog_.tables[row.source].columns);
    case Row::Of::arguments: return has(program_.arguments.columns);
    case Row::Of::shadow: return true;
    case Row::Of::buffer: break;
  }
  const std::vector<Variable>& fields = program_.buffers[row.source].fields;
  return has(fields) &&
         require(fields[cell.column].kind == kind_of(cell.type), "a field is of another kind", row.name);
}

bool ScopeCheck::check(const Expr& expr, Kind kind) {
  return check(expr) && require(expr->kind == kind, "a value is of the wrong kind");
}

bool ScopeCheck::check(const Expr& expr) {
  if (!require(expr != nullptr, "an expression is missing") ||
      !require(expr->operands.size() == operand_count(expr->op),
               "an operation has the wrong number of operands"))
    return false;
  const auto is_sound = [this](const Expr& operand) { return check(operand); };
  if (expr->operands.empty()) return check_leaf(*expr);
  return std::all_of(expr->operands.begin(), expr->operands.end(), is_sound) && check_operation(*expr);
}

bool ScopeCheck::check_leaf(const Node& node) {
  const auto number = static_cast<std::uint32_t>(node.number);
  const auto is = [&](Kind kind) { return require(node.kind == kind, "a value is read as another kind"); };
  switch (node.op) {
    case Op::variable: return use_variable(number) && is(program_.variables[number].kind);
    case Op::load: return check_cell(number, node.cell) && is(kind_of(node.cell.type));
    case Op::found: return use_row(number) && is(Kind::boolean);
    case Op::row_id: return use_row(number);
    case Op::row_handle: return use_row(number) && is(Kind::uint64);
    case Op::table_size:
      return require(number < program_.rows.size(), "there is no such row") && is(Kind::int64);
    case Op::view_failed:
    case Op::parents_first: return use_table(number) && is(Kind::boolean);
    case Op::frame: return require(is_scheduled(program_), "the frame's time is read outside a frame");
    default: return true;
  }
}

bool ScopeCheck::check_operation(const Node& node) {
  const auto number = static_cast<std::uint32_t>(node.number);
  const Kind first = node.operands[0]->kind;
  const Kind last = node.operands.back()->kind;
  const auto fits = [&](bool holds) {
    return require(holds, "an operation has operands of the wrong kinds");
  };
  switch (node.op) {
    case Op::changed:
    case Op::added: return use_table(number) && fits(first == Kind::uint64);
    case Op::convert: return fits(first != Kind::text && node.kind != Kind::text);
    case Op::is_member:
      return use_buffer(number, {Buffer::Use::integer_set}) &&
             fits(first == Kind::int32 || first == Kind::int64);
    case Op::select:
      return fits(first == Kind::boolean && node.operands[1]->kind == node.kind && last == node.kind);
    case Op::logical_and:
    case Op::logical_or:
    case Op::logical_not:
      return fits(first == Kind::boolean && last == Kind::boolean && node.kind == Kind::boolean);
    default: break;
  }
  const OperandKinds kinds = operand_kinds(node.op);
  const bool has_own_result = node.kind == Kind::boolean || node.op == Op::order_key;
  return kinds == OperandKinds::Fixed ||
         fits(is_among(first, kinds) && last == first && (node.kind == first || has_own_result));
}

}  // namespace tidepool::loop
