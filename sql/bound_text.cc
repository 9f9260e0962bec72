// The words for each stage, clause and declaration of a bound tree.
#include "sql/bound_text.h"

#include <array>

#include "sql/walk.h"
#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::sql {
namespace {

using detail::concat;

std::string labelled(const PartText& parts, std::string_view label, const std::optional<Expr>& expr) {
  return expr ? concat(label, parts.text(*expr)) : "";
}

std::string slice_text(const PartText& parts, const Slice& slice) {
  return concat(labelled(parts, "skip ", slice.skip), slice.skip && slice.take ? " " : "",
                labelled(parts, "take ", slice.take));
}

std::string aggregate_text(const PartText& parts, const AggregateCall& call) {
  return concat(spelling_of(call.function), call.distinct ? "(distinct " : "(",
                labelled(parts, "", call.argument), ")");
}

class RoutineText {
 public:
  RoutineText(const Catalog& catalog, const Routine& routine, std::string_view kind)
      : parts_{catalog, routine, Conversions::all} {
    line(kind, routine.name.empty() ? "" : " ", routine.name, "(", parts_.list(routine.parameters), ")");
    indent_ = 2;
  }

  std::string take() { return std::move(text_); }

  /// A line, and below it the subqueries of `expr`.
  void print(const std::string& words, const Expr& expr) {
    line(words);
    print_subqueries(expr);
  }
  void print(std::string_view label, const std::optional<Expr>& expr) {
    if (expr) print(labelled(parts_, label, expr), *expr);
  }

  void print(const Pipeline& pipeline) {
    for (const Definition& argument : pipeline.arguments)
      print("with " + parts_.text(argument), argument.value);
    pipeline.source ? print_source("from " + parts_.text(*pipeline.source), *pipeline.source)
                    : line("from one row");
    for (const Stage& stage : pipeline.stages) {
      if (const auto* join = std::get_if<Join>(&stage)) {
        print_source(parts_.text(stage), join->source);
        if (join->predicate) print_subqueries(*join->predicate);
      } else {
        line(parts_.text(stage));
        for_each_expr(stage, [&](const Expr& expr) { print_subqueries(expr); });
      }
    }
    for (const Output& output : pipeline.outputs) print("output " + parts_.text(output), output.value);
  }

  void print(const Require& require) {
    print(concat("require ", parts_.text(require.condition), " else ", require.failure), require.condition);
  }

  void print(const Apply& apply) {
    if (apply.rows) print(*apply.rows);
    print(apply.effects);
  }

  void print(const CommandBody& body) {
    for (const auto& statement : body.statements)
      std::visit([&](const auto& node) { this->print(node); }, statement);
    print("return ", body.result);
  }

  void print(const System& system) {
    print("when ", system.when);
    if (system.driver) {
      std::string words = "from " + parts_.text(*system.driver);
      if (system.order) {
        const TableInfo& table = table_of(std::get<TableSource>(*system.driver).alias);
        words += concat(" in the order of ", system.order->descending ? "-" : "",
                        table.indexes[system.order->index].name);
      }
      print_source(words, *system.driver);
    }
    system.statement ? print(*system.statement) : print(system.clauses);
  }

 private:
  template <class... Pieces>
  void line(const Pieces&... pieces) {
    text_ += concat(std::string(indent_, ' '), pieces..., "\n");
  }
  template <class Body>
  void indented(const Body& body) {
    indent_ += 2;
    body();
    indent_ -= 2;
  }
  template <class Part>
  void print_under(const std::string& heading, const Part& part) {
    indented([&] {
      line(heading);
      indented([&] { print(part); });
    });
  }

  const TableInfo& table(TableIndex index) const { return parts_.catalog.tables[index]; }
  const Alias& alias(AliasId id) const { return parts_.routine.symbols.aliases[id]; }
  const TableInfo& table_of(AliasId id) const { return table(alias(id).table); }

  void print_subqueries(const Expr& expr) {
    for (const Expr& operand : expr.operands) print_subqueries(operand);
    if (const auto* subquery = std::get_if<Subquery>(&expr.node))
      print_under(
          subquery->variables.empty() ? "subquery" : "subquery, giving " + parts_.list(subquery->variables),
          *subquery->pipeline);
  }

  void print_source(const std::string& words, const Source& source) {
    line(words);
    if (const auto* generate = std::get_if<GenerateSource>(&source)) print_subqueries(generate->count);
    const auto* nested = std::get_if<NestedSource>(&source);
    if (nested == nullptr) return;
    print_under("pipeline", *nested->pipeline);
    for (const SetOperand& operand : nested->operands)
      print_under(set_operator_text(operand.operation, operand.all), *operand.pipeline);
  }

  void print(const std::vector<Clause>& clauses) {
    for (const Clause& clause : clauses) {
      match(
          clause.node, [&](const SystemJoin& node) { print(node); }, [&](const Match& node) { print(node); },
          [&](const InnerCommand& node) {
            print_under(concat("command ", node.name, "(", parts_.list(node.arguments), ")"), *node.body);
          },
          [&](const auto& node) {
            line(this->words(node));
            for_each_expr(clause, [&](const Expr& expr) { print_subqueries(expr); });
          });
    }
  }

  void print(const SystemJoin& join) {
    constexpr std::array kMethods = {" on the entity of ", " on ref", " on id", " on scan", " on index", ""};
    std::string text = concat(join.keeps_misses ? "left join " : "join ", parts_.text(join.source),
                              kMethods[static_cast<std::size_t>(join.method)]);
    if (join.method == SystemJoin::Method::same_entity) text += alias(join.other).name;
    text +=
        concat(labelled(parts_, " ", join.key), labelled(parts_, " where ", join.predicate),
               join.pinned_index ? concat(" pinned to index ", *join.pinned_index) : "",
               join.order ? " sort " + parts_.text(*join.order) : "", labelled(parts_, " take ", join.take));
    print_source(text, join.source);
    for (const std::optional<Expr>* expr : {&join.key, &join.predicate, &join.take}) {
      if (*expr) print_subqueries(**expr);
    }
  }

  void print(const Match& choice) {
    line("match");
    for (const Match::Arm& arm : choice.arms) {
      if (arm.guard) print_subqueries(*arm.guard);
      print_under(arm.guard ? parts_.text(*arm.guard) + " =>" : "_ =>", arm.body);
    }
  }

  std::string payload(TableIndex index, const Payload& values) const {
    std::vector<std::string> given;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i]) given.push_back(concat(table(index).columns[i].name, " = ", parts_.text(*values[i])));
    }
    return concat(table(index).name, " {", join_text(given, ", "), "}");
  }

  std::string words(const Filter& node) const { return parts_.text(Stage(node)); }
  std::string words(const Derive& node) const { return "let " + parts_.list(node.definitions); }
  std::string words(const Draw& node) const {
    return concat("draw ", parts_.text(node.variable), " from ", parts_.text(node.state));
  }
  std::string words(const Set& node) const { return concat("set {", parts_.list(node.assignments), "}"); }
  std::string words(const SendEvent& node) const { return "event " + payload(node.table, node.payload); }
  std::string words(const Insert& node) const {
    return concat(node.result ? concat("let ", parts_.text(*node.result), " = ") : "", "insert ",
                  payload(node.table, node.payload));
  }
  std::string words(const Upsert& node) const {
    return concat("upsert ", payload(node.table, node.payload), labelled(parts_, " for ", node.target),
                  node.unique_index ? " by " + table(node.table).indexes[*node.unique_index].name : "",
                  !node.merge                           ? ""
                  : node.merge->set.assignments.empty() ? " else nothing"
                                                        : " else " + words(node.merge->set),
                  labelled(parts_, " if ", node.updates));
  }
  std::string words(const ChangeEntity& node) const {
    constexpr std::array kVerbs = {"delete ",
                                   "delete the entity of ",
                                   "enable ",
                                   "disable ",
                                   "enable the entity of ",
                                   "disable the entity of ",
                                   "clone the entity of "};
    return concat(node.result ? concat("let ", parts_.text(*node.result), " = ") : "",
                  kVerbs[static_cast<std::size_t>(node.kind)], table(node.table).name, " for ",
                  parts_.text(node.target));
  }
  std::string words(const Print& node) const { return "print " + parts_.text(node.line); }
  std::string words(const Return& node) const { return "return " + parts_.text(node.value); }
  std::string words(const EraseRow& node) const { return "delete " + alias(node.alias).name; }
  std::string words(const CallCommand& node) const {
    return concat("call ", node.name, "(", parts_.list(node.arguments), ")");
  }

  PartText parts_;
  std::size_t indent_ = 0;
  std::string text_;
};

template <class Body>
std::string routine_text(const Catalog& catalog, const Routine& routine, std::string_view kind,
                         const Body& body) {
  RoutineText text(catalog, routine, kind);
  text.print(body);
  return text.take();
}

}  // namespace

std::string set_operator_text(SetOperator operation, bool all) {
  constexpr std::array kOperators = {"union", "intersect", "except", "loop"};
  return concat(kOperators[static_cast<std::size_t>(operation)], all ? " all" : "");
}

std::string PartText::text(VariableId variable) const {
  const Variable& info = routine.symbols.variables[variable];
  return concat(info.name.empty() ? "_" : info.name, ": ", catalog.spell(info.type));
}

std::string PartText::text(const Definition& definition) const {
  return concat(text(definition.variable), " = ", text(definition.value));
}

std::string PartText::text(const Output& output) const {
  return concat(output.name, ": ", catalog.spell(output.value.type), " = ", text(output.value));
}

std::string PartText::text(const SortKey& key) const {
  return concat(text(key.value), key.descending ? " descending" : "");
}

std::string PartText::text(const Assignment& assignment) const {
  return concat(text(assignment.place), " = ", text(assignment.value));
}

std::string PartText::text(const AggregateCall& call) const {
  return concat(text(call.variable), " = ", aggregate_text(*this, call));
}

std::string PartText::text(const WindowCall& call) const {
  constexpr std::array kFunctions = {"row_number", "rank",        "dense_rank", "lag",
                                     "lead",       "first_value", "last_value", "ntile"};
  constexpr std::array kUnits = {" over rows ", " over groups ", " over the range "};
  const WindowFrame& frame = call.frame;
  const auto end = [](const std::optional<double>& offset, const char* unbounded) {
    return offset ? format_float(*offset) : unbounded;
  };
  const std::string rows = frame.slides()
                               ? concat(kUnits[static_cast<std::size_t>(frame.unit)], "from ",
                                        end(frame.start, "the first"), " to ", end(frame.end, "the last"))
                           : !frame.end                            ? " over the whole group"
                           : frame.unit == WindowFrame::Unit::rows ? ""
                                                                   : " up to its last peer";
  const std::string function = call.function == WindowFunction::aggregate
                                   ? aggregate_text(*this, call.call)
                                   : concat(kFunctions[static_cast<std::size_t>(call.function)], "(",
                                            labelled(*this, "", call.call.argument),
                                            labelled(*this, call.call.argument ? ", " : "", call.offset),
                                            labelled(*this, ", ", call.fallback), ")");
  return concat(text(call.call.variable), " = ", function, rows);
}

std::string PartText::text(const Source& source) const {
  return match(
      source,
      [&](const TableSource& node) {
        const Alias& alias = routine.symbols.aliases[node.alias];
        return concat(catalog.tables[alias.table].name, " ", alias.name,
                      alias.including_disabled ? " including disabled" : "");
      },
      [&](const GenerateSource& node) {
        if (node.element)
          return concat("items(", text(node.count), ") {", text(node.variable), ", ", text(*node.element),
                        "}");
        return concat("generate(", text(node.count), ") ", text(node.variable));
      },
      [&](const NestedSource& node) { return concat("(pipeline) {", list(node.variables), "}"); });
}

std::string PartText::text(const Stage& stage) const {
  const auto grouped = [&](const auto& keys) {
    return keys.empty() ? "" : concat("group {", list(keys), "} ");
  };
  const auto sorted = [&](const std::vector<SortKey>& keys) {
    return keys.empty() ? "" : concat("sort {", list(keys), "} ");
  };
  return match(
      stage, [&](const Filter& node) { return "filter " + text(node.predicate); },
      [&](const Derive& node) { return "derive " + list(node.definitions); },
      [&](const Join& node) {
        const char* side = node.right ? (node.left ? "full " : "right ") : (node.left ? "left " : "");
        return concat(side, "join ", text(node.source), labelled(*this, " on ", node.predicate),
                      node.nullable_copies.empty() ? "" : ", copying " + list(node.nullable_copies));
      },
      [&](const Aggregate& node) { return concat(grouped(node.keys), "aggregate {", list(node.calls), "}"); },
      [&](const Sort& node) { return concat("sort {", list(node.keys), "}"); },
      [&](const Slice& node) { return slice_text(*this, node); },
      [&](const SlicePerGroup& node) {
        return concat(grouped(node.keys), sorted(node.order), slice_text(*this, node.slice));
      },
      [&](const Window& node) {
        return concat(grouped(node.keys), sorted(node.order), "window {", list(node.calls), "}");
      },
      [&](const Pick& node) { return concat("pick ", text(node.weight), " using ", text(node.random)); });
}

std::string to_text(const Catalog& catalog, const Query& query) {
  return routine_text(catalog, query, "query", query.pipeline);
}

std::string to_text(const Catalog& catalog, const View& view) {
  return routine_text(catalog, view, "view", view.pipeline);
}

std::string to_text(const Catalog& catalog, const System& system) {
  return routine_text(catalog, system, "system", system);
}

std::string to_text(const Catalog& catalog, const Command& command) {
  return routine_text<CommandBody>(catalog, command, "command", command);
}

std::string_view spelling_of(AggregateFunction function) {
  constexpr std::array kNames = {"count", "count_distinct", "sum",         "avg", "min",
                                 "max",   "list",           "group_concat"};
  static_assert(kNames.size() == static_cast<std::size_t>(AggregateFunction::concatenate) + 1);
  return kNames[static_cast<std::size_t>(function)];
}

}  // namespace tidepool::sql
