// Compares and searches the syntax of SQL's terms.
#include "sql/bind/sql/terms.h"

#include <algorithm>

#include "sql/bind/expression/aggregates.h"
#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/sql/functions.h"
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
      [&](const syntax::Subquery& node) {
        return node.steps == b.as<syntax::Subquery>()->steps &&
               node.column == b.as<syntax::Subquery>()->column;
      },
      [](const auto&) { return true; });
}

bool is_aggregate(const Environment& environment, const syntax::Expr& expr) {
  const auto* call = expr.as<syntax::Call>();
  const AggregateInfo* found =
      call != nullptr && !call->over ? find_aggregate(environment, fold_case(call->function.text)) : nullptr;
  return found != nullptr && (expr.operands.size() <= 1 || found->function == AggregateFunction::concatenate);
}

}  // namespace

bool is_same_term(const syntax::Expr& a, const syntax::Expr& b) {
  if (a.node.index() != b.node.index()) return qualifies(a, b) || qualifies(b, a);
  return is_same_node(a, b) && are_same_terms(a.operands, b.operands);
}

bool is_same_window(const syntax::Over& a, const syntax::Over& b) {
  const auto is_same_order = [](const syntax::OrderTerm& x, const syntax::OrderTerm& y) {
    return x.descending == y.descending && x.moves_nulls == y.moves_nulls &&
           x.ignores_case == y.ignores_case && is_same_term(x.value, y.value);
  };
  return are_same_terms(a.partition, b.partition) &&
         std::equal(a.order.begin(), a.order.end(), b.order.begin(), b.order.end(), is_same_order);
}

void add_names_outside_aggregates(const Environment& environment, const syntax::Expr& expr,
                                  std::set<std::string>& names) {
  if (is_aggregate(environment, expr)) return;
  if (const auto* identifier = expr.as<syntax::Identifier>()) names.insert(fold_case(identifier->name));
  if (const auto* member = expr.as<syntax::Member>()) names.insert(fold_case(member->name.text));
  for (const syntax::Expr& operand : expr.operands) add_names_outside_aggregates(environment, operand, names);
}

bool has_aggregate(const Environment& environment, const syntax::Expr& expr) {
  const auto within = [&](const syntax::Expr& part) { return has_aggregate(environment, part); };
  const auto* call = expr.as<syntax::Call>();
  if (call != nullptr && call->over &&
      (std::ranges::any_of(call->over->partition, within) ||
       std::ranges::any_of(call->over->order, within, &syntax::OrderTerm::value)))
    return true;
  return is_aggregate(environment, expr) || std::ranges::any_of(expr.operands, within);
}

Field column_named_by(const Binder& binder, const syntax::Expr& term) {
  if (const Field* field = peek_field(binder, term)) return {field->name, field->qualifier};
  const auto* member = term.as<syntax::Member>();
  return member != nullptr ? Field{member->name.text, path_of(term.operands[0])} : Field{};
}

syntax::Expr read_qualified(const Field& column, Span span) {
  return {syntax::Member{{column.name, span}}, {{syntax::Identifier{column.qualifier}, {}, span}}, span};
}

std::optional<syntax::Items> expand_stars(Binder& binder, const syntax::ResultColumns& columns, Span span) {
  Environment& environment = binder.environment;
  syntax::Items items;
  for (const auto& column : columns) {
    if (const auto* item = std::get_if<syntax::Item>(&column)) {
      items.push_back(*item);
      continue;
    }
    const syntax::Name& qualifier = std::get<syntax::Star>(column).qualifier;
    const std::size_t before = items.size();
    for (const Field& field : binder.scope->fields()) {
      if (field.is_implicit || (field.needs_qualifier && qualifier.text.empty())) continue;
      if (!qualifier.text.empty() && !equal_ignoring_case(field.qualifier, qualifier.text)) continue;
      items.push_back({std::nullopt, read_qualified(field, qualifier.span)});
    }
    if (items.size() == before) {
      return environment.fail(Problem::unknown_table, qualifier.span,
                              qualifier.text.empty()
                                  ? "`*` needs a FROM"
                                  : concat("there is no ", quote(qualifier.text), " in this FROM"));
    }
    if (items.size() > kColumns.most) break;
  }
  if (!environment.check_limit(kColumns, items.size(), span) ||
      !environment.spend_on_columns(items.size(), span) || !binder.count_step(span))
    return std::nullopt;
  return items;
}

std::string name_column(const Binder& binder, const syntax::Item& item, std::set<std::string>& taken) {
  std::string stem = item.name ? item.name->text : column_named_by(binder, item.value).name;
  const auto* call = item.value.as<syntax::Call>();
  if (stem.empty())
    stem = call != nullptr ? fold_case(call->function.text) : concat("column_", taken.size() + 1);
  std::string name = stem;
  for (std::size_t copy = 2; !taken.insert(fold_case(name)).second; ++copy) name = concat(stem, '_', copy);
  return name;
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
  keys.push_back({term.ignores_case ? without_case(*std::move(value)) : *std::move(value), term.descending});
  return true;
}

}  // namespace tidepool::sql
