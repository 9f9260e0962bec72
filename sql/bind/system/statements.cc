// Binds a `from` as a join, and then finds the one that drives.
#include "sql/bind/system/statements.h"

#include <algorithm>

#include "sql/bind/query/sources.h"
#include "sql/bind/system/clauses.h"
#include "sql/bind/system/sub_pipelines.h"
#include "sql/bind/system/system_join.h"

namespace tidepool::sql {
namespace {

void bind_order_of_from(Binder& binder, const syntax::Step& sort, AliasId alias, SystemJoin& from) {
  const std::optional<SortKey> key = bind_walk_key(binder, sort, alias);
  if (!key) return;
  const ColumnIndex column = std::get<ColumnRead>(key->value.node).column;
  const TableInfo& table = binder.environment.table(binder.routine.symbols.aliases[alias].table);
  for (std::uint32_t i = 0; i < table.indexes.size(); ++i) {
    const IndexInfo& index = table.indexes[i];
    const bool keeps_order = (index.kind == IndexKind::bucketed || index.is_sorted()) && index.filter.empty();
    if (!keeps_order || index.columns != std::vector{column}) continue;
    from.pinned_index = i;
    from.order = key;
    return;
  }
  binder.environment.fail(
      Problem::invalid_order, key->value.span,
      concat("a system never sorts, and ", quote(table.columns[column].name), " has no index to walk"),
      table.id_column ? "add `@index(kind: sorted_set)` to the column" : "");
}

void move_to(std::vector<Clause>& clauses, std::vector<Clause> more) {
  std::ranges::move(more, std::back_inserter(clauses));
}

// Whether it is the same for every row, and cannot fault.
bool is_fixed_for_run(const Clause& clause) {
  const auto* derive = std::get_if<Derive>(&clause.node);
  bool is_fixed = derive != nullptr;
  for (std::size_t i = 0; is_fixed && i < derive->definitions.size(); ++i) {
    for_each_node(derive->definitions[i].value, [&](const Expr& node) {
      const auto* operation = std::get_if<Operation>(&node.node);
      const bool computes = operation != nullptr
                                ? info_of(*operation).expense == Expense::cheap &&
                                      (*operation != Operation::divide || node.type.is_float())
                                : std::holds_alternative<Cast>(node.node) && node.type.is_number() &&
                                      !node.operands[0].type.nullable;
      is_fixed &= computes || std::holds_alternative<Literal>(node.node) ||
                  std::holds_alternative<VariableRead>(node.node) ||
                  std::holds_alternative<FrameValue>(node.node) ||
                  std::holds_alternative<FieldRead>(node.node) || std::holds_alternative<Let>(node.node) ||
                  (std::holds_alternative<Compose>(node.node) && !node.type.is_list());
    });
  }
  return is_fixed;
}

}  // namespace

std::vector<Clause> bind_from(Binder& binder, std::span<const syntax::Step> steps) {
  const Span span = steps.front().span;
  const syntax::Source& written = steps.front().as<syntax::From>()->source;
  steps = steps.subspan(1);
  std::vector<Clause> clauses;
  if (is_pipeline(binder, written)) {
    clauses = bind_pipeline_join(binder, {.source = written}, false, span);
    move_to(clauses, bind_clauses(binder, steps));
    return clauses;
  }
  const std::optional<Source> source = bind_source(binder, written);
  const std::optional<AliasId> alias = alias_of(source);
  SystemJoin from{
      .method = alias ? SystemJoin::Method::any : SystemJoin::Method::scan, .span = span, .is_from = true};
  // Filters do not disturb the order, so its `sort` may come after them.
  const auto sort =
      std::ranges::find_if(steps, [](const syntax::Step& step) { return !step.as<syntax::Filter>(); });
  if (sort != steps.end() && sort->as<syntax::Sort>() && (alias || !source)) {
    clauses = bind_clauses(binder, {steps.begin(), sort});
    if (alias) bind_order_of_from(binder, *sort, *alias, from);
    steps = {sort + 1, steps.end()};
  }
  move_to(clauses, bind_clauses(binder, steps));
  if (!source) return clauses;
  from.source = *source;
  clauses.insert(clauses.begin(), {std::move(from), span});
  return clauses;
}

bool steers(const std::vector<Clause>& clauses) {
  return std::ranges::any_of(clauses, [](const Clause& clause) {
    return std::holds_alternative<Filter>(clause.node) || std::holds_alternative<SystemJoin>(clause.node);
  });
}

void append_block(std::vector<Clause>& clauses, std::vector<Clause> body, Span span) {
  if (!steers(body)) return move_to(clauses, std::move(body));
  open_last_block(body);
  Match block;
  block.arms.push_back({std::nullopt, std::move(body)});
  clauses.push_back({std::move(block), span});
}

void open_last_block(std::vector<Clause>& clauses) {
  auto* block = clauses.empty() ? nullptr : std::get_if<Match>(&clauses.back().node);
  if (block == nullptr || block->arms.size() != 1 || block->arms[0].guard) return;
  std::vector<Clause> body = std::move(block->arms[0].body);
  clauses.pop_back();
  move_to(clauses, std::move(body));
}

// A procedure's arguments come ahead of its `from`. Those that are the same for every row can as well follow
// it.
void promote_to_driver(System& system) {
  const auto first = std::ranges::find_if_not(system.clauses, is_fixed_for_run);
  const auto* from = first != system.clauses.end() ? std::get_if<SystemJoin>(&first->node) : nullptr;
  if (from == nullptr || !from->is_from ||
      (first != system.clauses.begin() && !std::holds_alternative<TableSource>(from->source)))
    return;
  system.driver = from->source;
  if (from->order) system.order = DriverOrder{*from->pinned_index, from->order->descending};
  system.clauses.erase(first);
}

const syntax::Step* take_return(std::span<const syntax::Step>& steps) {
  if (steps.empty() || steps.back().piped || !steps.back().as<syntax::Return>()) return nullptr;
  const syntax::Step* const last = &steps.back();
  steps = steps.first(steps.size() - 1);
  return last;
}

}  // namespace tidepool::sql
