// The stages that gather rows: `aggregate`, `group`, `distinct` and windows.
#include <algorithm>

#include "sql/bind/expression/names.h"
#include "sql/bind/query/pipeline.h"

namespace tidepool::sql {
namespace {

constexpr Seal kUngrouped{Problem::not_grouped, "is neither a group key nor inside an aggregate",
                          "add it to the keys, or aggregate it, as with `max(...)`"};

bool is_plain_read(const Expr& expr) {
  return std::holds_alternative<ColumnRead>(expr.node) || std::holds_alternative<VariableRead>(expr.node);
}

// Whether `expr` may read a variable numbered `first` or above.
bool may_read_from(const std::optional<Expr>& expr, VariableId first) {
  bool found = false;
  if (!expr) return found;
  for_each_node(*expr, [&](const Expr& node) {
    const auto* read = std::get_if<VariableRead>(&node.node);
    found |= (read != nullptr && read->variable >= first) || std::holds_alternative<Subquery>(node.node);
  });
  return found;
}

}  // namespace

// The stages of the group's pipeline are bound as any others, and each that looks past one row takes the
// keys.
void PipelineBinder::bind_stage(const syntax::Group& group, const syntax::Step& step) {
  const Environment::Nested nested(environment_, step.span);
  NamedValues keys = bind_items(group.keys);
  if (group.body.empty()) {
    environment_.fail(Problem::misplaced_step, step.span, "this group's pipeline is empty",
                      "write `aggregate { ... }`, or `sort ... | take ...`");
    return;
  }
  const std::size_t outer_keys = group_keys_.size();
  group_keys_.insert(group_keys_.end(), keys.begin(), keys.end());
  if (!group.body[0].as<syntax::Aggregate>()) {
    name_keys(std::span(group_keys_).subspan(outer_keys));
    lead_with_keys(step.span);
  }
  order_.clear();
  follows_skip_ = is_order_pending_ = false;
  bind_stages(group.body);
  if (is_order_pending_) add_slice_per_group();
  order_.clear();
  group_keys_.resize(outer_keys);
}

// A key that is a column stays one, so that a command can still store to it.
void PipelineBinder::name_keys(std::span<NamedValue> keys) {
  for (NamedValue& key : keys) {
    if (key.field.value && !is_plain_read(*key.field.value))
      pipeline_.stages.emplace_back(Derive{define({&key, 1})});
  }
}

void PipelineBinder::lead_with_keys(Span span) {
  Scope leaders;
  add_to(leaders, group_keys_);
  failed_ |= !environment_.spend_on_columns(scope_.fields().size(), span);
  scope_.lead_with(leaders.fields());
}

SlicePerGroup& PipelineBinder::add_slice_per_group() {
  NamedValues keys = group_keys_;
  is_order_pending_ = false;
  return std::get<SlicePerGroup>(pipeline_.stages.emplace_back(SlicePerGroup{define(keys), order_}));
}

// The items of one `derive` share a stage, unless a call reads an earlier item.
void PipelineBinder::add_window(Window window) {
  const auto must_wait = [&](const WindowCall& call) {
    const VariableId first = open_window_->second;
    return may_read_from(call.call.argument, first) || may_read_from(call.offset, first) ||
           may_read_from(call.fallback, first);
  };
  is_order_pending_ = false;
  if (open_window_ && std::none_of(window.calls.begin(), window.calls.end(), must_wait)) {
    std::vector<WindowCall>& calls = std::get<Window>(pipeline_.stages[open_window_->first]).calls;
    calls.insert(calls.end(), window.calls.begin(), window.calls.end());
    return;
  }
  open_window_ = {pipeline_.stages.size(), window.calls.front().call.variable};
  pipeline_.stages.emplace_back(std::move(window));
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
  regroup(keys);
}

void PipelineBinder::bind_stage(const syntax::Aggregate& aggregate, const syntax::Step&) {
  NamedValues keys = group_keys_;
  Aggregate stage{.keys = define(keys)};
  Scope grouped(&scope_, &kUngrouped);
  for (const NamedValue& key : keys) grouped.add(key.field);
  Aggregation aggregation{.input = &scope_};
  NamedValues results = [&] {
    const Override inside(binder_.scope, &grouped);
    const Override collecting(binder_.aggregation, &aggregation);
    return bind_items(aggregate.items);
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
  regroup(keys);
}

void PipelineBinder::regroup(const NamedValues& values) {
  std::copy_n(values.begin(), std::min(values.size(), group_keys_.size()), group_keys_.begin());
  replace_scope(values);
}

void PipelineBinder::replace_scope(const NamedValues& values) {
  const bool was_broken = scope_.has_broken_row();
  scope_ = Scope(scope_.outer());
  if (was_broken) scope_.add(Row{.is_broken = true});
  add_to(scope_, values);
  sources_ = 1;
  order_.clear();
  is_order_pending_ = false;
}

}  // namespace tidepool::sql
