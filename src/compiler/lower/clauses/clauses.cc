// Lowers the clauses that steer a system.
#include "src/compiler/lower/clauses/clauses.h"

#include <algorithm>

#include "planner/logical/predicates.h"
#include "src/compiler/lower/plans/access_paths.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::lower {

using Role = loop::Program::Role;

Lowering::Lowering(const Catalog& catalog, const sql::Routine& routine, const planner::RoutinePlan& plans,
                   Role role)
    : routine_(routine),
      plans_(plans),
      out_(catalog, routine, role),
      expressions_(out_, routine.symbols, plans.definitions, role == Role::query || role == Role::command),
      pipelines_(out_, expressions_, plans),
      subqueries_(pipelines_) {}

void Lowering::begin() {
  std::vector<planner::Reference> references;
  references.reserve(routine_.parameters.size());
  for (const sql::VariableId parameter : routine_.parameters) {
    references.push_back(planner::Reference::variable(parameter));
  }
  expressions_.take_arguments(references);
  std::set<TableIndex> views;
  for (const sql::Alias& alias : routine_.symbols.aliases) {
    const TableInfo& table = out_.catalog().tables[alias.table];
    if (table.backing != Backing::view || !views.insert(alias.table).second) continue;
    out_.when(loop::leaf(Op::view_failed, Kind::boolean, alias.table),
              [&] { out_.add(loop::Fail{.view = alias.table}); });
  }
}

void Lowering::yield(const std::vector<sql::Output>& outputs) {
  std::vector<loop::Column> columns;
  loop::Yield row;
  for (const sql::Output& output : outputs) {
    Value value = expressions_.value(output.value);
    value.type = output.value.type;
    out_.add_fields(static_cast<std::uint32_t>(columns.size()), value, row.fields);
    columns.push_back({output.name, value.type});
  }
  out_.program().outputs = loop::Record::of(out_.catalog(), std::move(columns));
  out_.add(std::move(row));
}

Result<loop::Program> Lowering::finish() {
  if (!failure_.ok()) return failure_;
  return out_.finish();
}

void Lowering::clauses(std::span<const sql::Clause> list) {
  bool more = true;
  for (std::size_t i = 0; more && i < list.size(); ++i) {
    const Builder::At at(out_, list[i].span);
    const Body rest = [&] { clauses(list.subspan(i + 1)); };
    const auto meter = plans_.clause_meters.find(&list[i]);
    const auto then_rest = [&](const std::function<void(const Body&)>& body) {
      pipelines_.metering().around(
          meter != plans_.clause_meters.end() ? std::optional(meter->second) : std::nullopt, body, rest);
    };
    more = match(
        list[i].node,
        [&](const sql::Filter& node) {
          then_rest([&](const Body& each) { out_.when(expressions_.holds(node.predicate), each); });
          return false;
        },
        [&](const sql::SystemJoin& node) {
          then_rest([&](const Body& each) { join(node, each); });
          return false;
        },
        [&](const auto& node) {
          apply(node);
          return true;
        });
  }
}

void Lowering::join(const sql::SystemJoin& node, const Body& rest) {
  const planner::Plan& plan = plans_.joins.at(&node);
  const auto* nested = std::get_if<sql::NestedSource>(&node.source);
  const auto matches = [&](const Body& each) {
    nested != nullptr ? subqueries_.join(*nested, each) : pipelines_.produce(plan, {}, each);
  };
  if (const auto* table = std::get_if<sql::TableSource>(&node.source);
      node.is_from && !driver_ && table != nullptr &&
      expressions_.table_of(table->alias).kind == TableKind::ephemeral) {
    driver_ = table->alias;
    matches(rest);
    return driver_.reset();
  }
  if (!node.keeps_misses) return matches(rest);
  if (std::holds_alternative<planner::DirectLookup>(plan.node)) {
    AccessPaths(pipelines_).look_up_or_miss(plan);
    return rest();
  }
  // The matches cannot be gathered first, since the clauses run for one may change whether the next matches.
  const Expr missed = out_.mutable_variable("missed", loop::boolean(true));
  matches([&] {
    out_.assign(missed, loop::boolean(false));
    rest();
  });
  out_.when(missed, [&] {
    if (const auto* table = std::get_if<sql::TableSource>(&node.source)) {
      expressions_.set_found(table->alias, loop::boolean(false));
    }
    rest();
  });
}

void Lowering::choose(std::span<const sql::Match::Arm> arms) {
  if (arms.empty()) return;
  const sql::Match::Arm& arm = arms.front();
  const Builder::At at(out_, arm.guard ? arm.guard->span : sql::Span());
  out_.when(
      arm.guard ? expressions_.holds(*arm.guard) : loop::boolean(true), [&] { clauses(arm.body); },
      [&] {
        // Past a `miss` arm the row is known to be there, so its reads need no test.
        const bool is_miss = arm.guard && planner::is_operation(*arm.guard, sql::Operation::logical_not);
        const auto* row = is_miss ? std::get_if<sql::RowFound>(&arm.guard->operands[0].node) : nullptr;
        if (row != nullptr) expressions_.set_found(row->alias, loop::boolean(true));
        choose(arms.subspan(1));
      });
}

void Lowering::apply(const sql::Derive& node) {
  for (const sql::Definition& definition : node.definitions) {
    expressions_.define(definition.variable, expressions_.value(definition.value));
  }
}

}  // namespace tidepool::lower
