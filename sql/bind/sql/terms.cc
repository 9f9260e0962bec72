// Compares and searches the syntax of SQL's terms.
#include "sql/bind/sql/terms.h"

#include <algorithm>

#include "sql/bind/expression/aggregates.h"
#include "sql/bind/expression/arithmetic.h"
#include "sql/parse/lexer.h"
#include "src/base/strings.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::sql {
namespace {

constexpr std::size_t kSourceBytesPerTerm = 2;

bool are_same_terms(const std::vector<syntax::Expr>& a, const std::vector<syntax::Expr>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), is_same_term);
}

// Whether `qualified` is `alias.name`, and `bare` is that name.
bool qualifies(const syntax::Expr& qualified, const syntax::Expr& bare) {
  const auto* member = qualified.as<syntax::Member>();
  const auto* name = bare.as<syntax::Identifier>();
  return member != nullptr && name != nullptr && qualified.operands[0].operands.empty() &&
         equal_ignoring_case(member->name.text, name->name);
}

// The two are nodes of one kind.
bool is_same_node(const syntax::Expr& a, const syntax::Expr& b) {
  return match(
      a.node, [&](const syntax::Number& node) { return node.digits == b.as<syntax::Number>()->digits; },
      [&](const syntax::Text& node) {
        return node.bytes == b.as<syntax::Text>()->bytes && node.is_binary == b.as<syntax::Text>()->is_binary;
      },
      [&](const syntax::Keyword& node) { return node == *b.as<syntax::Keyword>(); },
      [&](const Operation& node) { return node == *b.as<Operation>(); },
      [&](const syntax::Identifier& node) {
        return equal_ignoring_case(node.name, b.as<syntax::Identifier>()->name);
      },
      [&](const syntax::Parameter& node) { return node.name == b.as<syntax::Parameter>()->name; },
      [&](const syntax::Member& node) {
        return equal_ignoring_case(node.name.text, b.as<syntax::Member>()->name.text);
      },
      [&](const syntax::Conversion& node) {
        return node.type.name.text == b.as<syntax::Conversion>()->type.name.text;
      },
      [&](const syntax::Call& node) {
        const syntax::Call& other = *b.as<syntax::Call>();
        return equal_ignoring_case(node.function.text, other.function.text) &&
               node.distinct == other.distinct && node.over == other.over;
      },
      [&](const syntax::Subquery& node) { return node.steps == b.as<syntax::Subquery>()->steps; },
      [](const auto&) { return true; });
}

bool is_aggregate(const syntax::Expr& expr) {
  const auto* call = expr.as<syntax::Call>();
  return call != nullptr && !call->over && expr.operands.size() <= 1 &&
         find_aggregate(fold_case(call->function.text)) != nullptr;
}

}  // namespace

bool is_same_term(const syntax::Expr& a, const syntax::Expr& b) {
  if (a.node.index() != b.node.index()) return qualifies(a, b) || qualifies(b, a);
  return is_same_node(a, b) && are_same_terms(a.operands, b.operands);
}

bool is_same_window(const syntax::Over& a, const syntax::Over& b) {
  const auto is_same_order = [](const syntax::OrderTerm& x, const syntax::OrderTerm& y) {
    return x.descending == y.descending && x.moves_nulls == y.moves_nulls && is_same_term(x.value, y.value);
  };
  return are_same_terms(a.partition, b.partition) &&
         std::equal(a.order.begin(), a.order.end(), b.order.begin(), b.order.end(), is_same_order);
}

void add_names_outside_aggregates(const syntax::Expr& expr, std::set<std::string>& names) {
  if (is_aggregate(expr)) return;
  if (const auto* identifier = expr.as<syntax::Identifier>()) names.insert(fold_case(identifier->name));
  if (const auto* member = expr.as<syntax::Member>()) names.insert(fold_case(member->name.text));
  for (const syntax::Expr& operand : expr.operands) add_names_outside_aggregates(operand, names);
}

bool has_aggregate(const syntax::Expr& expr) {
  const auto* call = expr.as<syntax::Call>();
  if (call != nullptr && call->over) {
    const syntax::Over& over = *call->over;
    if (std::any_of(over.partition.begin(), over.partition.end(), has_aggregate) ||
        std::any_of(over.order.begin(), over.order.end(),
                    [](const syntax::OrderTerm& term) { return has_aggregate(term.value); }))
      return true;
  }
  return is_aggregate(expr) || std::any_of(expr.operands.begin(), expr.operands.end(), has_aggregate);
}

const syntax::Item* find_aliased(std::span<const syntax::Item> items, std::string_view name) {
  for (const syntax::Item& item : items) {
    if (item.name && equal_ignoring_case(item.name->text, name)) return &item;
  }
  return nullptr;
}

bool spend_on_repeat(Environment& environment, Span span) {
  return environment.spend(1 + (span.end - span.begin) / kSourceBytesPerTerm, span);
}

Bound bind_again(Binder& binder, const syntax::Expr& value, const Hint& hint) {
  const Override no_aliases(binder.result_columns, {});
  return spend_on_repeat(binder.environment, value.span) ? binder.bind(value, hint) : std::nullopt;
}

bool add_sort_keys(Binder& binder, Bound value, const syntax::OrderTerm& term, std::vector<SortKey>& keys) {
  if (value && !is_ordered(value->type))
    value = refuse_operand(binder, "ORDER BY", *value, "values that have an order");
  if (!value) return false;
  if (term.moves_nulls && value->type.nullable) {
    // A copy would share its subqueries, and hide from the budget what they cost to plan twice.
    const bool is_leaf = value->operands.empty() && !std::holds_alternative<Subquery>(value->node);
    Bound tested = is_leaf                                                ? value
                   : spend_on_repeat(binder.environment, term.value.span) ? binder.bind(term.value)
                                                                          : std::nullopt;
    if (!tested) return false;
    keys.push_back({make_null_test(*std::move(tested)), term.descending});
  }
  keys.push_back({*std::move(value), term.descending});
  return true;
}

}  // namespace tidepool::sql
