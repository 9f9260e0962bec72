// Gives each of a view's operators just the columns that those above it need.
#include "planner/views/plan.h"

#include <algorithm>

#include "planner/logical/predicates.h"
#include "planner/views/operators.h"
#include "planner/views/text.h"
#include "sql/compile_limits.h"
#include "tidepool/detail/layout.h"

namespace tidepool::planner {
namespace {

using detail::ViewFunction;
using detail::ViewStep;
using Outputs = std::vector<sql::Output>;

// The columns that a step asks of one input.
class WantedColumns {
 public:
  explicit WantedColumns(const Catalog& catalog) : catalog_(catalog) {}

  const Outputs& outputs() const { return outputs_; }

  ColumnIndex add(const sql::Expr& value) {
    const std::optional<Reference> read = reference_of(value);
    for (ColumnIndex column = 0; read && column < outputs_.size(); ++column) {
      if (reference_of(outputs_[column].value) == read && outputs_[column].value.type == value.type)
        return column;
    }
    return add_new(value);
  }

  ColumnIndex add_new(const sql::Expr& value) {
    outputs_.push_back({"value", value});
    return static_cast<ColumnIndex>(outputs_.size() - 1);
  }

  /// Adds to `keys` the scalars that `value` is made of, in the order in which they sort.
  void add_scalars(const sql::Expr& value, std::vector<ColumnIndex>& keys) {
    const Type& type = value.type;
    if (keys.size() > sql::kViewKeys.most) return;
    // Keys are compared as bytes, and a checked cast rebuilds a list with zeros in its padding.
    if (type.is_list()) return keys.push_back(add({sql::Cast{true}, type, {value}, value.span}));
    if (!type.is_composite()) return keys.push_back(add(value));
    const auto part = [&](sql::Expr::Node node, const Type& part_type, std::vector<sql::Expr> operands) {
      add_scalars({std::move(node), part_type.with_null(part_type.nullable || type.nullable),
                   std::move(operands), value.span},
                  keys);
    };
    const Type boolean{TypeKind::boolean};
    if (type.nullable)
      keys.push_back(
          add({sql::Operation::logical_not, boolean, {{sql::Operation::is_null, boolean, {value}}}}));
    for (std::uint32_t i = 0; type.kind == TypeKind::array && i < type.length; ++i)
      part(sql::ElementRead{}, *type.element, {value, {sql::Literal{std::int64_t{i}}, {TypeKind::int64}}});
    for (std::uint32_t i = 0;
         type.kind == TypeKind::structure && i < catalog_.structs[type.target].fields.size(); ++i)
      part(sql::FieldRead{i}, catalog_.structs[type.target].fields[i].type, {value});
  }

 private:
  const Catalog& catalog_;
  Outputs outputs_;
};

class StepPlanner {
 public:
  explicit StepPlanner(const ViewScope& scope) : scope_(scope) {}

  std::optional<std::vector<ViewPlan::Node>> plan(const ViewOperator& root) && {
    add(root, scope_.view.pipeline.outputs);
    return has_failed_ ? std::nullopt : std::optional(std::move(steps_));
  }

 private:
  std::uint32_t add(const ViewOperator& node, const Outputs& outputs) {
    ViewPlan::Node step{.shape = {.kind = node.kind},
                        .output = {.filters = node.filters, .outputs = outputs}};
    step.shape.inputs.resize(node.inputs.size());
    for (const sql::Output& output : outputs) step.shape.columns.push_back(output.value.type);
    check_size(step.shape.columns);
    std::vector<WantedColumns> wanted(node.inputs.size(), WantedColumns(scope_.catalog));
    switch (node.kind) {
      case ViewStep::Kind::source: add_source(node, step); break;
      case ViewStep::Kind::group: add_group(node, step, wanted[0]); break;
      case ViewStep::Kind::top:
      case ViewStep::Kind::top_of_groups: add_top(node, step, wanted); break;
      case ViewStep::Kind::append: add_append(node, step, wanted); break;
      default: add_join(node, step, wanted);
    }
    for (const ViewStep::Input& input : step.shape.inputs)
      has_failed_ =
          has_failed_ || !scope_.diagnostics.check_limit(sql::kViewKeys, input.keys.size(), scope_.view.span);
    for (std::size_t side = 0; side < wanted.size() && !has_failed_; ++side) {
      step.shape.inputs[side].step = add(node.inputs[side], wanted[side].outputs());
      step.shape.inputs[side].key_is_id = node.key_is_id[side];
    }
    steps_.push_back(std::move(step));
    return static_cast<std::uint32_t>(steps_.size() - 1);
  }

  void check_size(const std::vector<Type>& record) {
    std::size_t bytes = 0;
    for (const Type& type : record) bytes += detail::extent_of(scope_.catalog, type).size;
    has_failed_ = has_failed_ || !scope_.diagnostics.check_limit(sql::kRowBytes, bytes, scope_.view.span);
  }

  sql::Expr read(const Reference& reference) const {
    const sql::Symbols& symbols = scope_.view.symbols;
    if (!reference.is_of_alias())
      return {sql::VariableRead{reference.owner}, symbols.variables[reference.owner].type};
    const TableInfo& table = scope_.catalog.tables[symbols.aliases[reference.owner].table];
    if (reference.kind == Reference::Kind::found)
      return {sql::RowFound{reference.owner}, {TypeKind::boolean}};
    if (reference.kind == Reference::Kind::handle)
      return {sql::HandleOf{reference.owner}, {.kind = TypeKind::handle, .target = table.domain}};
    return {sql::ColumnRead{reference.owner, reference.column}, table.columns[reference.column].type};
  }

  // Gives the function an argument for each thing that it reads, from wherever `locate` says.
  template <class Locate>
  ViewFunction take_arguments(const ViewOperator& node, RecordFunction& function, Locate locate) {
    References needs;
    for (const sql::Expr& filter : function.filters) needs.merge(scope_.reads(filter, node.exports));
    for (const sql::Output& output : function.outputs) needs.merge(scope_.reads(output.value, node.exports));
    ViewFunction shape;
    std::vector<Type> types;
    for (const Reference& need : needs) {
      if (node.kind == ViewStep::Kind::source && need == Reference::found(node.alias)) continue;
      const std::optional<ViewFunction::Argument> argument = locate(need);
      if (!argument && !std::exchange(has_failed_, true))
        scope_.refuse(scope_.view.span, "a nested pipeline that computes with an outer row",
                      "use that row after the join, or in the join's predicate");
      if (!argument) return shape;
      shape.arguments.push_back(*argument);
      function.arguments.push_back(need);
      types.push_back(read(need).type);
    }
    check_size(types);
    if (has_failed_) return shape;
    const detail::StructLayout layout = detail::lay_out_struct(scope_.catalog, types);
    for (std::size_t i = 0; i < types.size(); ++i) shape.arguments[i].offset = layout.offsets[i];
    shape.argument_bytes = layout.extent.size;
    return shape;
  }

  ViewFunction take_from_inputs(const ViewOperator& node, RecordFunction& function,
                                std::vector<WantedColumns>& wanted) {
    return take_arguments(node, function,
                          [&](const Reference& need) -> std::optional<ViewFunction::Argument> {
                            for (std::uint32_t side = 0; side < wanted.size(); ++side) {
                              if (node.inputs[side].provides.provide(need))
                                return {{side, wanted[side].add(read(need))}};
                            }
                            return std::nullopt;
                          });
  }

  void add_source(const ViewOperator& node, ViewPlan::Node& step) {
    const sql::Alias& alias = scope_.view.symbols.aliases[node.alias];
    step.shape.table = alias.table;
    step.shape.including_disabled = alias.including_disabled;
    step.shape.output = take_arguments(
        node, step.output, [&](const Reference& need) -> std::optional<ViewFunction::Argument> {
          if (!need.is_of_alias() || need.owner != node.alias) return std::nullopt;
          return {{0, need.kind == Reference::Kind::handle ? ViewFunction::Argument::kHandle : need.column}};
        });
  }

  void add_join(const ViewOperator& node, ViewPlan::Node& step, std::vector<WantedColumns>& wanted) {
    for (const std::size_t side : {0, 1}) {
      for (const sql::Expr& key : node.keys[side])
        step.shape.inputs[side].keys.push_back(wanted[side].add(key));
    }
    step.shape.multiplies = node.multiplies;
    step.shape.output = take_from_inputs(node, step.output, wanted);
    if (!node.tests.empty())
      step.shape.test =
          take_from_inputs(node, step.test.emplace(RecordFunction{.filters = node.tests}), wanted);
  }

  void add_top(const ViewOperator& node, ViewPlan::Node& step, std::vector<WantedColumns>& wanted) {
    std::vector<ColumnIndex>& keys = step.shape.inputs[0].keys;
    const auto add_key = [&](const sql::Expr& value, bool descending) {
      wanted[0].add_scalars(value, keys);
      step.shape.descending.resize(keys.size(), descending);
    };
    for (const sql::Definition& key : node.groups) add_key(key.value, false);
    step.shape.group_keys = static_cast<std::uint32_t>(keys.size());
    for (const sql::SortKey& key : node.order.keys) add_key(key.value, key.descending);
    for (const sql::Expr& tie : node.order.ties) add_key(tie, node.order.keys.back().descending);
    step.shape.skip = node.skip;
    step.shape.take = node.take;
    step.shape.output = take_from_inputs(node, step.output, wanted);
  }

  void add_append(const ViewOperator& node, ViewPlan::Node& step, std::vector<WantedColumns>& wanted) {
    step.shape.output = take_arguments(
        node, step.output, [&](const Reference& need) -> std::optional<ViewFunction::Argument> {
          const auto position = static_cast<std::size_t>(
              std::ranges::find(node.variables, need, &Reference::variable) - node.variables.begin());
          if (position == node.variables.size()) return std::nullopt;
          wanted[1].add_new(node.values[1][position]);
          return {{0, wanted[0].add_new(node.values[0][position])}};
        });
  }

  static ViewStep::Tally tally_of(const sql::AggregateCall& call, WantedColumns& wanted) {
    using Function = ViewStep::Tally::Function;
    if (!call.argument) return {Function::count_rows};
    const sql::Expr& argument = *call.argument;
    switch (call.function) {
      case sql::AggregateFunction::sum: return {Function::sum, wanted.add(argument)};
      case sql::AggregateFunction::min: return {Function::min, wanted.add(argument)};
      case sql::AggregateFunction::max: return {Function::max, wanted.add(argument)};
      case sql::AggregateFunction::avg: break;
      default: return {Function::count, wanted.add(argument)};
    }
    // An exact sum of integers takes far less memory than one of doubles.
    const bool is_whole =
        std::holds_alternative<sql::Cast>(argument.node) && argument.operands[0].type.is_integer();
    return {Function::avg, wanted.add(is_whole ? argument.operands[0] : argument)};
  }

  void add_group(const ViewOperator& node, ViewPlan::Node& step, WantedColumns& wanted) {
    std::vector<ColumnIndex>& keys = step.shape.inputs[0].keys;
    std::map<Reference, ViewFunction::Argument> places;
    for (const sql::Definition& key : node.aggregate.keys) {
      places[Reference::variable(key.variable)] = {0, static_cast<std::uint32_t>(keys.size())};
      wanted.add_scalars(key.value, keys);
    }
    for (const sql::Definition& key : node.aggregate.keys) {
      if (!key.value.type.is_composite()) continue;
      places[Reference::variable(key.variable)] = {
          0, static_cast<std::uint32_t>(keys.size() + step.shape.carried.size())};
      step.shape.carried.push_back(wanted.add(key.value));
    }
    step.shape.output = take_arguments(
        node, step.output, [&](const Reference& need) -> std::optional<ViewFunction::Argument> {
          for (const sql::AggregateCall& call : node.aggregate.calls) {
            if (need != Reference::variable(call.variable)) continue;
            step.shape.tallies.push_back(tally_of(call, wanted));
            return {{1, static_cast<std::uint32_t>(step.shape.tallies.size() - 1)}};
          }
          return places.contains(need) ? std::optional(places[need]) : std::nullopt;
        });
  }

  const ViewScope& scope_;
  std::vector<ViewPlan::Node> steps_;
  bool has_failed_ = false;
};

}  // namespace

std::optional<ViewPlan> plan_view(const Environment& environment, const sql::View& view,
                                  sql::Diagnostics& diagnostics) {
  ViewScope scope(environment.schema.catalog, view, diagnostics);
  const std::optional<ViewOperator> root = build_view_operators(scope, environment);
  if (!root) return std::nullopt;
  std::optional<std::vector<ViewPlan::Node>> steps = StepPlanner(scope).plan(*root);
  if (!steps) return std::nullopt;
  return ViewPlan{*std::move(steps), scope.all_definitions(), explain_view(scope.catalog, view, *root)};
}

}  // namespace tidepool::planner
