// The schema decides how a system's joins find their rows, so nothing here is left for costs to decide.
#include "sql/bind/system/system_join.h"

#include <algorithm>

#include "sql/bind/query/sources.h"
#include "sql/bind/system/sub_pipelines.h"
#include "sql/walk.h"

namespace tidepool::sql {
namespace {

using Written = syntax::Join::Method;
using Method = SystemJoin::Method;

bool has_miss_arm(std::span<const syntax::Step> steps, std::string_view alias) {
  return std::any_of(steps.begin(), steps.end(), [&](const syntax::Step& step) {
    const auto* match = step.as<syntax::Match>();
    return match != nullptr &&
           std::any_of(match->arms.begin(), match->arms.end(), [&](const syntax::Match::Arm& arm) {
             return (arm.miss && arm.miss->text == alias) || has_miss_arm(arm.body, alias);
           });
  });
}

const TableInfo& table_of(const Binder& binder, AliasId alias) {
  return binder.environment.table(binder.routine.symbols.aliases[alias].table);
}

// The alias whose id `expr` is, perhaps widened.
std::optional<AliasId> id_owner(const Binder& binder, const Expr& expr) {
  if (std::holds_alternative<Cast>(expr.node) && expr.type.kind == TypeKind::int64)
    return id_owner(binder, expr.operands[0]);
  const auto* read = std::get_if<ColumnRead>(&expr.node);
  if (read == nullptr || table_of(binder, read->alias).id_column != read->column) return std::nullopt;
  return read->alias;
}

// Joins by the id `key`. Within a domain, another alias's id means that alias's entity.
void join_by_id(Binder& binder, SystemJoin& join, AliasId alias, Expr key) {
  const std::optional<AliasId> other = key.type.nullable ? std::nullopt : id_owner(binder, key);
  const TableInfo& table = table_of(binder, alias);
  if (other && table.kind == TableKind::ephemeral && table_of(binder, *other).kind == TableKind::ephemeral &&
      table_of(binder, *other).domain == table.domain) {
    join.method = Method::same_entity;
    join.other = *other;
  } else {
    join.method = Method::id;
    join.key = cast_value(std::move(key), kLong);
  }
}

bool reads_row(const Expr& expr, AliasId alias) {
  bool found = false;
  for_each_node_within(expr,
                       [&](const Expr& node) { found |= node.operands.empty() && uses_alias(node, alias); });
  return found;
}

// Finds `alias.id == key` among the terms of the predicate, and leaves the others in it.
bool extract_id_equality(Binder& binder, SystemJoin& join, AliasId alias) {
  const Expr whole = *std::exchange(join.predicate, std::nullopt);
  std::vector<Expr> terms = conjuncts_of(whole);
  for (auto term = terms.begin(); term != terms.end(); ++term) {
    if (!is_operation(*term, Operation::equal)) continue;
    for (const std::size_t side : {0, 1}) {
      Expr& key = term->operands[1 - side];
      if (id_owner(binder, term->operands[side]) != alias || reads_row(key, alias)) continue;
      join_by_id(binder, join, alias, std::move(key));
      terms.erase(term);
      join.predicate = all_of(std::move(terms));
      return true;
    }
  }
  join.predicate = whole;
  return false;
}

void check_probe_keys(Environment& environment, const Expr& predicate, AliasId alias) {
  if (is_operation(predicate, Operation::logical_and)) {
    for (const Expr& term : predicate.operands) check_probe_keys(environment, term, alias);
  } else if (is_operation(predicate, Operation::in_list) && uses_alias(predicate.operands[0], alias)) {
    environment.check_limit(kProbeKeys, predicate.operands.size() - 1, predicate.span);
  }
}

std::optional<std::uint32_t> find_index(Environment& environment, const TableInfo& table,
                                        const syntax::Name& name) {
  for (std::uint32_t i = 0; i < table.indexes.size(); ++i) {
    if (table.indexes[i].name == name.text) return i;
  }
  for (std::size_t i = 0; i < table.grids.size(); ++i) {
    if (table.grids[i].name == name.text) return static_cast<std::uint32_t>(table.indexes.size() + i);
  }
  return environment.fail(Problem::unknown_index, name.span,
                          concat(quote(table.name), " has no index ", quote(name.text)),
                          environment.suggest(name.text)
                              .among(table.indexes)
                              .among(table.grids)
                              .help("name an index with `name: \"...\"`"));
}

bool takes_walk(const TableInfo& table) {
  return table.kind == TableKind::persistent || std::ranges::any_of(table.indexes, &IndexInfo::is_sorted);
}

// The `sort` and `take` that say how far, and which way, to walk an index.
void bind_walk(Binder& binder, SystemJoin& join, std::optional<AliasId> alias,
               std::span<const syntax::Step>& later) {
  if (!later.empty() && later.front().as<syntax::Sort>()) {
    if (alias) join.order = bind_walk_key(binder, later.front(), *alias);
    later = later.subspan(1);
  }
  if (later.empty() || !later.front().as<syntax::Take>()) return;
  join.take = binder.bind_as(later.front().as<syntax::Take>()->count, kLong);
  if (join.take && alias && uses_alias(*join.take, *alias)) {
    binder.environment.fail(Problem::row_dependent_count, join.take->span,
                            "this count reads the rows that it limits");
  }
  later = later.subspan(1);
}

// Reports the first join that has too many rows around it.
void check_source_count(Binder& binder, Span span) {
  std::size_t sources = 1;
  for (const Scope* scope = binder.scope; scope != nullptr; scope = scope->outer())
    sources += scope->rows().size();
  if (sources == kJoinSources.most + 1) binder.environment.check_limit(kJoinSources, sources, span);
}

void choose_method(Binder& binder, const syntax::Join& written, SystemJoin& join, AliasId alias) {
  Environment& environment = binder.environment;
  switch (written.method) {
    case Written::ref: join.method = Method::handle; break;
    case Written::id: join_by_id(binder, join, alias, *std::exchange(join.key, std::nullopt)); break;
    case Written::scan: break;
    case Written::index:
      join.method = Method::index;
      check_probe_keys(environment, *join.predicate, alias);
      if (written.pin) join.pinned_index = find_index(environment, table_of(binder, alias), *written.pin);
      break;
    case Written::plain:
      if (!join.predicate || !extract_id_equality(binder, join, alias)) join.method = Method::any;
  }
}

}  // namespace

std::optional<SortKey> bind_walk_key(Binder& binder, const syntax::Step& sort, AliasId alias) {
  const std::vector<syntax::Sort::Key>& keys = sort.as<syntax::Sort>()->keys;
  Bound key = binder.bind(keys[0].value);
  if (!key) return std::nullopt;
  const auto* read = std::get_if<ColumnRead>(&key->node);
  if (keys.size() == 1 && read != nullptr && read->alias == alias && !read->old)
    return SortKey{*std::move(key), keys[0].descending};
  return binder.environment.fail(
      Problem::invalid_order, sort.span, "a system's `sort` walks an index, so it takes one column",
      concat("name an indexed column of ", quote(binder.routine.symbols.aliases[alias].name)));
}

std::vector<Clause> bind_system_join(Binder& binder, const syntax::Step& step,
                                     std::span<const syntax::Step>& later) {
  const syntax::Join& written = *step.as<syntax::Join>();
  check_join_form(binder, written);
  check_source_count(binder, step.span);
  if (written.right) {
    binder.environment.fail(Problem::invalid_join, written.source.span, "a system has no right or full joins",
                            "drive it from the other table, with a `left join`");
  }
  if (is_pipeline(binder, written.source)) {
    const std::optional<syntax::Name>& name = written.source.alias;
    return bind_pipeline_join(binder, written, written.left || (name && has_miss_arm(later, name->text)),
                              step.span);
  }
  const bool is_keyed = written.method == Written::ref || written.method == Written::id;
  SystemJoin join{.span = step.span};
  if (is_keyed) join.key = bind_join_key(binder, written);
  std::optional<Source> source = bind_source(binder, written.source);
  const std::optional<AliasId> alias = alias_of(source);
  if (!is_keyed && written.condition) join.predicate = binder.bind_predicate(*written.condition);
  const bool is_sound = source && (!written.condition || join.key || join.predicate);

  if (is_sound && alias) choose_method(binder, written, join, *alias);
  if (source && !alias && written.method == Written::index)
    binder.environment.fail(Problem::invalid_join, step.span, "only a table has indexes");
  if (written.method == Written::index && (!alias || takes_walk(table_of(binder, *alias))))
    bind_walk(binder, join, alias, later);
  if (alias) {
    join.keeps_misses = written.left || has_miss_arm(later, binder.routine.symbols.aliases[*alias].name);
    binder.row_states[*alias] = {
        .presence = join.keeps_misses ? RowState::Presence::may_miss : RowState::Presence::found,
        .is_joined = true};
  }
  if (!is_sound) return {};
  join.source = *std::move(source);
  return {{std::move(join), step.span}};
}

}  // namespace tidepool::sql
