// One visitor that knows where each node keeps its expressions.
#include "sql/walk.h"

namespace tidepool::sql {
namespace {

// Hands `visit` each expression of whatever it is called with.
struct Walk {
  const ExprVisitor& visit;

  template <class... Parts>
  void all(const Parts&... parts) const {
    ((*this)(parts), ...);
  }
  template <class T>
  void operator()(const std::optional<T>& item) const {
    if (item) all(*item);
  }
  template <class T>
  void operator()(const std::vector<T>& items) const {
    for (const T& item : items) all(item);
  }
  template <class... Ts>
  void operator()(const std::variant<Ts...>& item) const {
    std::visit([this](const auto& alternative) { this->all(alternative); }, item);
  }
  void operator()(const Expr& expr) const { visit(expr); }
  void operator()(const Definition& item) const { all(item.value); }
  void operator()(const SortKey& item) const { all(item.value); }
  void operator()(const Output& item) const { all(item.value); }
  void operator()(const TableSource& /*item*/) const {}
  void operator()(const GenerateSource& item) const { all(item.count); }
  void operator()(const NestedSource& item) const { all(*item.pipeline, item.operands); }
  void operator()(const SetOperand& item) const { all(*item.pipeline); }
  void operator()(const WindowCall& item) const { all(item.call, item.offset, item.fallback); }
  void operator()(const Window& item) const { all(item.keys, item.order, item.calls); }
  void operator()(const Pipeline& item) const { all(item.arguments, item.source, item.stages, item.outputs); }
  void operator()(const Filter& item) const { all(item.predicate); }
  void operator()(const Derive& item) const { all(item.definitions); }
  void operator()(const Join& item) const { all(item.source, item.predicate, item.nullable_copies); }
  void operator()(const AggregateCall& item) const { all(item.argument); }
  void operator()(const Aggregate& item) const { all(item.keys, item.calls); }
  void operator()(const Sort& item) const { all(item.keys); }
  void operator()(const Slice& item) const { all(item.skip, item.take); }
  void operator()(const SlicePerGroup& item) const { all(item.keys, item.order, item.slice); }
  void operator()(const Clause& item) const { all(item.node); }
  void operator()(const SystemJoin& item) const {
    all(item.source, item.key, item.predicate, item.order, item.take);
  }
  void operator()(const Draw& item) const { all(item.state); }
  void operator()(const Match& item) const { all(item.arms); }
  void operator()(const Match::Arm& item) const { all(item.guard, item.body); }
  void operator()(const Assignment& item) const { all(item.place, item.value); }
  void operator()(const Set& item) const { all(item.assignments); }
  void operator()(const SendEvent& item) const { all(item.payload); }
  void operator()(const Insert& item) const { all(item.payload); }
  void operator()(const Merge& item) const { all(item.set); }
  void operator()(const Upsert& item) const { all(item.target, item.payload, item.merge, item.updates); }
  void operator()(const ChangeEntity& item) const { all(item.target); }
  void operator()(const EraseRow& /*item*/) const {}
  void operator()(const Pick& item) const { all(item.weight, item.random); }
  void operator()(const CallCommand& item) const { all(item.arguments); }
  void operator()(const InnerCommand& item) const { all(item.arguments); }
  void operator()(const Print& item) const { all(item.line); }
  void operator()(const Return& item) const { all(item.value); }
};

}  // namespace

void for_each_expr(const Source& source, const ExprVisitor& visit) { Walk{visit}(source); }

void for_each_expr(const Stage& stage, const ExprVisitor& visit) { Walk{visit}(stage); }

void for_each_expr(const Clause& clause, const ExprVisitor& visit) { Walk{visit}(clause); }

void for_each_expr(const Pipeline& pipeline, const ExprVisitor& visit) { Walk{visit}(pipeline); }

void for_each_expr(const std::vector<Clause>& clauses, const ExprVisitor& visit) { Walk{visit}(clauses); }

void for_each_clause(const std::vector<Clause>& clauses, const std::function<void(const Clause&)>& visit) {
  for (const Clause& clause : clauses) {
    visit(clause);
    if (const auto* choice = std::get_if<Match>(&clause.node)) {
      for (const Match::Arm& arm : choice->arms) for_each_clause(arm.body, visit);
    }
  }
}

void for_each_node_within(const Expr& expr, const ExprVisitor& visit) {
  visit(expr);
  for (const Expr& operand : expr.operands) for_each_node_within(operand, visit);
  if (const auto* subquery = std::get_if<Subquery>(&expr.node))
    for_each_expr(*subquery->pipeline, [&](const Expr& inner) { for_each_node_within(inner, visit); });
}

void for_each_table(const Source& source, const std::function<void(AliasId)>& visit) {
  if (const auto* table = std::get_if<TableSource>(&source)) visit(table->alias);
  const auto* nested = std::get_if<NestedSource>(&source);
  if (nested == nullptr) return;
  for_each_table(*nested->pipeline, visit);
  for (const SetOperand& operand : nested->operands) for_each_table(*operand.pipeline, visit);
}

void for_each_table(const Pipeline& pipeline, const std::function<void(AliasId)>& visit) {
  if (pipeline.source) for_each_table(*pipeline.source, visit);
  for (const Stage& stage : pipeline.stages) {
    if (const auto* join = std::get_if<Join>(&stage)) for_each_table(join->source, visit);
  }
}

}  // namespace tidepool::sql
