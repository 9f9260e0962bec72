// The stages that gather rows: `aggregate`, `group` and `distinct`.
#include <algorithm>

#include "sql/bind/names.h"
#include "sql/bind/pipeline.h"

namespace tidepool::sql {
namespace {

constexpr Seal kUngrouped{Problem::not_grouped, "is neither a group key nor inside an aggregate",
                          "add it to the keys, or aggregate it, as with `max(...)`"};

bool is_plain_read(const Expr& expr) {
  return std::holds_alternative<ColumnRead>(expr.node) || std::holds_alternative<VariableRead>(expr.node);
}

}  // namespace

void PipelineBinder::bind_stage(const syntax::Aggregate& aggregate, const syntax::Step&) {
  bind_aggregation({}, aggregate.items);
}

void PipelineBinder::bind_stage(const syntax::Group& group, const syntax::Step& step) {
  NamedValues keys = bind_items(group.keys);
  if (group.body.empty()) {
    environment_.fail(Problem::misplaced_step, step.span, "this group's pipeline is empty",
                      "write `aggregate { ... }`, or `sort ... | take ...`");
  } else if (const auto* aggregate = group.body[0].as<syntax::Aggregate>()) {
    bind_aggregation(std::move(keys), aggregate->items);
    if (group.body.size() > 1)
      environment_.fail(Problem::misplaced_step, group.body[1].keyword.span,
                        "nothing can follow `aggregate` inside a group",
                        "move this after the closing parenthesis");
  } else {
    bind_slice_per_group(std::move(keys), group.body);
  }
}

void PipelineBinder::bind_stage(const syntax::Distinct&, const syntax::Step& step) {
  NamedValues keys;
  for (const Field* field : scope_.visible_fields()) {
    keys.push_back({*field, step.span});
    succeeded(keys.back().field.value = read_field(binder_, *field, step.span));
  }
  if (!environment_.spend(keys.size(), step.span)) {
    failed_ = true;
    return;
  }
  if (keys.empty() && !scope_.has_broken_row())
    environment_.fail(Problem::missing_value, step.span, "`distinct` needs at least one column");
  pipeline_.stages.emplace_back(Aggregate{.keys = define(keys)});
  replace_scope(keys);
}

void PipelineBinder::bind_aggregation(NamedValues keys, const syntax::Items& items) {
  Aggregate stage{.keys = define(keys)};
  Scope grouped(&scope_, &kUngrouped);
  for (const NamedValue& key : keys) grouped.add(key.field);
  Aggregation aggregation{.input = &scope_};
  NamedValues results = [&] {
    const Override inside(binder_.scope, &grouped);
    const Override collecting(binder_.aggregation, &aggregation);
    return bind_items(items);
  }();
  stage.calls = std::move(aggregation.calls);

  // An item that is just a call is that call's variable. Any other is computed in a stage after it.
  Derive after;
  for (NamedValue& result : results) {
    const Field& field = result.field;
    const auto* read = field.value ? std::get_if<VariableRead>(&field.value->node) : nullptr;
    const auto is_read = [&](const AggregateCall& call) { return call.variable == read->variable; };
    if (read != nullptr && std::any_of(stage.calls.begin(), stage.calls.end(), is_read)) {
      binder_.routine.symbols.variables[read->variable].name = field.name;
    } else {
      for (Definition& definition : define({&result, 1})) after.definitions.push_back(std::move(definition));
    }
    keys.push_back(std::move(result));
  }
  pipeline_.stages.emplace_back(std::move(stage));
  if (!after.definitions.empty()) pipeline_.stages.emplace_back(std::move(after));
  replace_scope(keys);
}

void PipelineBinder::bind_slice_per_group(NamedValues keys, const syntax::Steps& body) {
  SlicePerGroup stage{.keys = define(keys)};
  Scope leaders;
  // A key that is a column stays one, so that a command can still store to it.
  auto definition = stage.keys.begin();
  for (NamedValue& key : keys) {
    if (!key.field.value) continue;
    if (is_plain_read(definition->value)) key.field.value = definition->value;
    ++definition;
  }
  add_to(leaders, keys);
  failed_ |= !environment_.spend_on_columns(scope_.fields().size(), body[0].span);
  scope_.lead_with(leaders.fields());

  auto step = body.begin();
  if (const auto* sort = step->as<syntax::Sort>()) {
    stage.order = bind_sort_keys(*sort);
    ++step;
  }
  if (step != body.end() && step->as<syntax::Skip>())
    stage.slice.skip = bind_count((step++)->as<syntax::Skip>()->count);
  if (step != body.end() && step->as<syntax::Take>())
    stage.slice.take = bind_count((step++)->as<syntax::Take>()->count);
  pipeline_.stages.emplace_back(std::move(stage));
  if (step == body.end()) return;
  if (step->as<syntax::Derive>()) {
    environment_.refuse(step->keyword.span, "windows (`derive` inside a group)");
  } else {
    environment_.fail(Problem::misplaced_step, step->keyword.span,
                      concat(quote(step->keyword.text), " cannot stand here in a group"),
                      "a group holds one `aggregate`, or `sort`, `skip` and `take` in that order");
  }
  scope_.add(Row{.is_broken = true});
}

void PipelineBinder::replace_scope(const NamedValues& values) {
  const bool was_broken = scope_.has_broken_row();
  scope_ = Scope(scope_.outer());
  if (was_broken) scope_.add(Row{.is_broken = true});
  add_to(scope_, values);
  sources_ = 1;
}

}  // namespace tidepool::sql
