// Turns the values that a view takes from other rows, such as a total or `a.owner.name`, into left joins.
#include <algorithm>

#include "sql/bind/query/pipeline.h"
#include "sql/bind/schema/views.h"

namespace tidepool::sql {
namespace {

// Whether it only looks up a table's row by an id or a handle.
bool is_lookup(const Binder& binder, const Pipeline& pipeline) {
  const auto* table = pipeline.source ? std::get_if<TableSource>(&*pipeline.source) : nullptr;
  if (table == nullptr) return false;
  const auto is_identity = [&](const Expr& side) {
    const Expr& value = std::holds_alternative<Cast>(side.node) && side.type.kind == TypeKind::int64
                            ? side.operands[0]
                            : side;
    const auto* read = std::get_if<ColumnRead>(&value.node);
    return uses_alias(value, table->alias) &&
           (std::holds_alternative<HandleOf>(value.node) ||
            (read != nullptr &&
             read->column ==
                 binder.environment.table(binder.routine.symbols.aliases[table->alias].table).id_column));
  };
  bool has_key = false;
  for (const Stage& stage : pipeline.stages) {
    const auto* filter = std::get_if<Filter>(&stage);
    if (filter == nullptr && !std::holds_alternative<Derive>(stage)) return false;
    for (const Expr& test : filter != nullptr ? conjuncts_of(filter->predicate) : std::vector<Expr>()) {
      for (const std::size_t side : {0, 1})
        has_key |= is_operation(test, Operation::equal) && is_identity(test.operands[side]) &&
                   !uses_alias(test.operands[1 - side], table->alias);
    }
  }
  return has_key;
}

class SubqueryJoiner {
 public:
  explicit SubqueryJoiner(Binder& binder) : binder_(binder) {}

  Pipeline rewrite(Pipeline pipeline) && {
    if (pipeline.source) rewrite(*pipeline.source);
    for (Stage& stage : pipeline.stages) {
      if (auto* filter = std::get_if<Filter>(&stage)) hoist(filter->predicate);
      if (auto* join = std::get_if<Join>(&stage)) rewrite(join->source);
      if (auto* derive = std::get_if<Derive>(&stage)) hoist(derive->definitions);
      if (auto* aggregate = std::get_if<Aggregate>(&stage)) {
        hoist(aggregate->keys);
        for (AggregateCall& call : aggregate->calls) {
          if (call.argument) hoist(*call.argument);
        }
      }
      stages_.push_back(std::move(stage));
    }
    pipeline.stages = std::move(stages_);
    return pipeline;
  }

 private:
  std::shared_ptr<const Pipeline> rewritten(const Pipeline& inner) const {
    return std::make_shared<const Pipeline>(SubqueryJoiner(binder_).rewrite(inner));
  }

  void rewrite(Source& source) const {
    auto* nested = std::get_if<NestedSource>(&source);
    if (nested == nullptr) return;
    nested->pipeline = rewritten(*nested->pipeline);
    for (SetOperand& operand : nested->operands) operand.pipeline = rewritten(*operand.pipeline);
  }

  bool can_join(const Expr& node) const {
    const auto* subquery = std::get_if<Subquery>(&node.node);
    return subquery != nullptr && subquery->kind == Subquery::Kind::value &&
           (gives_one_row(*subquery->pipeline) || is_lookup(binder_, *subquery->pipeline));
  }

  void hoist(std::vector<Definition>& definitions) {
    for (Definition& definition : definitions) hoist(definition.value);
  }

  void hoist(Expr& expr) {
    bool has_any = false;
    for_each_node(expr, [&](const Expr& node) { has_any |= can_join(node); });
    if (!has_any) return;
    if (const auto* let = std::get_if<Let>(&expr.node)) {
      hoist(expr.operands[0]);
      stages_.emplace_back(Derive{{{let->variable, std::move(expr.operands[0])}}});
      expr = Expr(std::move(expr.operands[1]));
      return hoist(expr);
    }
    for (Expr& operand : expr.operands) hoist(operand);
    if (!can_join(expr)) return;
    const Pipeline& rows = *std::get<Subquery>(expr.node).pipeline;
    const VariableId variable = binder_.add_variable(rows.outputs[0].name, expr.type);
    stages_.emplace_back(Join{.left = true, .source = NestedSource{rewritten(rows), {variable}}});
    expr = binder_.read(variable, expr.span);
  }

  Binder& binder_;
  std::vector<Stage> stages_;
};

}  // namespace

Pipeline join_subqueries(Binder& binder, Pipeline pipeline) {
  return SubqueryJoiner(binder).rewrite(std::move(pipeline));
}

}  // namespace tidepool::sql
