// Statements and whole programs as text.
#include "src/compiler/ir/print.h"

#include <array>

#include "src/base/strings.h"
#include "src/compiler/ir/batches.h"
#include "tidepool/detail/concat.h"

namespace tidepool::loop {
namespace {

using detail::concat;

template <class Items, class Spell>
std::string comma_list(const Items& items, Spell spell) {
  return join_text(items, ", ", spell);
}

class BlockText {
 public:
  BlockText(ExprText& names, std::size_t indent)
      : names_(names), program_(names.program()), indent_(indent) {}

  std::string text(const Block& block) && {
    print(block);
    return std::move(text_);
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
  void inner(const Block& block) {
    indented([&] { print(block); });
  }
  void print(const Block& block) {
    for (const Statement& statement : block)
      std::visit([this](const auto& node) { this->print(node); }, statement.node);
  }

  const TableInfo& table(TableIndex index) const { return names_.catalog().tables[index]; }
  const TableInfo& table_of(RowId row) const { return table(program_.rows[row].source); }
  std::string declared(RowId row) { return concat(names_.row(row), " in ", names_.source(row)); }
  std::string labelled(std::string_view label, const Expr& expr) {
    return expr ? concat(label, names_.text(expr)) : "";
  }

  template <class Columns>
  std::string fields(const Columns& columns, const std::vector<Field>& values) {
    const auto spell = [&](const Field& field) {
      const std::string& name = columns[field.cell.column].name;
      return concat(name.empty() ? concat("#", field.cell.column) : name, names_.path(field.cell), " = ",
                    names_.text(field.value));
    };
    return concat("{", comma_list(values, spell), "}");
  }

  void print(const Declare& node) {
    const Variable& variable = program_.variables[node.variable];
    line(variable.is_mutable ? "var " : "let ", names_.variable(node.variable), ": ", name_of(variable.kind),
         " = ", names_.text(node.value));
  }
  void print(const Assign& node) { line(names_.variable(node.variable), " = ", names_.text(node.value)); }
  void print(const MakeText& node) {
    constexpr std::array kFunctions = {"concatenate", "lower", "upper", "grow"};
    const auto field = [&](const Field& part) {
      return concat(part.cell.offset, ": ", names_.text(part.value));
    };
    const std::string function = match(
        node.maker,
        [&](std::monostate) { return std::string(kFunctions[static_cast<std::size_t>(node.function)]); },
        [](const MakeText::Format&) { return std::string("format"); },
        [](const MakeText::Host& host) { return concat("extern ", host.signature); });
    line("let ", names_.variable(node.variable), ": text = ", function, "(", names_.text(node.first), ", ",
         node.second ? names_.text(node.second)
                     : concat(node.size, " bytes {", join_text(node.fields, ", ", field), "}"),
         ")");
  }
  void print(const ReleaseText& /*node*/) { line("release text"); }
  void print(const Store& node) {
    line(node.is_last ? "store " : "stage ", names_.cell(node.row, node.cell),
         node.from ? concat(" from ", names_.text(node.from), " for ", names_.text(node.count)) : "", " = ",
         names_.text(node.value));
  }

  void print(const If& node) {
    line("if ", names_.text(node.condition), node.is_vector_filter ? "  [vector filter]" : "",
         node.is_branch_free ? "  [masked sums]" : "");
    inner(node.then);
    if (node.otherwise.empty()) return;
    line("else");
    inner(node.otherwise);
  }
  void print(const Fail& node) {
    if (node.view) return line("fail as ", table(*node.view).name, " did");
    line("fail ", to_string(node.code), " ", quoted_text(node.message),
         node.values.empty() ? "" : " with " + names_.list(node.values));
  }
  void print(const Section& node) {
    line("section ", node.label);
    inner(node.body);
  }
  void print(const Leave& node) { line("leave ", node.label); }

  void print(const Find& node) {
    constexpr std::array kWays = {" by id", " by handle", " as the worst", " by position"};
    const std::string key = labelled(" ", node.key);
    line("find ", declared(node.row), kWays[static_cast<std::size_t>(node.by)], key,
         node.only_none_misses ? "  [there unless none]" : "");
  }

  std::string hints(RowId row, const std::vector<Hint>& tests) {
    const auto spell = [&](const Hint& hint) {
      return concat(name_of(hint.comparison), "(", table_of(row).columns[hint.column].name, ", ",
                    names_.text(hint.value), ")");
    };
    return tests.empty() ? "" : concat("  [hints: ", comma_list(tests, spell), "]");
  }
  std::string head(const Chunks& source) {
    const std::string rows = comma_list(source.rows, [&](RowId row) { return declared(row); });
    return concat(
        rows, labelled(" where ", source.mark), source.in_runs ? "  [one by one]" : "",
        source.quiet_filter ? concat("  [past the quiet words of ", names_.row(source.quiet_filter->row),
                                     ", as filter ", source.quiet_filter->number, "]")
                            : "",
        source.cell_order ? concat("  [in the cell order of ", names_.row(*source.cell_order), "]") : "");
  }
  std::string head(const AllRows& source) {
    const std::string row = declared(source.row);
    return concat(row, source.descending ? " descending" : "", hints(source.row, source.hints));
  }
  std::string head(const Counter& source) {
    if (source.claims_stripes) return names_.variable(source.variable) + " of those claimed";
    return concat(names_.variable(source.variable), " below ", names_.text(source.count));
  }
  std::string head(const HashedRows& source) {
    return concat(declared(source.row), " with hash ", names_.text(source.hash));
  }
  std::string head(const BoxRows& source) {
    std::string text =
        concat(declared(source.row), source.is_frozen ? " by the frozen grid " : " by the grid ",
               table_of(source.row).grids[source.grid].name);
    text += concat(" from (", names_.list(source.low), ")");
    return concat(text, " to (", names_.list(source.high), ")", source.in_id_order ? "" : " in any order");
  }
  std::string head(const IndexRows& source) {
    std::string text = concat(declared(source.row), " by ", table_of(source.row).indexes[source.index].name);
    text += concat(" (", names_.list(source.equal), ")");
    if (source.lower) text += labelled(source.lower->inclusive ? " from " : " above ", source.lower->value);
    if (source.upper) text += labelled(source.upper->inclusive ? " to " : " below ", source.upper->value);
    return concat(text, source.descending ? " descending" : "", hints(source.row, source.hints));
  }

  void print(const Loop& node) {
    line(node.drives ? "drive " : "for ",
         std::visit([this](const auto& source) { return this->head(source); }, node.source));
    indented([&] { loop_notes(node); });
    inner(node.body);
  }

  void loop_notes(const Loop& node) {
    if (node.vectors) print(*node.vectors);
    if (node.not_vectorised)
      line("[not all on vectors: ", describe(names_.catalog(), *node.not_vectorised), "]");
    if (const Sweep* sweep = sweep_of(node)) print(*sweep);
    if (node.batches) print(*node.batches);
    if (node.not_batched) line("[not in batches: ", describe(names_.catalog(), *node.not_batched), "]");
  }

  void print(const Batches& plan) {
    line("[in batches", plan.fewest_rows != 0 ? concat(" from ", plan.fewest_rows, " rows") : "",
         plan.starts_small ? ", small at first]" : "]");
    indented([&] {
      print_steps("ahead", plan.ahead);
      print_steps(is_true(plan.visits) ? "by row" : labelled("by row where ", plan.visits), plan.by_row);
      print_steps("after", plan.after);
    });
  }
  template <class Step>
  void print_steps(const std::string& part, const std::vector<Step>& steps) {
    if (!steps.empty()) line(part);
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const Expr& guard = steps[i].guard;
      const std::size_t depth = is_true(guard) ? 2 : 4;
      if (!is_true(guard) && (i == 0 || steps[i - 1].guard != guard)) line("  where ", names_.text(guard));
      indent_ += depth;
      print(steps[i]);
      indent_ -= depth;
    }
  }
  void print(const RowStep& step) { print(step.body); }
  void print(const BatchStep& step) {
    std::visit([this](const auto& node) { this->print(node); }, step.node);
  }
  void print(const Accumulate& node) {
    const std::string text = concat("accumulate ", names_.text(node.total), " by ", name_of(node.op), " ");
    const std::string term = names_.text(node.term);
    line(text, term, node.overflowed ? ", noting " + names_.variable(*node.overflowed) : "");
  }
  void print(const Group& node) {
    std::string text = "group " + declared(node.row);
    text += " " + fields(program_.buffers[program_.rows[node.row].source].fields, node.key);
    text += labelled(" at place ", node.place);
    text += labelled(" with hash ", node.hash);
    line(text, ", noting ", names_.variable(node.is_new));
  }
  void print(const Expand& node) {
    line("pair with ", std::visit([this](const auto& source) { return this->head(source); }, node.source));
  }

  void print(const Vectors& vectors) {
    const auto spell = [&](const Reduction& step) {
      return concat(names_.variable(step.variable), " by ", name_of(step.op));
    };
    line(vectors.form == Vectors::Form::whole ? "[all on vectors of " : "[filters on vectors of ",
         vectors.is_mixed ? "4- and 8" : concat(vectors.lane_bytes), "-byte lanes",
         vectors.reductions.empty() ? "" : ", reducing " + comma_list(vectors.reductions, spell), "]");
    for (const LaneLookup& lookup : vectors.lookups) {
      constexpr std::array kWays = {"in place", "by shifted loads", "by shifted loads where they fit",
                                    "by gathers"};
      line("[finds ", names_.row(lookup.row), " ", kWays[static_cast<std::size_t>(lookup.way)], "]");
    }
    for (const WordTest& word : vectors.word_tests)
      line("[testing for each word ", names_.text(word.test), "]");
    if (vectors.first_test) line("[first testing ", names_.text(vectors.first_test->test), "]");
    if (vectors.compacts != Vectors::Compacts::none)
      line("[compacting ", vectors.compacts == Vectors::Compacts::all ? "all rows]" : "sparse words]");
    if (vectors.may_fault) line("[row by row if ", names_.text(vectors.may_fault), "]");
    for (const ScalarTail& tail : vectors.tails) {
      line("[then row by row, where it is reached]");
      inner(tail.body);
    }
    for (const PreFilter& filter : vectors.pre_filters) {
      line("[pre-filter]");
      indented([&] { print(filter); });
    }
  }

  void print(const PreFilter& filter) {
    for (const PreFilter::Gather& gather : filter.gathers) {
      const std::string cells =
          comma_list(gather.cells, [&](const Cell& cell) { return names_.cell(gather.row, cell); });
      line("gather {", cells, "} by handle ", names_.text(gather.handle));
    }
    for (const Declare& declaration : filter.declarations) print(declaration);
    line("keep ", names_.text(filter.test));
  }

  void print(const Sweep& sweep) {
    const auto spell = [&](const Sweep::Input& input) {
      return concat(names_.cell(input.row, input.cell),
                    input.axis ? concat(" as axis ", *input.axis) : " copied");
    };
    line("[sweep over {", comma_list(sweep.inputs, spell), "}]");
    inner(sweep.body);
  }

  void print(const SkipGroup& node) {
    line("skip the group of ", names_.row(node.row), " on ", node.columns, " columns");
  }
  void print(const Reset& node) {
    line("reset ", names_.buffer(node.buffer), labelled(" to keep ", node.keep),
         node.places != 0 ? concat(" with ", node.places, " places") : "");
  }
  void print(const CopyColumn& node) {
    const TableInfo& table = names_.catalog().tables[node.table];
    line("copy ", table.name, ".", table.columns[node.column].name, " to ", names_.buffer(node.buffer));
  }
  void print(const Append& node) {
    constexpr std::array kWays = {"", " with hash ", " as a candidate", " for id ", " for member "};
    line("append ", declared(node.row), kWays[static_cast<std::size_t>(node.as)], labelled("", node.key));
  }
  void print(const FindOrAppend& node) {
    const std::string row = declared(node.row);
    line("find ", row, labelled(" at place ", node.place), labelled(" with hash ", node.hash),
         labelled(" where ", node.matches), ", or append it and");
    inner(node.initialise);
  }
  void print(const Sort& node) {
    const auto spell = [&](const Sort::Key& key) {
      return concat(key.descending ? "-" : "", program_.buffers[node.buffer].fields[key.field].name, "#",
                    key.field);
    };
    line("sort ", names_.buffer(node.buffer), " by ", comma_list(node.keys, spell));
  }
  void print(const Admit& node) {
    line("admit to ", names_.source(node.first), ", where ", names_.row(node.first), " precedes ",
         names_.row(node.second), " if ", names_.text(node.before));
  }

  void print(const RefreshGrid& node) { line("refresh the grid ", table(node.table).grids[node.grid].name); }
  void print(const Touch& node) {
    const auto name = [&](TableIndex driver) { return table(driver).name; };
    constexpr std::array kWords = {"tell the grids of ", "mark as changed ", "stir the word of "};
    line(kWords[static_cast<std::size_t>(node.watcher)],
         node.row ? names_.row(*node.row)
                  : concat("each ", name(node.table), " that has ", comma_list(node.drivers, name)));
  }
  void print(const WatchDisabled& node) { line("watch the disabled rows of ", table(node.table).name); }

  void print(const Effect& node) {
    constexpr std::array kActions = {"send",
                                     "insert",
                                     "upsert",
                                     "merge",
                                     "delete",
                                     "delete the entity of",
                                     "enable",
                                     "disable",
                                     "enable the entity of",
                                     "disable the entity of",
                                     "clone the entity of",
                                     "save new",
                                     "save insert",
                                     "save update",
                                     "save erase",
                                     "check the unique keys of"};
    std::string text = node.result ? concat("let ", names_.variable(*node.result), " = ") : "";
    text += concat(kActions[static_cast<std::size_t>(node.action)], " ", table(node.table).name,
                   labelled(" for ", node.target));
    if (node.action == Effect::Action::save_update) text += " " + names_.row(node.row);
    if (!node.fields.empty()) text += " " + fields(table(node.table).columns, node.fields);
    if (node.action == Effect::Action::merge)
      text += concat(" or run merge ", node.merge, " ",
                     fields(program_.merges[node.merge].arguments.columns, node.captures));
    line(text, labelled(" in the scene of ", node.origin));
  }
  void print(const Call& node) {
    line("call ", node.signature, " ", fields(node.arguments.columns, node.fields));
  }
  void print(const Gather& node) {
    line(names_.variable(node.succeeded), " = gather ", names_.buffer(node.buffer), " from ",
         program_.parts[node.part].name);
  }
  void print(const Tell& node) {
    line(node.to == Tell::To::log ? "print " : "return ", names_.text(node.text));
  }
  void print(const Yield& node) { line("yield ", fields(program_.outputs.columns, node.fields)); }
  void print(const Mark& node) {
    constexpr std::array kEvents = {"start", "row", "resume", "end"};
    line("meter ", node.meter, " ", kEvents[static_cast<std::size_t>(node.event)]);
  }

  ExprText& names_;
  const Program& program_;
  std::size_t indent_;
  std::string text_;
};

std::string sharing_notes(const Catalog& catalog, const Program& system) {
  constexpr std::array kThreads = {"on the owner's thread", "on one worker", "in slices on many workers"};
  const auto why = [&](const std::optional<Refusal>& refusal) {
    return refusal ? ": " + describe(catalog, *refusal) : "";
  };
  return concat("  [", kThreads[static_cast<std::size_t>(system.sharing.threads)], why(system.not_sliced),
                "]\n  [", system.sharing.may_fuse ? "may be fused" : "never fused", why(system.not_fused),
                "]\n");
}

}  // namespace

std::string to_text(ExprText& names, const Block& block, std::size_t indent) {
  return BlockText(names, indent).text(block);
}

std::string to_text(const Catalog& catalog, const Program& program) {
  constexpr std::array kRoles = {"query", "command", "system", "condition", "merge", "function"};
  constexpr std::array kUses = {"list", "hash table", "best rows", "integer set", "rows by id"};
  const auto column = [&](const Column& item) { return concat(item.name, ": ", catalog.spell(item.type)); };
  const auto field = [](const Variable& item) { return concat(item.name, ": ", name_of(item.kind)); };
  ExprText names(catalog, program);
  std::string text = concat(kRoles[static_cast<std::size_t>(program.role)], " ", program.name, "(",
                            comma_list(program.arguments.columns, column), ")");
  if (!program.outputs.columns.empty())
    text += concat(" -> {", comma_list(program.outputs.columns, column), "}");
  text += "\n";
  if (program.role == Program::Role::system) text += sharing_notes(catalog, program);
  for (BufferId id = 0; id < program.buffers.size(); ++id) {
    const Buffer& buffer = program.buffers[id];
    text += concat("  buffer ", names.buffer(id), ": ", kUses[static_cast<std::size_t>(buffer.use)],
                   buffer.fields.empty() ? "" : concat(" {", comma_list(buffer.fields, field), "}"), "\n");
  }
  text += to_text(names, program.body, 2);
  for (const Program& merge : program.merges) text += "\n" + to_text(catalog, merge);
  for (const Program& part : program.parts) text += "\n" + to_text(catalog, part);
  return text;
}

}  // namespace tidepool::loop
