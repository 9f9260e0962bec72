// Recognises comparisons, and proves simple implications between them.
#include "planner/logical/predicates.h"

#include <algorithm>

#include "tidepool/detail/overloaded.h"
#include "tidepool/statistics.h"

namespace tidepool::planner {
namespace {

using sql::Operation;

bool is_ordering(Operation operation) { return sql::family_of(operation) == sql::Family::ordering; }

Operation mirrored(Operation operation) {
  switch (operation) {
    case Operation::less: return Operation::greater;
    case Operation::less_equal: return Operation::greater_equal;
    case Operation::greater: return Operation::less;
    case Operation::greater_equal: return Operation::less_equal;
    default: return operation;
  }
}

bool keeps_values(const Type& from, const Type& to) {
  if (from.without_null() == to.without_null()) return to.nullable || !from.nullable;
  if (from.is_integer() && to.is_integer()) {
    const auto width = [](const Type& type) { return detail::kind_info(type.kind).size; };
    return width(to) > width(from) && (from.is_unsigned() || !to.is_unsigned());
  }
  return (from.kind == TypeKind::float32 && to.kind == TypeKind::float64) ||
         (from.is_text() && to.kind == TypeKind::string);
}

// Whether they are the same computation. With an `alias`, `mine` has that where `theirs` has alias 0.
bool same(const sql::Expr& mine, std::optional<sql::AliasId> alias, const sql::Expr& theirs) {
  if (mine.node.index() != theirs.node.index() || mine.type != theirs.type) return false;
  const bool same_node = match(
      mine.node,
      [&](const sql::Literal& node) { return node.value == std::get<sql::Literal>(theirs.node).value; },
      [&](const Operation& node) { return node == std::get<Operation>(theirs.node); },
      [&](const sql::ColumnRead& node) {
        const auto& other = std::get<sql::ColumnRead>(theirs.node);
        return node.alias == alias.value_or(other.alias) && node.column == other.column &&
               (alias || node.old == other.old);
      },
      [&](const sql::HandleOf& node) {
        return !alias && node.alias == std::get<sql::HandleOf>(theirs.node).alias;
      },
      [&](const sql::VariableRead& node) {
        return !alias && node.variable == std::get<sql::VariableRead>(theirs.node).variable;
      },
      [&](const sql::FieldRead& node) { return node.field == std::get<sql::FieldRead>(theirs.node).field; },
      [&](const sql::SingletonRead& node) {
        const auto& other = std::get<sql::SingletonRead>(theirs.node);
        return node.table == other.table && node.column == other.column && node.old == other.old;
      },
      [](const sql::Cast&) { return true; }, [](const sql::ElementRead&) { return true; },
      [](const auto&) { return false; });
  return same_node && std::equal(mine.operands.begin(), mine.operands.end(), theirs.operands.begin(),
                                 theirs.operands.end(),
                                 [&](const sql::Expr& a, const sql::Expr& b) { return same(a, alias, b); });
}

// Whether `x <known> a` makes `x <wanted> b` true, for literals a and b.
bool bound_implies(Operation known, const sql::Expr& a, Operation wanted, const sql::Expr& b) {
  const auto* left = std::get_if<sql::Literal>(&without_widening(a).node);
  const auto* right = std::get_if<sql::Literal>(&without_widening(b).node);
  if (left == nullptr || right == nullptr || left->value.index() != right->value.index()) return false;
  const auto lower = [](Operation op) { return op == Operation::greater || op == Operation::greater_equal; };
  const auto strict = [](Operation op) { return op == Operation::greater || op == Operation::less; };
  const bool equal = left->value == right->value;
  if (!is_ordering(wanted)) return !is_ordering(known) && equal;
  if (is_ordering(known) && lower(known) != lower(wanted)) return false;
  if (equal) return strict(known) || !strict(wanted);
  return lower(wanted) ? left->value > right->value : left->value < right->value;
}

bool comparison_implies(const Comparison& known, const sql::Expr& wanted) {
  if (is_operation(wanted, Operation::logical_not) && is_operation(wanted.operands[0], Operation::is_null)) {
    const std::optional<Reference> tested = subject_of(wanted.operands[0].operands[0], {});
    return tested && tested->column == known.subject.column;
  }
  for (const Comparison& goal : comparisons_in(wanted, {})) {
    if (goal.subject.column != known.subject.column) continue;
    const auto reaches_goal = [&](const sql::Expr* value) {
      return std::any_of(goal.values.begin(), goal.values.end(), [&](const sql::Expr* limit) {
        return bound_implies(known.operation, *value, goal.operation, *limit);
      });
    };
    if (std::all_of(known.values.begin(), known.values.end(), reaches_goal)) return true;
  }
  return false;
}

// Whether it is an operator whose result is null whenever any operand is.
bool is_strict_operator(sql::Operation operation) {
  switch (sql::family_of(operation)) {
    case sql::Family::arithmetic:
    case sql::Family::bitwise:
    case sql::Family::ordering:
    case sql::Family::pattern: return true;
    case sql::Family::equality: return operation != sql::Operation::in_list;
    default: return operation == sql::Operation::logical_not;
  }
}

bool is_null_constant(const sql::Expr& expr) {
  const auto* literal = std::get_if<sql::Literal>(&expr.node);
  return literal != nullptr && std::holds_alternative<std::monostate>(literal->value);
}

bool is_nonzero_literal(const sql::Expr& expr) { return constant_count(expr).value_or(0) != 0; }

}  // namespace

const sql::Expr& without_widening(const sql::Expr& expr) {
  const bool widens =
      std::holds_alternative<sql::Cast>(expr.node) && keeps_values(expr.operands[0].type, expr.type);
  return widens ? without_widening(expr.operands[0]) : expr;
}

bool is_operation(const sql::Expr& expr, Operation operation) {
  const auto* found = std::get_if<Operation>(&expr.node);
  return found != nullptr && *found == operation;
}

bool needs_row(const sql::Expr& expr, sql::AliasId alias) {
  if (const auto* read = std::get_if<sql::ColumnRead>(&expr.node))
    return read->alias == alias && expr.type.nullable;
  const auto* operation = std::get_if<sql::Operation>(&expr.node);
  const bool is_strict =
      operation != nullptr ? is_strict_operator(*operation) : std::holds_alternative<sql::Cast>(expr.node);
  return is_strict && expr.type.nullable &&
         std::any_of(expr.operands.begin(), expr.operands.end(),
                     [&](const sql::Expr& operand) { return needs_row(operand, alias); });
}

sql::Expr or_false(const sql::Expr& predicate) {
  const Type boolean{.kind = TypeKind::boolean};
  if (!predicate.type.nullable) return predicate;
  return {Operation::coalesce, boolean, {predicate, {sql::Literal{false}, boolean}}, predicate.span};
}

bool is_same_expr(const sql::Expr& a, const sql::Expr& b) { return same(a, std::nullopt, b); }

const sql::Literal* listed_constant(const sql::Expr& item) {
  const auto* literal = std::get_if<sql::Literal>(&without_widening(item).node);
  const bool is_key = literal != nullptr &&
                      (item.type.is_text()       ? std::holds_alternative<std::string>(literal->value)
                       : item.type.is_unsigned() ? item.type.kind != TypeKind::uint64 && constant_count(item)
                                                 : std::holds_alternative<std::int64_t>(literal->value));
  return is_key ? literal : nullptr;
}

bool is_long_constant_list(std::span<const sql::Expr> items) {
  return items.size() > kMostListedKeys && std::ranges::all_of(items, listed_constant);
}

bool searches_integers(const sql::Expr& expr) {
  const auto is_key = [](const Type& type) { return type.is_integer() && type.kind != TypeKind::uint64; };
  return is_operation(expr, Operation::member_of) && is_key(expr.operands[0].type) &&
         is_key(*expr.operands[1].type.element) && !expr.operands[1].type.element->nullable;
}

void split_conjunction(const sql::Expr& predicate, std::vector<sql::Expr>& conjuncts) {
  // SQL's `(a, b) IN (SELECT ...)` has such an arm, which can only turn false into null.
  if (is_operation(predicate, Operation::logical_or) &&
      is_operation(predicate.operands[1], Operation::logical_and) &&
      is_null_constant(predicate.operands[1].operands[1]))
    return split_conjunction(predicate.operands[0], conjuncts);
  if (!is_operation(predicate, Operation::logical_and)) return conjuncts.push_back(predicate);
  for (const sql::Expr& operand : predicate.operands) split_conjunction(operand, conjuncts);
}

void split(const sql::Expr& predicate, Operation junction, std::vector<const sql::Expr*>& parts) {
  if (!is_operation(predicate, junction)) return parts.push_back(&predicate);
  for (const sql::Expr& operand : predicate.operands) split(operand, junction, parts);
}

std::optional<Reference> subject_of(const sql::Expr& expr, const Definitions& definitions) {
  const sql::Expr& resolved = definitions.resolve(without_widening(expr));
  if (&resolved != &expr) return subject_of(resolved, definitions);
  const std::optional<Reference> reference = reference_of(expr);
  if (!reference || reference->old || !reference->is_of_row()) return std::nullopt;
  return reference;
}

std::vector<Comparison> comparisons_in(const sql::Expr& conjunct, const Definitions& definitions) {
  std::vector<Comparison> found;
  const auto* operation = std::get_if<Operation>(&conjunct.node);
  if (operation == nullptr) return found;
  const std::vector<sql::Expr>& operands = conjunct.operands;
  if (*operation == Operation::in_list || searches_integers(conjunct)) {
    if (const std::optional<Reference> subject = subject_of(operands[0], definitions)) {
      found.push_back({*subject, Operation::in_list, {}});
      for (std::size_t i = 1; i < operands.size(); ++i) found.back().values.push_back(&operands[i]);
    }
  } else if (*operation == Operation::equal || is_ordering(*operation)) {
    for (const std::size_t side : {0, 1}) {
      if (const std::optional<Reference> subject = subject_of(operands[side], definitions)) {
        found.push_back({*subject, side == 0 ? *operation : mirrored(*operation), {&operands[1 - side]}});
      }
    }
  }
  return found;
}

bool implies(const std::vector<const sql::Expr*>& conjuncts, sql::AliasId alias, const sql::Expr& filter) {
  const auto implied = [&](const sql::Expr& part) { return implies(conjuncts, alias, part); };
  if (is_operation(filter, Operation::logical_and)) {
    return std::all_of(filter.operands.begin(), filter.operands.end(), implied);
  }
  for (const sql::Expr* conjunct : conjuncts) {
    if (same(*conjunct, alias, filter)) return true;
    for (const Comparison& known : comparisons_in(*conjunct, {})) {
      if (known.subject.owner == alias && comparison_implies(known, filter)) return true;
    }
  }
  return is_operation(filter, Operation::logical_or) &&
         std::any_of(filter.operands.begin(), filter.operands.end(), implied);
}

bool can_fault(const sql::Expr& expr) {
  bool faults = false;
  for_each_node(expr, [&](const sql::Expr& node) {
    if (is_operation(node, Operation::divide) || is_operation(node, Operation::remainder)) {
      faults |= !node.type.is_float() && !is_nonzero_literal(node.operands[1]);
    } else if (std::holds_alternative<sql::Cast>(node.node)) {
      faults |= node.type.is_text() || node.type.is_list() ||
                (node.operands[0].type.nullable && !node.type.nullable);
    } else {
      faults |= std::holds_alternative<sql::ElementRead>(node.node) ||
                is_operation(node, Operation::remove_at) || is_operation(node, Operation::host_function) ||
                std::holds_alternative<sql::Subquery>(node.node);
    }
  });
  return faults;
}

std::optional<double> constant_value(const sql::Expr& expr) {
  using Answer = std::optional<double>;
  const auto* literal = std::get_if<sql::Literal>(&without_widening(expr).node);
  if (literal == nullptr) return std::nullopt;
  return match(
      literal->value, [](std::monostate) { return Answer(); },
      [](const std::string& text) { return Answer(ColumnStatistics::value_of(text)); },
      [](auto number) { return Answer(static_cast<double>(number)); });
}

bool is_simple_test(const sql::Expr& predicate, const Definitions& definitions) {
  bool is_simple = !can_fault(predicate);
  for_each_node(predicate, [&](const sql::Expr& node) {
    const auto* operation = std::get_if<Operation>(&node.node);
    const bool is_slow = operation != nullptr && (sql::info_of(*operation).expense == sql::Expense::dear ||
                                                  (*operation == Operation::divide && !node.type.is_float()));
    const bool is_searched =
        is_operation(node, Operation::in_list) && is_long_constant_list(std::span(node.operands).subspan(1));
    const bool is_bytes = is_searched || detail::is_bytes(node.type.kind);
    // A derived column may hide anything, and be as long as the query.
    const sql::Expr& value = definitions.resolve(node);
    is_simple = is_simple && !is_slow && !is_bytes && (&value == &node || value.operands.empty());
  });
  return is_simple;
}

std::optional<double> constant_count(const sql::Expr& expr) {
  const auto* literal = std::get_if<sql::Literal>(&without_widening(expr).node);
  if (literal == nullptr) return std::nullopt;
  if (const auto* value = std::get_if<std::int64_t>(&literal->value)) return static_cast<double>(*value);
  if (const auto* value = std::get_if<std::uint64_t>(&literal->value)) return static_cast<double>(*value);
  return std::nullopt;
}

}  // namespace tidepool::planner
