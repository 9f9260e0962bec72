// The stages that take rows one at a time, and a pipeline's outputs. Grouping is in grouping.cc.
#include "sql/bind/query/pipeline.h"

#include <algorithm>
#include <map>
#include <set>

#include "sql/bind/expression/arithmetic.h"
#include "sql/bind/expression/names.h"
#include "sql/bind/query/sources.h"
#include "sql/bind/sql/statements.h"

namespace tidepool::sql {
namespace {

constexpr Seal kRowDependent{Problem::row_dependent_count, "belongs to the rows that this count limits",
                             "use a literal, a constant, a parameter or a singleton"};

constexpr Seal kRowDependentPick{Problem::row_dependent_count, "belongs to the rows that this picks among",
                                 "`draw` a number before the pipeline, or use a parameter or `rand_hash`"};

// An item with no name takes that of the column, parameter or function that it is.
Field name_item(const Binder& binder, const syntax::Item& item, std::size_t position) {
  const syntax::Expr& value = item.value;
  if (item.name) return {.name = item.name->text, .definition = item.name->span};
  if (const Field* field = peek_field(binder, value)) return {field->name, field->qualifier};
  if (const auto* identifier = value.as<syntax::Identifier>()) return {identifier->name};
  if (const auto* member = value.as<syntax::Member>()) return {member->name.text, path_of(value.operands[0])};
  if (const auto* parameter = value.as<syntax::Parameter>()) return {parameter->name};
  if (const auto* call = value.as<syntax::Call>()) return {call->function.text};
  return {concat("column_", position + 1)};
}

}  // namespace

std::optional<Pipeline> bind_pipeline(Binder& binder, std::span<const syntax::Step> steps, Span span,
                                      Outputs outputs) {
  const Environment::Nested nested(binder.environment, span);
  if (!nested) return std::nullopt;
  if (steps.empty())
    return binder.environment.fail(Problem::misplaced_step, span, "this pipeline is empty",
                                   "start it with `from`");
  if (steps.size() == 1 && steps[0].as<syntax::SqlQuery>()) return bind_sql_query(binder, steps[0], outputs);
  PipelineBinder stages(binder);
  stages.bind_stages(steps);
  if (outputs == Outputs::all) stages.bind_outputs(steps.back().span);
  return stages.take();
}

bool gives_one_row(const Pipeline& pipeline) {
  const auto last = std::find_if(pipeline.stages.rbegin(), pipeline.stages.rend(),
                                 [](const Stage& stage) { return !std::holds_alternative<Derive>(stage); });
  if (last == pipeline.stages.rend()) return !pipeline.source;
  const auto* aggregate = std::get_if<Aggregate>(&*last);
  return aggregate != nullptr && aggregate->keys.empty();
}

PipelineBinder::PipelineBinder(Binder& binder)
    : binder_(binder),
      environment_(binder.environment),
      scope_(binder.scope),
      entered_(binder.scope, &scope_),
      no_aggregates_(binder.aggregation, nullptr),
      no_hidden_(binder.sees_hidden, false),
      no_windows_(binder.windows, nullptr),
      no_aliases_(binder.result_columns, {}),
      errors_before_(environment_.diagnostics.error_count()) {}

template <class Other>
void PipelineBinder::bind_stage(const Other&, const syntax::Step& step) {
  environment_.fail(Problem::misplaced_step, step.keyword.span,
                    concat(quote(step.keyword.text), " cannot be used in a query, which only reads"),
                    "effects belong in a system or a command");
}

void PipelineBinder::bind_stages(std::span<const syntax::Step> steps) {
  for (auto next = steps.begin(); next != steps.end();) {
    const syntax::Step& step = *next;
    if (!binder_.count_step(step.span)) {
      failed_ = true;
      return;
    }
    if (stages_seen_++ == 0 && !step.as<syntax::From>() && !step.as<syntax::Select>()) {
      environment_.fail(Problem::misplaced_step, step.keyword.span,
                        environment_.is_sql || step.as<syntax::SqlQuery>() || step.as<syntax::SqlChange>()
                            ? "a query in SQL is one SELECT"
                            : "a pipeline starts with `from`, or with `select` for a single row");
      return;
    }
    if (step.as<syntax::Combine>() && group_keys_.empty()) {
      const auto end = std::find_if(next, steps.end(),
                                    [](const syntax::Step& later) { return !later.as<syntax::Combine>(); });
      bind_set_operations({std::exchange(next, end), end});
      continue;
    }
    std::visit([&](const auto& stage) { bind_stage(stage, step); }, step.node);
    follows_skip_ = step.as<syntax::Skip>() != nullptr;
    ++next;
  }
}

void PipelineBinder::bind_outputs(Span span) {
  const std::vector<const Field*> fields = scope_.visible_fields();
  if (failed_ || environment_.diagnostics.error_count() > errors_before_) return;
  if (fields.empty())
    environment_.fail(Problem::missing_value, span, "this pipeline gives no columns",
                      "end it with a `select`");
  failed_ = !environment_.check_limit(kColumns, fields.size(), span) ||
            !environment_.spend_on_columns(fields.size(), span);
  if (failed_) return;
  std::map<std::string_view, std::size_t> uses;
  for (const Field* field : fields) ++uses[field->name];
  std::set<std::string> names;
  for (const Field* field : fields) {
    const bool qualify = uses[field->name] > 1 && !field->qualifier.empty();
    std::string name = qualify ? concat(field->qualifier, '.', field->name) : field->name;
    if (!names.insert(name).second) {
      environment_.fail(Problem::duplicate_name, span,
                        concat("this pipeline gives two columns called ", quote(name)),
                        "name its sources, or end it with a `select`");
    }
    if (Bound value = read_field(binder_, *field, span); succeeded(value))
      pipeline_.outputs.push_back({std::move(name), *std::move(value)});
  }
}

std::optional<Pipeline> PipelineBinder::take() {
  if (failed_ || environment_.diagnostics.error_count() > errors_before_) return std::nullopt;
  return std::move(pipeline_);
}

void PipelineBinder::bind_stage(const syntax::From& from, const syntax::Step& step) {
  if (stages_seen_ > 1)
    environment_.fail(Problem::misplaced_step, step.keyword.span, "`from` can only start a pipeline",
                      "add another source with `join`");
  ++sources_;
  pipeline_.source = bind_source(binder_, from.source);
  succeeded(pipeline_.source);
}

void PipelineBinder::bind_stage(const syntax::Join& join, const syntax::Step& step) {
  using Method = syntax::Join::Method;
  if (++sources_ == kJoinSources.most + 1) environment_.check_limit(kJoinSources, sources_, step.span);
  if (join.method == Method::scan || join.method == Method::index) {
    environment_.fail(Problem::invalid_join, step.span, "in a query the planner chooses how to join",
                      "write just the predicate, as in `join T t (t.x == a.x)`");
  }
  check_join_form(binder_, join);
  const bool is_keyed = join.method == Method::ref || join.method == Method::id;
  Bound key = is_keyed ? bind_join_key(binder_, join) : std::nullopt;
  if (join.right && !group_keys_.empty())
    environment_.fail(Problem::misplaced_step, step.keyword.span,
                      "a right or full join cannot stand in a group", "move it before the group");
  const std::size_t fields_before = scope_.fields().size();
  const std::size_t rows_before = scope_.rows().size();
  std::optional<Source> source = bind_source(binder_, join.source, join.left, !join.right);
  const std::optional<AliasId> alias = alias_of(source);
  Bound predicate;
  SharedColumns shared;
  if (join.condition) {
    predicate =
        is_keyed ? bind_join_predicate(join, std::move(key), alias) : binder_.bind_predicate(*join.condition);
    succeeded(predicate);
  } else if (source && (join.is_natural || !join.shared_columns.empty())) {
    predicate = bind_shared_columns(join, fields_before, step.span, shared);
  }
  if (alias && join.left) binder_.row_states[*alias].presence = RowState::Presence::may_miss;
  std::vector<Definition> copies;
  if (join.right) copies = allow_missing(fields_before, rows_before, step.span);
  if (succeeded(source))
    pipeline_.stages.emplace_back(
        Join{join.left, join.right, *std::move(source), std::move(predicate), std::move(copies)});
  if (join.right && !shared.empty()) merge_shared_columns(join, shared, step.span);
}

Bound PipelineBinder::bind_join_predicate(const syntax::Join& join, Bound key, std::optional<AliasId> alias) {
  if (!key || !alias) return std::nullopt;
  const Span span = key->span;
  const TableInfo& table = environment_.table(binder_.routine.symbols.aliases[*alias].table);
  Expr own = join.method == syntax::Join::Method::ref
                 ? Expr{HandleOf{*alias}, key->type, {}, span}
                 : Expr{ColumnRead{*alias, *table.id_column}, table.columns[*table.id_column].type, {}, span};
  return make_comparison(binder_, Operation::equal, operands_of(std::move(own), *std::move(key)), span);
}

void PipelineBinder::bind_stage(const syntax::Filter& filter, const syntax::Step&) {
  if (Bound predicate = binder_.bind_predicate(filter.predicate); succeeded(predicate))
    pipeline_.stages.emplace_back(Filter{*std::move(predicate)});
}

void PipelineBinder::bind_stage(const syntax::Derive& derive, const syntax::Step&) {
  open_window_.reset();
  for (const syntax::Item& item : derive.items) {
    if (item.name) {
      if (binder_.count_step(item.name->span)) derive_value(*item.name, item.value);
    } else {
      environment_.fail(Problem::missing_value, item.value.span, "a derived column needs a name",
                        "write `name = ...`");
    }
  }
}

void PipelineBinder::bind_stage(const syntax::Let& let, const syntax::Step&) {
  open_window_.reset();
  derive_value(let.name, let.value);
}

// Each value is a stage of its own, since it may use those before it.
void PipelineBinder::derive_value(const syntax::Name& name, const syntax::Expr& value) {
  failed_ |= !environment_.spend_on_columns(group_keys_.size() + order_.size(), name.span);
  Windows windows{{{nullptr, {.order = order_}}}};
  Window& window = windows.entries[0].window;
  for (const NamedValue& key : group_keys_) {
    if (key.field.value) window.keys.push_back(*key.field.value);
  }
  const Override collecting(binder_.windows, &windows);
  Bound bound = binder_.bind(value);
  if (!window.calls.empty()) add_window(std::move(window));
  const std::optional<VariableId> variable =
      declare_value(binder_, name, bound ? Hint(bound->type) : std::nullopt);
  if (!succeeded(variable)) return;
  Derive derive;
  derive.definitions.push_back({*variable, *std::move(bound)});
  pipeline_.stages.emplace_back(std::move(derive));
}

void PipelineBinder::bind_stage(const syntax::Select& select, const syntax::Step& step) {
  NamedValues values = bind_items(select.items);
  pipeline_.stages.emplace_back(Derive{define(values)});
  scope_.start_layer();
  add_to(scope_, values);
  if (!group_keys_.empty()) lead_with_keys(step.span);
}

void PipelineBinder::bind_stage(const syntax::Sort& sort, const syntax::Step&) {
  order_ = bind_sort_keys(sort);
  // Windows and the slices of a group read the keys again, so each that costs something gets a name.
  for (SortKey& key : order_) {
    if (key.value.operands.empty() && !std::holds_alternative<Subquery>(key.value.node)) continue;
    const VariableId variable = binder_.add_variable("sort_key", key.value.type);
    Derive named;
    named.definitions.push_back({variable, std::exchange(key.value, binder_.read(variable, key.value.span))});
    pipeline_.stages.emplace_back(std::move(named));
  }
  is_order_pending_ = !group_keys_.empty();
  if (!is_order_pending_) pipeline_.stages.emplace_back(Sort{order_});
}

void PipelineBinder::bind_stage(const syntax::Skip& skip, const syntax::Step&) {
  Slice& slice = group_keys_.empty() ? std::get<Slice>(pipeline_.stages.emplace_back(Slice{}))
                                     : add_slice_per_group().slice;
  slice.skip = bind_count(skip.count);
}

void PipelineBinder::bind_stage(const syntax::Take& take, const syntax::Step&) {
  if (!group_keys_.empty()) {
    auto* last = pipeline_.stages.empty() ? nullptr : std::get_if<SlicePerGroup>(&pipeline_.stages.back());
    (last != nullptr && follows_skip_ ? *last : add_slice_per_group()).slice.take = bind_count(take.count);
    return;
  }
  Slice* slice = pipeline_.stages.empty() ? nullptr : std::get_if<Slice>(&pipeline_.stages.back());
  if (slice == nullptr || slice->take) slice = &std::get<Slice>(pipeline_.stages.emplace_back(Slice{}));
  slice->take = bind_count(take.count);
}

void PipelineBinder::bind_stage(const syntax::Pick& pick, const syntax::Step& step) {
  if (!group_keys_.empty()) {
    environment_.fail(Problem::misplaced_step, step.keyword.span, "`pick` cannot stand in a group",
                      "join a pipeline that picks for each key");
  }
  Bound weight = binder_.bind(pick.weight);
  if (weight && !weight->type.is_number()) weight = refuse_operand(binder_, "`pick`", *weight, "numbers");
  Scope beside(&scope_, &kRowDependentPick);
  const Override inside(binder_.scope, &beside);
  Bound random = binder_.bind_as(pick.random, {.kind = TypeKind::uint32});
  if (succeeded(weight) && succeeded(random))
    pipeline_.stages.emplace_back(
        Pick{cast_value(*std::move(weight), {.kind = TypeKind::float64}), *std::move(random)});
}

std::vector<SortKey> PipelineBinder::bind_sort_keys(const syntax::Sort& sort) {
  const Override sees_hidden(binder_.sees_hidden, true);
  std::vector<SortKey> keys;
  for (const syntax::Sort::Key& key : sort.keys) {
    Bound value = binder_.bind(key.value);
    if (value && !is_ordered(value->type))
      value = refuse_operand(binder_, "`sort`", *value, "values that have an order");
    if (succeeded(value)) keys.push_back({*std::move(value), key.descending});
  }
  return keys;
}

Bound PipelineBinder::bind_count(const syntax::Expr& count) {
  Scope beside(&scope_, &kRowDependent);
  const Override inside(binder_.scope, &beside);
  Bound value = binder_.bind_as(count, kLong);
  succeeded(value);
  return value;
}

PipelineBinder::NamedValues PipelineBinder::bind_items(const syntax::Items& items) {
  NamedValues values;
  for (const syntax::Item& item : items) {
    NamedValue value{name_item(binder_, item, values.size()), item.name ? item.name->span : item.value.span};
    const auto has_its_name = [&](const NamedValue& other) { return other.field.name == value.field.name; };
    if (!item.name && item.value.as<syntax::Call>() != nullptr &&
        std::any_of(values.begin(), values.end(), has_its_name)) {
      value.field.name = concat("column_", values.size() + 1);
    }
    value.field.value = binder_.bind(item.value);
    succeeded(value.field.value);
    values.push_back(std::move(value));
  }
  return values;
}

std::vector<Definition> PipelineBinder::define(std::span<NamedValue> values) {
  std::vector<Definition> definitions;
  for (auto& [field, span] : values) {
    if (!field.value) continue;
    const VariableId variable = binder_.add_variable(
        field.name, field.value->type,
        field.definition != Span() ? field.definition : binder_.definition_of(*field.value));
    definitions.push_back({variable, std::exchange(*field.value, binder_.read(variable, span))});
  }
  return definitions;
}

void PipelineBinder::add_to(Scope& scope, const NamedValues& values) {
  for (const auto& [field, span] : values) {
    const std::vector<const Field*> rivals = scope.find(field.qualifier, field.name, false);
    if (rivals.empty() || rivals.front()->qualifier != field.qualifier) {
      scope.add(field);
    } else {
      environment_.fail(Problem::duplicate_name, span,
                        concat("there is already a column ", quote(field.name)),
                        "give this one a name, as in `other = ...`");
    }
  }
}

}  // namespace tidepool::sql
