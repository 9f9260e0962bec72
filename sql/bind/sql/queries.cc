// Binds a SELECT: its sources, then grouping, windows, columns, DISTINCT, set operations, order and limit.
#include <algorithm>
#include <limits>
#include <set>

#include "sql/bind/expression/names.h"
#include "sql/bind/query/loops.h"
#include "sql/bind/query/sources.h"
#include "sql/bind/sql/functions.h"
#include "sql/bind/sql/statements.h"
#include "sql/bind/sql/terms.h"
#include "sql/parse/sql_grammar.h"
#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

constexpr Seal kNotInGroupBy{Problem::not_grouped, "is neither in GROUP BY nor inside an aggregate",
                             "add it to GROUP BY, or aggregate it, as with `max(...)`"};

bool is_position(const syntax::Expr& term) {
  const auto* number = term.as<syntax::Number>();
  return number != nullptr && !number->is_real;
}

// The column, from 0, that a term such as the 2 of `ORDER BY 2` names.
std::optional<std::size_t> bind_position(Binder& binder, const syntax::Expr& term, std::size_t columns) {
  const Bound value = binder.bind(term);
  if (!value) return std::nullopt;
  const WholeNumber number = *integer_value(*value);
  if (!number.negative && number.magnitude >= 1 && number.magnitude <= columns) return number.magnitude - 1;
  return binder.environment.fail(Problem::invalid_literal, term.span,
                                 concat("the columns of this SELECT are numbered 1 to ", columns));
}

class SelectBinder {
 public:
  /// `order` is empty for a SELECT in a set operation.
  SelectBinder(Binder& binder, const syntax::SelectCore& core, std::span<const syntax::OrderTerm> order)
      : binder_(binder),
        environment_(binder.environment),
        core_(core),
        order_(order),
        rows_(binder),
        input_(*binder.scope),
        grouped_(&input_, &kNotInGroupBy),
        aggregation_{.input = &input_} {}

  std::optional<Pipeline> bind() {
    const std::size_t errors_before = environment_.diagnostics.error_count();
    rows_.bind_stages(core_.sources);
    std::optional<Pipeline> pipeline = rows_.take();
    if (!pipeline || !list_columns()) return std::nullopt;
    pipeline_ = *std::move(pipeline);
    const Override aliases(binder_.result_columns, items_);
    if (core_.where) add_filter(binder_.bind_predicate(*core_.where));
    const bool groups = is_grouped();
    if (groups) bind_keys();
    if (groups) add_determined_keys();
    const Override inside(binder_.scope, groups ? &grouped_ : &input_);
    const Override aggregating(binder_.aggregation, groups ? &aggregation_ : nullptr);
    Bound having = core_.having && !failed_ ? binder_.bind_predicate(*core_.having) : Bound();
    const Override collecting(binder_.windows, &windows_);
    if (!failed_) bind_columns();
    if (!failed_) bind_order();
    if (groups) pipeline_.stages.emplace_back(Aggregate{std::move(keys_), std::move(aggregation_.calls)});
    if (core_.having) add_filter(std::move(having));
    add_last_stages();
    if (failed_ || environment_.diagnostics.error_count() > errors_before) return std::nullopt;
    return std::move(pipeline_);
  }

 private:
  void add_filter(Bound predicate) {
    failed_ |= !predicate;
    if (predicate) pipeline_.stages.emplace_back(Filter{*std::move(predicate)});
  }

  bool list_columns() {
    std::optional<syntax::Items> items = expand_stars(binder_, core_.columns, core_.span);
    if (!items) return false;
    items_ = *std::move(items);
    for (syntax::Item& item : items_)
      ignores_case_.push_back(core_.distinct && take_collation(item.value).value_or(false));
    return true;
  }

  bool is_grouped() const {
    return !core_.group.empty() || core_.having ||
           std::any_of(items_.begin(), items_.end(),
                       [&](const syntax::Item& item) { return has_aggregate(environment_, item.value); });
  }

  // What a GROUP BY term stands for. A column of the sources hides an alias. Null after an error.
  const syntax::Expr* resolve_key(const syntax::Expr& term) {
    if (is_position(term)) {
      const std::optional<std::size_t> position = bind_position(binder_, term, items_.size());
      return position ? &items_[*position].value : nullptr;
    }
    const auto* name = term.as<syntax::Identifier>();
    const syntax::Item* item = name != nullptr && input_.find({}, name->name, false, true).empty()
                                   ? find_aliased(items_, name->name)
                                   : nullptr;
    if (item != nullptr) environment_.mention(term.span, item->name->span);
    return item != nullptr ? &item->value : &term;
  }

  Definition key_without_case(Expr text) {
    Expr key = without_case(std::move(text));
    return {binder_.add_variable("key", key.type), std::move(key)};
  }

  // A group whose key ignores case shows the least of its spellings.
  static AggregateCall least_of(Definition text) {
    return {.function = AggregateFunction::min, .argument = std::move(text.value), .variable = text.variable};
  }

  void bind_keys() {
    terms_ = core_.group;
    for (syntax::Expr& written : terms_) {
      const bool ignores_case = take_collation(written).value_or(false);
      const syntax::Expr* term = resolve_key(written);
      Bound value = term == nullptr    ? std::nullopt
                    : term == &written ? binder_.bind(written)
                                       : bind_again(binder_, *term, {});
      failed_ |= !value;
      if (!value) continue;
      const bool has_spellings = ignores_case && value->type.is_text();
      if (has_spellings) {
        Bound again = bind_again(binder_, *term, {});
        failed_ |= !again;
        if (again) keys_.push_back(key_without_case(*std::move(again)));
      }
      Field field = column_named_by(binder_, *term);
      const VariableId variable =
          binder_.add_variable(field.name.empty() ? "key" : field.name,
                               nullable_if(has_spellings, value->type), binder_.definition_of(*value));
      field.value = binder_.read(variable, written.span);
      if (!std::holds_alternative<Literal>(value->node)) aggregation_.keys.emplace_back(term, *field.value);
      if (has_spellings) {
        aggregation_.calls.push_back(least_of({variable, *std::move(value)}));
      } else {
        keys_.push_back({variable, *std::move(value)});
      }
      // Subqueries find a key by its name.
      if (!field.name.empty() && grouped_.find(field.qualifier, field.name, false, true).empty())
        grouped_.add(std::move(field));
    }
  }

  // Whether the keys have the row's id, or all of a unique key that no null can repeat.
  bool determines(AliasId alias) const {
    const TableInfo& table = environment_.table(binder_.routine.symbols.aliases[alias].table);
    const auto is_key = [&](ColumnIndex column) {
      return !table.columns[column].type.nullable && std::ranges::any_of(keys_, [&](const Definition& key) {
        const auto* read = std::get_if<ColumnRead>(&key.value.node);
        return read != nullptr && read->alias == alias && read->column == column;
      });
    };
    return (table.id_column && is_key(*table.id_column)) ||
           std::ranges::any_of(table.indexes, [&](const IndexInfo& index) {
             return index.kind == IndexKind::unique && index.filter.empty() &&
                    std::ranges::all_of(index.columns, is_key);
           });
  }

  // A row's other columns have one value in each group, so those that are used become keys too.
  void add_determined_keys() {
    std::set<std::string> used;
    for (const syntax::Item& item : items_) add_names_outside_aggregates(environment_, item.value, used);
    for (const syntax::OrderTerm& term : order_) add_names_outside_aggregates(environment_, term.value, used);
    if (core_.having) add_names_outside_aggregates(environment_, *core_.having, used);
    for (const Field& column : input_.fields()) {
      const auto* read = column.value ? std::get_if<ColumnRead>(&column.value->node) : nullptr;
      if (read == nullptr || !used.contains(fold_case(column.name)) ||
          !grouped_.find(column.qualifier, column.name, false, true).empty() || !determines(read->alias))
        continue;
      Bound value = read_field(binder_, column, core_.span);
      failed_ |= !value;
      if (!value) continue;
      const VariableId variable =
          binder_.add_variable(column.name, value->type, binder_.definition_of(*value));
      keys_.push_back({variable, *std::move(value)});
      grouped_.add(Field{.name = column.name,
                         .qualifier = column.qualifier,
                         .value = binder_.read(variable, core_.span),
                         .needs_qualifier = column.needs_qualifier});
    }
  }

  // A literal stays one, so that a set operation or an INSERT can give a bare NULL its type.
  void bind_columns() {
    const Override no_aliases(binder_.result_columns, {});
    for (const syntax::Item& item : items_) {
      Bound value = binder_.bind(item.value);
      failed_ |= !value;
      if (!value) continue;
      std::string name = name_column(binder_, item, names_);
      const bool has_spellings = ignores_case_[&item - items_.data()] && value->type.is_text();
      const VariableId variable =
          binder_.add_variable(name, nullable_if(has_spellings, value->type),
                               item.name ? item.name->span : binder_.definition_of(*value));
      pipeline_.outputs.push_back({std::move(name), std::holds_alternative<Literal>(value->node)
                                                        ? *value
                                                        : binder_.read(variable, value->span)});
      if (has_spellings) {
        spellings_.push_back(least_of({variable, *std::move(value)}));
        if (Bound again = bind_again(binder_, item.value, {}))
          columns_.push_back(key_without_case(*std::move(again)));
      } else {
        columns_.push_back({variable, *std::move(value)});
      }
    }
  }

  Bound bind_order_term(const syntax::Expr& term) {
    if (is_position(term)) {
      const std::optional<std::size_t> position = bind_position(binder_, term, items_.size());
      return position ? Bound(pipeline_.outputs[*position].value) : std::nullopt;
    }
    const auto* name = term.as<syntax::Identifier>();
    const syntax::Item* found = name != nullptr ? find_aliased(items_, name->name) : nullptr;
    if (found != nullptr) environment_.mention(term.span, found->name->span);
    for (std::size_t i = 0; found == nullptr && i < items_.size(); ++i) {
      if (is_same_term(items_[i].value, term)) found = &items_[i];
    }
    if (found != nullptr) binder_.mention_as(term, found->value);
    if (found != nullptr) return pipeline_.outputs[found - items_.data()].value;
    if (!core_.distinct) return binder_.bind(term);
    return environment_.fail(Problem::not_grouped, term.span,
                             "a SELECT DISTINCT can be ordered only by its columns");
  }

  void bind_order() {
    for (const syntax::OrderTerm& term : order_)
      failed_ |= !add_sort_keys(binder_, bind_order_term(term.value), term, sort_.keys);
  }

  void add_last_stages() {
    for (Windows::Entry& entry : windows_.entries) pipeline_.stages.emplace_back(std::move(entry.window));
    if (core_.distinct) {
      pipeline_.stages.emplace_back(Aggregate{std::move(columns_), std::move(spellings_)});
    } else {
      pipeline_.stages.emplace_back(Derive{std::move(columns_)});
    }
    if (!sort_.keys.empty()) pipeline_.stages.emplace_back(std::move(sort_));
  }

  Binder& binder_;
  Environment& environment_;
  const syntax::SelectCore& core_;
  std::span<const syntax::OrderTerm> order_;
  PipelineBinder rows_;
  Scope& input_;
  Scope grouped_;
  Aggregation aggregation_;
  Windows windows_;
  /// The result columns, with each `*` spelt out.
  syntax::Items items_;
  /// For each of them, whether DISTINCT does.
  std::vector<bool> ignores_case_;
  std::vector<AggregateCall> spellings_;
  /// Those of GROUP BY, with no COLLATE.
  std::vector<syntax::Expr> terms_;
  std::set<std::string> names_;
  std::vector<Definition> keys_;
  std::vector<Definition> columns_;
  Sort sort_;
  Pipeline pipeline_;
  bool failed_ = false;
};

// After a set operation, only a result column can be named.
Bound bind_compound_term(Binder& binder, const syntax::Expr& term, const std::vector<Output>& outputs) {
  if (is_position(term)) {
    const std::optional<std::size_t> position = bind_position(binder, term, outputs.size());
    return position ? Bound(outputs[*position].value) : std::nullopt;
  }
  for (const Output& output : outputs) {
    if (is_same_term(term, {syntax::Identifier{output.name}})) return output.value;
  }
  return binder.environment.fail(Problem::unknown_name, term.span,
                                 "this is not a column of the set operation",
                                 "give a column's position, or its name in the first SELECT");
}

Pipeline rows_of(const Binder& binder, NestedSource source, Span span) {
  Pipeline pipeline;
  for (const VariableId variable : source.variables)
    pipeline.outputs.push_back(
        {binder.routine.symbols.variables[variable].name, binder.read(variable, span)});
  pipeline.source = std::move(source);
  return pipeline;
}

std::optional<Pipeline> bind_cores(Binder& binder, std::span<const syntax::SelectCore> cores, Span span) {
  std::vector<std::pair<SetOperand, Pipeline>> operands;
  for (const syntax::SelectCore& core : cores) {
    if (std::optional<Pipeline> operand = SelectBinder(binder, core, {}).bind())
      operands.emplace_back(SetOperand{core.operation, core.all}, *std::move(operand));
  }
  if (operands.size() != cores.size()) return std::nullopt;
  Pipeline first = std::move(operands.front().second);
  operands.erase(operands.begin());
  if (operands.empty()) return first;
  std::optional<NestedSource> source = make_set_source(binder, std::move(first), std::move(operands), span);
  return source ? std::optional(rows_of(binder, *std::move(source), span)) : std::nullopt;
}

// The first source of the SELECT that is the entry, and whose rows are all kept. Null if there is none.
const syntax::Source* find_recursion(const syntax::SelectCore& core, const syntax::CommonTable& entry) {
  for (const syntax::Step& step : core.sources) {
    const auto* join = step.as<syntax::Join>();
    const syntax::Source& source = join != nullptr ? join->source : step.as<syntax::From>()->source;
    const auto* name = std::get_if<syntax::Name>(&source.origin);
    if (name != nullptr && equal_ignoring_case(name->text, entry.name.text) &&
        (join == nullptr || !join->left))
      return &source;
  }
  return nullptr;
}

// `seeds` is how many of its SELECTs come before the first that names the entry.
std::optional<Pipeline> bind_recursive(Binder& binder, const syntax::SqlQuery& query,
                                       const syntax::CommonTable& entry, std::size_t seeds, Span span) {
  Environment& environment = binder.environment;
  const std::span steps = std::span(query.cores).subspan(seeds);
  for (const syntax::SelectCore& core : steps) {
    if (core.operation != SetOperator::unite || core.all != steps[0].all ||
        find_recursion(core, entry) == nullptr)
      return environment.fail(
          Problem::recursive_definition, core.span,
          "the recursive SELECTs must come last, each after UNION or each after UNION ALL");
  }
  if (!query.order.empty())
    return environment.refuse(query.order[0].value.span, "ORDER BY inside a recursive query",
                              "order its rows where they are used");
  std::optional<Pipeline> seed = bind_cores(binder, std::span(query.cores).first(seeds), span);
  if (!seed) return std::nullopt;
  for (std::size_t i = 0; i < std::min(entry.columns.size(), seed->outputs.size()); ++i)
    name_output(binder, seed->outputs[i], entry.columns[i]);
  const auto bind_step = [&](std::size_t position, std::span<const VariableId> newest) {
    const CommonTables itself{.outer = binder.common_tables,
                              .recursion = find_recursion(steps[position], entry),
                              .newest_row = newest};
    const Override sees_itself(binder.common_tables, &itself);
    return SelectBinder(binder, steps[position], {}).bind();
  };
  std::optional<NestedSource> source =
      make_loop_source(binder, *std::move(seed), steps.size(), steps[0].all, bind_step, entry.name.span);
  return source ? std::optional(rows_of(binder, *std::move(source), span)) : std::nullopt;
}

// `entry` is that of a WITH RECURSIVE whose query this is, or null.
std::optional<Pipeline> bind_compound(Binder& binder, const syntax::SqlQuery& query,
                                      const syntax::CommonTable* entry, Span span) {
  for (std::size_t seeds = 1; entry != nullptr && seeds < query.cores.size(); ++seeds) {
    if (find_recursion(query.cores[seeds], *entry) != nullptr)
      return bind_recursive(binder, query, *entry, seeds, span);
  }
  std::optional<Pipeline> rows = bind_cores(binder, query.cores, span);
  if (!rows) return std::nullopt;
  Pipeline pipeline = *std::move(rows);
  Sort sort;
  for (const syntax::OrderTerm& term : query.order) {
    if (!add_sort_keys(binder, bind_compound_term(binder, term.value, pipeline.outputs), term, sort.keys))
      return std::nullopt;
  }
  if (!sort.keys.empty()) pipeline.stages.emplace_back(std::move(sort));
  return pipeline;
}

// A negative LIMIT is no limit.
Expr without_negative(Binder& binder, Expr limit) {
  const Span span = limit.span;
  Expr most = make_integer({false, std::numeric_limits<std::int64_t>::max()}, kLong, span);
  if (const std::optional<WholeNumber> number = integer_value(limit))
    return number->negative ? std::move(most) : std::move(limit);
  SharedValues shared(binder);
  const Expr count = shared.share(std::move(limit), "limit");
  Expr is_negative =
      make_operation(Operation::less, kBool, operands_of(count, make_integer({}, kLong, span)), span);
  return *std::move(shared).wrap(
      Expr{Operation::conditional, kLong, operands_of(std::move(is_negative), std::move(most), count), span});
}

std::optional<Slice> bind_limit(Binder& binder, const syntax::SqlQuery& query) {
  const PipelineBinder no_rows(binder);
  Bound limit = binder.bind_as(*query.limit, kLong);
  Bound offset = query.offset ? binder.bind_as(*query.offset, kLong) : std::nullopt;
  if (!limit || (query.offset && !offset)) return std::nullopt;
  return Slice{std::move(offset), without_negative(binder, *std::move(limit))};
}

}  // namespace

std::optional<Pipeline> bind_sql_query(Binder& binder, const syntax::Step& step, Outputs outputs) {
  const syntax::SqlQuery& query = *step.as<syntax::SqlQuery>();
  const syntax::CommonTable* entry =
      binder.common_tables != nullptr ? binder.common_tables->recurring : nullptr;
  const SqlStatementScope sql(binder, query.with);
  std::optional<Pipeline> pipeline =
      query.cores.size() == 1
          ? SelectBinder(binder, query.cores[0], query.order).bind()
          : bind_compound(binder, query, entry != nullptr && entry->query.data() == &step ? entry : nullptr,
                          step.span);
  if (!pipeline) return std::nullopt;
  if (outputs == Outputs::none) pipeline->outputs.clear();
  if (!query.limit) return pipeline;
  std::optional<Slice> slice = bind_limit(binder, query);
  if (!slice) return std::nullopt;
  pipeline->stages.emplace_back(*std::move(slice));
  return pipeline;
}

}  // namespace tidepool::sql
