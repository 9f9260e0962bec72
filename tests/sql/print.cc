// One `show` for each kind of node.
#include "tests/sql/print.h"

#include <doctest/doctest.h>

#include <set>
#include <sstream>

#include "tests/sql/contract.h"

namespace tidepool::sql::testing {
namespace {

// The word at the enumerator's position among `words`.
template <class Enum>
std::string word(Enum value, const char* words) {
  std::istringstream stream(words);
  std::string found;
  for (int i = 0; i <= static_cast<int>(value); ++i) stream >> found;
  return found;
}

// Where the symbol alone would be ambiguous, a word.
std::string_view name_of(Operation operation) {
  switch (operation) {
    case Operation::negate: return "neg";
    case Operation::is_null: return "is_null";
    case Operation::concatenate: return "concat";
    default: return spelling_of(operation);
  }
}

class Printer {
 public:
  explicit Printer(const Catalog& catalog) : catalog_(catalog) {}

  std::string text() const { return out_.str(); }

  template <class... Parts>
  void put(const Parts&... parts) {
    (show(parts), ...);
  }

 private:
  template <class T>
  void show(const T& plain) {
    out_ << plain;
  }
  template <class T>
  void show(const std::optional<T>& part) {
    part ? show(*part) : show('_');
  }
  template <class T>
  void show(const std::vector<T>& parts) {
    for (const T& part : parts) put(&part == parts.data() ? "" : ", ", part);
  }
  template <class... Kinds>
  void show(const std::variant<Kinds...>& node) {
    std::visit([this](const auto& part) { this->show(part); }, node);
  }
  template <class T>
  void label(const char* name, const std::optional<T>& part) {
    if (part) put(' ', name, ' ', *part);
  }

  const TableInfo& table(TableIndex index) const { return catalog_.tables.at(index); }
  const Alias& alias(AliasId id) const { return symbols_->aliases.at(id); }
  void define(VariableId id) {
    CHECK(defined_.insert(id).second);
    put(symbols_->variables.at(id).name, ':', symbols_->variables.at(id).type);
  }

  // Expressions.
  void show(const Type& type) { show(catalog_.spell(type)); }
  void show(const std::monostate&) { show("null"); }
  void show(const Expr& expr) {
    CHECK_MESSAGE(keeps_contract(catalog_, *symbols_, expr), text());
    std::visit([&](const auto& node) { this->show(node, expr); }, expr.node);
  }
  void show(const Literal& literal, const Expr& expr) { put(literal.value, ':', expr.type); }
  void show(Operation operation, const Expr& expr) { put(name_of(operation), '(', expr.operands, ')'); }
  void show(FrameValue value, const Expr&) { put('@', word(value, "dt fixed_dt alpha frame fixed_tick")); }
  void show(const HandleOf& handle, const Expr&) { put("handle(", alias(handle.alias).name, ')'); }
  void show(const RowFound& found, const Expr&) { put("found(", alias(found.alias).name, ')'); }
  void show(const ElementRead&, const Expr& expr) { put(expr.operands[0], '[', expr.operands[1], ']'); }
  void show(const Compose&, const Expr& expr) { put(expr.type, '{', expr.operands, '}'); }
  void show(const Cast& cast, const Expr& expr) {
    put(expr.type, cast.checked ? "!(" : "(", expr.operands, ')');
  }
  void show(const ColumnRead& read, const Expr& expr) {
    put(read.old ? "old " : "", alias(read.alias).name, '.',
        table(alias(read.alias).table).columns[read.column].name, expr.type.nullable ? "?" : "");
  }
  void show(const SingletonRead& read, const Expr&) {
    put(read.old ? "old " : "", table(read.table).name, '.', table(read.table).columns.at(read.column).name);
  }
  void show(const VariableRead& read, const Expr&) {
    CHECK(defined_.contains(read.variable));
    put('$', symbols_->variables[read.variable].name);
  }
  void show(const FieldRead& read, const Expr& expr) {
    put(expr.operands[0], '.', catalog_.structs.at(expr.operands[0].type.target).fields.at(read.field).name);
  }
  void show(const Let& let, const Expr& expr) {
    put("let(", expr.operands[0], " -> ");
    define(let.variable);
    put(", ", expr.operands[1], ')');
  }
  void show(const Subquery& subquery, const Expr& expr) {
    put(word(subquery.kind, "exists value contains record"), '(', expr.operands, '[', *subquery.pipeline,
        "])");
    for (const VariableId variable : subquery.variables) define(variable);
  }

  // Pipelines.
  void show(const Definition& definition) {
    CHECK(symbols_->variables.at(definition.variable).type == definition.value.type);
    define(definition.variable);
    put(" = ", definition.value);
  }
  void show(const TableSource& source) {
    put(table(alias(source.alias).table).name, ' ', alias(source.alias).name,
        alias(source.alias).including_disabled ? " +disabled" : "");
  }
  void show(const GenerateSource& source) {
    put(source.element ? "items(" : "generate(", source.count, ") ");
    define(source.variable);
    if (source.element) show(' '), define(*source.element);
  }
  void show(const NestedSource& source) {
    put('[', *source.pipeline, ']');
    for (const VariableId variable : source.variables) show(' '), define(variable);
    for (const SetOperand& operand : source.operands)
      put(' ', word(operand.operation, "union intersect except loop"), operand.all ? " all [" : " [",
          *operand.pipeline, ']');
  }
  void show(const WindowCall& call) {
    put(word(call.function, "row_number rank dense_rank lag lead first_value last_value aggregate"), ' ',
        call.call, ' ', call.offset, ' ', call.fallback);
  }
  void show(const Window& window) {
    put("window {", window.keys, "} sort ", window.order, " {", window.calls, '}');
  }
  void show(const SortKey& key) { put(key.descending ? "desc " : "", key.value); }
  void show(const Filter& filter) { put("filter ", filter.predicate); }
  void show(const Derive& derive) { put("derive ", derive.definitions); }
  void show(const Join& join) {
    put(join.right ? (join.left ? "full " : "right ") : (join.left ? "left " : ""), "join ", join.source,
        " on ", join.predicate);
    if (!join.nullable_copies.empty()) put(" copying ", join.nullable_copies);
  }
  void show(const AggregateCall& call) {
    define(call.variable);
    put(" = ", word(call.function, "count count_distinct sum avg min max list"), '(', call.argument, ')');
  }
  void show(const Aggregate& aggregate) { put("aggregate {", aggregate.keys, "} {", aggregate.calls, '}'); }
  void show(const Sort& sort) { put("sort ", sort.keys); }
  void show(const Pick& pick) { put("pick ", pick.weight, " using ", pick.random); }
  void show(const Slice& slice) { put("skip ", slice.skip, " take ", slice.take); }
  void show(const SlicePerGroup& stage) {
    put("per {", stage.keys, "} sort ", stage.order, ' ', stage.slice);
  }
  void show(const Output& output) { put(output.name, ':', output.value.type); }
  void show(const Pipeline& pipeline) {
    if (!pipeline.arguments.empty()) put("with ", pipeline.arguments, ' ');
    put("from ", pipeline.source);
    for (const Stage& stage : pipeline.stages) put(" | ", stage);
    put(" -> (", pipeline.outputs, ')');
    for (const Output& output : pipeline.outputs) put(' ', output.value);
  }

  // Clauses.
  void show(const Clause& clause) { show(clause.node); }
  void show(const SystemJoin& join) {
    put(join.keeps_misses ? "left join " : "join ", join.source, ' ',
        word(join.method, "same_entity handle id scan index any"));
    if (join.method == SystemJoin::Method::same_entity) put(' ', alias(join.other).name);
    label("key", join.key);
    label("where", join.predicate);
    label("pin", join.pinned_index);
    label("order", join.order);
    label("take", join.take);
  }
  void show(const Draw& draw) {
    put("draw ", draw.state, ' ');
    define(draw.variable);
  }
  void show(const Match::Arm& arm) { put(arm.guard, " => {", arm.body, '}'); }
  void show(const Match& match) { put("match {", match.arms, '}'); }
  void show(const Assignment& assignment) {
    CHECK(assignment.place.type == assignment.value.type);
    put(assignment.place, " = ", assignment.value);
  }
  void show(const Set& set) { put("set {", set.assignments, '}'); }
  void show(const char* verb, TableIndex target, const Payload& payload) {
    REQUIRE(payload.size() == table(target).columns.size());
    for (std::size_t i = 0; i < payload.size(); ++i)
      CHECK((!payload[i] || payload[i]->type == table(target).columns[i].type));
    put(verb, table(target).name, " {", payload, '}');
  }
  void show(const SendEvent& event) { show("event ", event.table, event.payload); }
  void show(const Insert& insert) {
    show("insert ", insert.table, insert.payload);
    if (insert.result) show(' '), define(*insert.result);
  }
  void show(const Merge& merge) { show(merge.set); }
  void show(const Upsert& upsert) {
    show("upsert ", upsert.table, upsert.payload);
    label("for", upsert.target);
    label("by", upsert.unique_index);
    label("else", upsert.merge);
  }
  void show(const ChangeEntity& change) {
    put(word(change.kind, "delete_row delete_entity enable disable"), ' ', table(change.table).name, ' ',
        change.target);
  }
  void show(const CallCommand& call) { put("call ", call.name, '(', call.arguments, ')'); }
  void show(const InnerCommand& call) {
    put(call.name, '(', call.arguments, ") {", call.body->statements, " return ", call.body->result, '}');
    if (call.result) show(' '), define(*call.result);
  }
  void show(const Print& print) { put("print ", print.line); }
  void show(const Return& result) { put("return ", result.value); }
  void show(const EraseRow& erase) { put("erase ", alias(erase.alias).name); }

  // Declarations.
  void open(const char* kind, const Routine& routine) {
    symbols_ = &routine.symbols;
    defined_.clear();
    put('\n', kind, ' ', routine.name, '(');
    for (const VariableId& parameter : routine.parameters)
      show(&parameter == routine.parameters.data() ? "" : ", "), define(parameter);
    show(") ");
  }
  void show(const Function& function) {
    open("fn", function);
    put(function.value.type, " = ", function.value);
  }
  void show(const ColumnDefault& value) {
    CHECK(value.function.value.type == table(value.table).columns.at(value.column).type);
    show(value.function);
  }
  void show(const IndexFilter& filter) { put(filter.function, " for index ", filter.index); }
  void show(const Query& query) {
    open("query", query);
    put(word(query.shape, "many one optional"), ' ', query.pipeline);
  }
  void show(const DriverOrder& order) { put(order.descending ? "desc " : "", order.index); }
  void show(const System& system) {
    open("system", system);
    put("from ", system.driver);
    label("when", system.when);
    label("walk", system.order);
    put(" do ", system.clauses);
  }
  void show(const Require& require) { put("require ", require.condition, " else ", require.failure); }
  void show(const Apply& apply) { put('[', apply.rows, " do ", apply.effects, ']'); }
  void show(const Command& command) {
    open("command", command);
    if (command.now) define(*command.now), show(' ');
    put(command.statements, " return ", command.result);
  }
  void show(const AdHocSystem& once) { put(once.system, once.info); }
  void show(const Invocation& call) {
    put("invoke ", word(call.kind, "query command system"), ' ', call.routine, call.arguments);
  }

  // The catalog.
  void show(const Access& access) {
    put(word(access.mode, "read write append record"), ' ', table(access.table).name);
    if (access.column) put('.', table(access.table).columns.at(*access.column).name);
  }
  void show(const SystemInfo& info) {
    put("\ninfo ", info.name, ' ', info.phase ? to_string(*info.phase) : "on_call", " before [", info.before,
        "] after [", info.after, "] prefer [", info.prefer_before, "] group [", info.group, "] every ",
        info.every, " access [", info.access, ']');
  }
  void show(const EnumInfo::Member& member) { put(member.name, '=', member.value); }
  void show(const EnumInfo& info) {
    put("\nenum ", info.name, ':', Type{.kind = info.underlying}, " {", info.members, '}');
  }
  void show(const StructInfo& info) { put(info.name); }
  void show(const DomainInfo& info) { put(info.name, info.implicit ? "*" : "", '[', info.tables, ']'); }
  void show(const ColumnInfo& column) {
    put(column.name, ':', column.type, column.has_default ? " default" : "",
        column.renamed_from.empty() ? "" : " was ", column.renamed_from);
    if (column.references) put(" -> ", table(*column.references).name);
    if (column.on_delete != OnDelete::nothing)
      put(' ', word(column.on_delete, "nothing restrict cascade set_null clear"));
  }
  void show(const IndexInfo& index) {
    put(index.name, ' ', word(index.kind, "lookup bucketed unique sorted_set grouped_sorted"), '(',
        index.columns, ')');
    if (index.buckets > 0) put(" of ", index.buckets);
    if (!index.filter.empty()) put(" if ", index.filter);
  }
  void show(const HierarchyInfo& tree) { put(tree.parent, ' ', tree.depth, ' ', tree.max_depth); }
  void show(const TableInfo& info) {
    put("\ntable ", info.name, " {", info.columns, "} indexes [", info.indexes, "] ",
        word(info.layout, "aligned packed external"), ' ', word(info.lifetime, "until_read frame next_frame"),
        ' ', word(info.residency, "memory disk"), ' ', word(info.backing, "save none content"), " rows ",
        info.capacity, '/', info.max_capacity, info.dense_ids ? " dense" : "",
        info.renamed_from.empty() ? "" : " was ", info.renamed_from, " groups [", info.groups, ']');
    label("tree", info.hierarchy);
  }

  const Catalog& catalog_;
  const Symbols* symbols_ = nullptr;
  std::set<VariableId> defined_;
  std::ostringstream out_;
};

}  // namespace

std::string print(const Schema& schema) {
  const Catalog& catalog = schema.catalog;
  Printer printer(catalog);
  printer.put("structs [", catalog.structs, "] domains [", catalog.domains, ']', catalog.enums,
              catalog.tables, catalog.systems, schema.constants, schema.functions, schema.defaults,
              schema.index_filters, schema.queries, schema.systems, schema.commands);
  return printer.text();
}

std::string print(const Catalog& catalog, const Statement& statement) {
  Printer printer(catalog);
  printer.put(statement);
  return printer.text();
}

}  // namespace tidepool::sql::testing
