// The outline of each kind of routine.
#include "src/compiler/lower/lower.h"

#include <algorithm>

#include "planner/logical/predicates.h"
#include "src/base/hierarchy.h"
#include "src/compiler/lower/clauses/clauses.h"
#include "src/compiler/lower/plans/access_paths.h"
#include "src/compiler/lower/plans/parts.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::lower {
namespace {

using detail::concat;
using planner::Reference;
using planner::References;
using planner::TableColumn;
using Role = loop::Program::Role;

std::optional<sql::AliasId> ephemeral_alias(const Catalog& catalog, const sql::System& system,
                                            const sql::Source& source) {
  const auto* rows = std::get_if<sql::TableSource>(&source);
  if (rows == nullptr ||
      catalog.tables[system.symbols.aliases[rows->alias].table].kind != TableKind::ephemeral)
    return std::nullopt;
  return rows->alias;
}

// The row whose scene inserts join. `from (pipeline) e` is bound as two joins, of which the second finds `e`.
std::optional<sql::AliasId> scene_source(const Catalog& catalog, const sql::System& system) {
  if (system.driver) return ephemeral_alias(catalog, system, *system.driver);
  if (system.clauses.size() < 2) return std::nullopt;
  const auto* row = std::get_if<sql::SystemJoin>(&system.clauses[1].node);
  if (row == nullptr || row->keeps_misses || !row->finds_leader) return std::nullopt;
  return ephemeral_alias(catalog, system, row->source);
}

void copy_column(Lowering& lowering, TableColumn source) {
  Builder& out = lowering.out();
  const ColumnInfo& column = out.catalog().tables[source.table].columns[source.column];
  const Scratch copies(out, "old_" + column.name, Scratch::Use::rows_by_id);
  out.program().buffers[copies.id()].shadow_size = detail::extent_of(out.catalog(), column.type).size;
  lowering.expressions().set_shadow(source.table, source.column, copies.id());
  if (!column.type.is_unbounded()) return out.add(loop::CopyColumn{copies.id(), source.table, source.column});
  const loop::RowId row =
      out.new_row({.name = "current", .source = source.table, .including_disabled = true});
  out.add(loop::Reset{copies.id()});
  out.repeat(loop::Chunks{{row}}, [&] {
    const loop::RowId copy = out.new_row({"copy", loop::Row::Of::shadow, copies.id()});
    out.add(loop::Append{copy, loop::Append::As::shadow, loop::leaf(Op::row_id, Kind::int32, row)});
    for (const detail::Leaf& leaf : out.leaves(column.type)) {
      const loop::Cell cell = cell_of(source.column, leaf);
      const Expr value = loop::load(row, cell);
      out.add(loop::Store{copy, cell, leaf.type.is_unbounded() ? out.lasting(value) : value});
    }
  });
}

template <class Visit>
void for_each_read(const sql::Expr& expr, const Visit& visit) {
  sql::for_each_node_within(expr, [&](const sql::Expr& node) {
    if (const std::optional<Reference> read = planner::reference_of(node)) visit(*read);
  });
}

template <class Visit>
void for_each_read(const sql::System& system, const Visit& visit) {
  sql::for_each_expr(system.clauses, [&](const sql::Expr& expr) { for_each_read(expr, visit); });
}

// The tables in which `changed` or `added` is asked of an alias that is `including disabled`.
std::set<TableIndex> watched_while_disabled(const sql::System& system) {
  std::set<TableIndex> tables;
  sql::for_each_expr(system.clauses, [&](const sql::Expr& whole) {
    sql::for_each_node_within(whole, [&](const sql::Expr& node) {
      const auto* operation = std::get_if<sql::Operation>(&node.node);
      if (operation == nullptr ||
          (*operation != sql::Operation::changed && *operation != sql::Operation::added))
        return;
      const sql::Alias& alias = system.symbols.aliases[std::get<sql::HandleOf>(node.operands[0].node).alias];
      if (alias.including_disabled) tables.insert(alias.table);
    });
  });
  return tables;
}

// Recorded effects wait for the boundary, so only stores and `frame` events change what a system sees.
Subqueries::Clauses describe_clauses(const Catalog& catalog, const sql::System& system,
                                     const std::set<TableColumn>& stored) {
  std::set<TableIndex> sent;
  sql::for_each_clause(system.clauses, [&](const sql::Clause& clause) {
    const auto* event = std::get_if<sql::SendEvent>(&clause.node);
    if (event != nullptr && catalog.tables[event->table].lifetime == EventLifetime::frame)
      sent.insert(event->table);
  });
  Subqueries::Clauses clauses;
  clauses.can_change = [&system, stored, sent](const sql::Pipeline& pipeline) {
    bool changes = false;
    const auto note_table = [&](sql::AliasId alias) {
      changes |= sent.contains(system.symbols.aliases[alias].table);
    };
    sql::for_each_table(pipeline, note_table);
    sql::for_each_expr(pipeline, [&](const sql::Expr& expr) {
      sql::for_each_node_within(expr, [&](const sql::Expr& node) {
        if (const auto* inner = std::get_if<sql::Subquery>(&node.node))
          sql::for_each_table(*inner->pipeline, note_table);
      });
      for_each_read(expr, [&](const Reference& read) {
        const bool is_cell = read.kind == Reference::Kind::column || read.kind == Reference::Kind::singleton;
        changes |= is_cell && !read.old && stored.contains(planner::table_column_of(system.symbols, read));
      });
    });
    return changes;
  };
  for_each_read(system, [&](const Reference& read) {
    if (read.kind == Reference::Kind::variable) clauses.variables_read.insert(read.owner);
  });
  // Events and counts are often none, and then the pipeline need not run at all.
  clauses.runs_ahead = system.driver && ephemeral_alias(catalog, system, *system.driver);
  return clauses;
}

// Copies each column that is read with `old()` and stored to. Others still hold their old values.
void keep_old_values(Lowering& lowering, const sql::System& system, std::set<TableColumn> stored) {
  References reads;
  for_each_read(system, [&](const Reference& read) { reads.insert(read); });
  Builder& out = lowering.out();
  for (const Reference& read : reads) {
    if (!read.old) continue;
    const TableColumn column = planner::table_column_of(system.symbols, read);
    if (out.catalog().tables[column.table].kind == TableKind::singleton) {
      const Value value =
          lowering.expressions().read({Reference::Kind::singleton, column.table, column.column});
      out.scope().values.emplace(read, out.bind(value, "old_" + lowering.expressions().name_of(read)));
    } else if (stored.erase(column) > 0) {
      copy_column(lowering, column);
    }
  }
}

bool holds_text(const Catalog& catalog, TableColumn column) {
  const std::vector<detail::Leaf> leaves =
      detail::leaves_of(catalog, catalog.tables[column.table].columns[column.column].type);
  return std::any_of(leaves.begin(), leaves.end(),
                     [](const detail::Leaf& leaf) { return loop::kind_of(leaf.type) == Kind::text; });
}

Expr takes_alternative(Expressions& expressions, const planner::Alternative& alternative) {
  const auto rows = [&](sql::AliasId alias) {
    return loop::convert(expressions.size_of(alias), Kind::float64);
  };
  const Expr small = rows(alternative.small);
  return compare(
      Op::less, small,
      loop::apply(Op::multiply, {rows(alternative.large), loop::real(Kind::float64, alternative.ratio)}));
}

Result<loop::Program> lower_value(const Catalog& catalog, const sql::Routine& routine, const sql::Expr& value,
                                  Role role, const std::vector<Reference>& arguments) {
  const planner::RoutinePlan no_plans;
  Lowering lowering(catalog, routine, no_plans, role);
  lowering.expressions().take_arguments(arguments);
  lowering.yield({{"value", value}});
  return lowering.finish();
}

}  // namespace

Result<loop::Program> lower_query(const Catalog& catalog, const sql::Query& query,
                                  const planner::RoutinePlan& plans) {
  Lowering lowering(catalog, query, plans, Role::query);
  Builder& out = lowering.out();
  lowering.begin();
  References needs;
  for (const sql::Output& output : query.pipeline.outputs) plans.definitions.collect(output.value, needs);
  const Expr answered = out.mutable_variable("answered", loop::boolean(false));
  const auto run = [&](const planner::Plan& plan) {
    lowering.pipelines().produce(plan, needs, [&] {
      if (query.shape != sql::ResultShape::many) {
        const Builder::At at(out, query.span);
        out.fail_if(
            answered, Code::constraint,
            concat("`", query.name, "` may give only one row but found more; narrow it, or add `take 1`"));
        out.assign(answered, loop::boolean(true));
      }
      lowering.yield(query.pipeline.outputs);
    });
  };
  lowering.subqueries().statement([&] {
    const Body usual = [&] {
      Parts(lowering, query, plans).lower([&] { run(plans.pipelines.at(&query.pipeline)); });
    };
    if (!plans.alternative) return usual();
    out.when(
        takes_alternative(lowering.expressions(), *plans.alternative), [&] { run(plans.alternative->plan); },
        usual);
  });
  if (query.shape == sql::ResultShape::one) {
    const Builder::At at(out, query.span);
    out.fail_if(loop::negation(answered), Code::not_found,
                concat("`", query.name,
                       "` must give one row but found none; declare it `-> optional` if that can happen"));
  }
  return lowering.finish();
}

Result<loop::Program> lower_command(const Catalog& catalog, const sql::Command& command,
                                    const planner::RoutinePlan& plans) {
  Lowering lowering(catalog, command, plans, Role::command);
  lowering.begin();
  lowering.out().protect_text();
  if (command.now) {
    const Expr now = lowering.out().mutable_variable("now", loop::leaf(Op::clock, Kind::int64, 0));
    lowering.expressions().define(*command.now, Value::scalar({.kind = TypeKind::datetime}, now));
  }
  lowering.run(command, [&] { lowering.yield({{"result", *command.result}}); });
  return lowering.finish();
}

Result<loop::Program> lower_system(const Catalog& catalog, const sql::System& system,
                                   const planner::RoutinePlan& plans) {
  Lowering lowering(catalog, system, plans, Role::system);
  Builder& out = lowering.out();
  lowering.begin();
  if (system.statement) {
    lowering.expressions().check_overflow();
    out.protect_text();
    lowering.subqueries().statement([&] { lowering.apply_to_rows(*system.statement); });
    return lowering.finish();
  }
  const std::set<TableColumn> stored = planner::stored_columns(catalog, system);
  if (std::any_of(stored.begin(), stored.end(),
                  [&](TableColumn column) { return holds_text(catalog, column); })) {
    out.protect_text();
  }
  for (const TableIndex table : watched_while_disabled(system)) out.add(loop::WatchDisabled{table});
  keep_old_values(lowering, system, stored);
  if (const std::optional<sql::AliasId> driver = scene_source(catalog, system))
    lowering.inherit_scene(*driver);
  Pipelines& pipelines = lowering.pipelines();
  lowering.subqueries().expect(describe_clauses(catalog, system, stored));
  lowering.subqueries().statement([&] {
    pipelines.drive(plans.driver, [&] {
      // Text made for one row can go when the next begins, unless some was made for them all.
      const bool shares_text = out.program().makes_text;
      loop::Block row = out.capture([&] { lowering.clauses(system.clauses); });
      if (out.program().makes_text && !shares_text && pipelines.prelude().empty())
        out.add(loop::ReleaseText{});
      out.splice(std::move(row));
    });
  });
  return lowering.finish();
}

Result<loop::Program> lower_condition(const Catalog& catalog, const sql::System& system) {
  return lower_value(catalog, system, planner::or_false(*system.when), Role::condition, {});
}

Result<loop::Program> lower_function(const Catalog& catalog, const sql::Function& function) {
  std::vector<Reference> arguments;
  arguments.reserve(function.parameters.size());
  for (const sql::VariableId parameter : function.parameters)
    arguments.push_back(Reference::variable(parameter));
  return lower_value(catalog, function, function.value, Role::function, arguments);
}

Result<loop::Program> lower_record_function(const Catalog& catalog, const sql::View& view,
                                            const planner::RoutinePlan& plans,
                                            const planner::RecordFunction& function) {
  Lowering lowering(catalog, view, plans, Role::function);
  lowering.expressions().check_overflow();
  lowering.expressions().take_arguments(function.arguments);
  const std::function<void(std::size_t)> from_filter = [&](std::size_t next) {
    if (next == function.filters.size()) return lowering.yield(function.outputs);
    lowering.out().when(lowering.expressions().holds(function.filters[next]), [&] { from_filter(next + 1); });
  };
  from_filter(0);
  return lowering.finish();
}

Result<loop::Program> lower_index_filter(const Catalog& catalog, const sql::IndexFilter& filter) {
  std::vector<Reference> columns;
  const TableInfo& table = catalog.tables[filter.table];
  for (ColumnIndex column = 0; column < table.columns.size(); ++column) {
    if (table.kind == TableKind::persistent || column != table.id_column)
      columns.push_back({Reference::Kind::column, 0, column});
  }
  return lower_value(catalog, filter.function, planner::or_false(filter.function.value), Role::function,
                     columns);
}

}  // namespace tidepool::lower
