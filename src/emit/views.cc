// A function for each of a view's steps, and the steps themselves as data.
#include "src/emit/views.h"

#include "src/emit/initialisers.h"

namespace tidepool::emit {
namespace {

using detail::concat;

std::string step_function(const compiler::View& view, std::size_t step, std::string_view part) {
  return concat("view_", view.code.table, "_", step, "_", part);
}

std::string spell_view_function(const detail::ViewFunction& function, const std::string& name) {
  const auto spell_argument = [](const detail::ViewFunction::Argument& argument) {
    return numbers({argument.side, argument.column, argument.offset});
  };
  return concat("{std::vector<ViewFunction::Argument>", braced(function.arguments, spell_argument), ", ",
                function.argument_bytes, ", run_view_function<scalar::", name, ">}");
}

void write_view_step(CodeWriter& out, const compiler::View& view, std::size_t position) {
  constexpr std::array kKinds = {"source",    "inner_join", "left_join", "semi_join",
                                 "anti_join", "group",      "top"};
  const auto spell_input = [](const detail::ViewStep::Input& input) {
    return concat("{", input.step, ", ", numbers(input.keys), input.key_is_id ? ", true}" : ", false}");
  };
  const auto spell_tally = [](const detail::ViewStep::Tally& tally) {
    constexpr std::array kFunctions = {"count_rows", "count", "sum", "avg", "min", "max"};
    return concat("{ViewStep::Tally::Function::", kFunctions[static_cast<std::size_t>(tally.function)], ", ",
                  tally.column, "}");
  };
  const auto spell_column_type = [](const Type& type) {
    return (type.kind == TypeKind::array ? "" : "tidepool::Type") + spell_type(type);
  };
  const detail::ViewStep& step = view.code.steps[position];
  Fields fields;
  fields.add("kind", concat("ViewStep::Kind::", kKinds[static_cast<std::size_t>(step.kind)]))
      .add("inputs", braced(step.inputs, spell_input))
      .add("columns", braced(step.columns, spell_column_type))
      .add("output", spell_view_function(step.output, step_function(view, position, "output")))
      .count("table", step.table)
      .flag("including_disabled", step.including_disabled)
      .flag("multiplies", step.multiplies)
      .add("test", view.functions[position].test
                       ? spell_view_function(step.test, step_function(view, position, "test"))
                       : "{}")
      .add("carried", numbers(step.carried))
      .add("tallies", braced(step.tallies, spell_tally))
      .add("descending", braced(step.descending, [](bool descends) { return descends ? "true" : "false"; }))
      .count("skip", step.skip)
      .count("take", step.take);
  out.line("view.steps.push_back(", fields.done(), ");");
}

}  // namespace

void write_view_functions(CodeWriter& out, const Catalog& catalog, const compiler::View& view,
                          CellNames& cells) {
  for (std::size_t step = 0; step < view.functions.size(); ++step) {
    const auto write = [&](const loop::Program& program, std::string_view part) {
      RoutineWriter(out, catalog, program, {step_function(view, step, part), "", "RecordBytes"}, cells, false)
          .write_function();
    };
    write(view.functions[step].output, "output");
    if (view.functions[step].test) write(*view.functions[step].test, "test");
  }
}

std::string view_maker(const compiler::View& view) { return concat("make_view_", view.code.table); }

void write_view_code(CodeWriter& out, const compiler::View& view) {
  out.blank();
  out.open("TIDEPOOL_RUN_ONCE ViewCode ", view_maker(view), "()");
  out.line("ViewCode view;");
  out.line("view.table = ", view.code.table, ";");
  for (std::size_t step = 0; step < view.code.steps.size(); ++step) write_view_step(out, view, step);
  out.line("return view;");
  out.close();
}

}  // namespace tidepool::emit
