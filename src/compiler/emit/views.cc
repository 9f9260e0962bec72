// A function for each of a view's steps, and the steps themselves as data.
#include "src/compiler/emit/views.h"

#include "src/compiler/emit/initialisers.h"

namespace tidepool::emit {
namespace {

using detail::concat;

std::string step_function(const loop::View& view, std::size_t step, std::string_view part) {
  return concat("view_", view.code.table, "_", step, "_", part);
}

void write_function_shape(CodeWriter& out, const loop::View& view, std::size_t step, std::string_view part,
                          const detail::ViewFunction& function) {
  for (const detail::ViewFunction::Argument& argument : function.arguments)
    out.line("step.", part, ".arguments.push_back(",
             numbers({argument.side, argument.column, argument.offset}), ");");
  out.line("step.", part, ".argument_bytes = ", function.argument_bytes, ";");
  out.line("step.", part, ".run = run_view_function<scalar::", step_function(view, step, part), ">;");
}

void write_view_step(CodeWriter& out, const loop::View& view, std::size_t position) {
  constexpr std::array kKinds = {"source", "inner_join", "left_join",     "semi_join", "anti_join",
                                 "group",  "top",        "top_of_groups", "append"};
  const auto spell_input = [](const detail::ViewStep::Input& input) {
    return concat("{", input.step, ", ", numbers(input.keys), input.key_is_id ? ", true}" : ", false}");
  };
  const auto spell_tally = [](const detail::ViewStep::Tally& tally) {
    constexpr std::array kFunctions = {"count_rows", "count", "sum", "avg", "min", "max"};
    return concat("{ViewStep::Tally::Function::", kFunctions[static_cast<std::size_t>(tally.function)], ", ",
                  tally.column, "}");
  };
  const detail::ViewStep& step = view.code.steps[position];
  const auto set = [&](std::string_view member, const auto& value, bool is_wanted) {
    if (is_wanted) out.line("step.", member, " = ", value, ";");
  };
  out.open();
  out.line("ViewStep& step = view.steps.emplace_back();");
  out.line("step.kind = ViewStep::Kind::", kKinds[static_cast<std::size_t>(step.kind)], ";");
  for (const detail::ViewStep::Input& input : step.inputs)
    out.line("step.inputs.push_back(", spell_input(input), ");");
  for (const Type& type : step.columns) out.line("step.columns.push_back(", spell_type(type), ");");
  write_function_shape(out, view, position, "output", step.output);
  if (view.functions[position].test) write_function_shape(out, view, position, "test", step.test);
  set("table", step.table, step.table != 0);
  set("including_disabled", "true", step.including_disabled);
  set("multiplies", "true", step.multiplies);
  set("carried", numbers(step.carried), !step.carried.empty());
  set("tallies", braced(step.tallies, spell_tally), !step.tallies.empty());
  set("descending", braced(step.descending, [](bool descends) { return descends ? "true" : "false"; }),
      !step.descending.empty());
  set("group_keys", step.group_keys, step.group_keys != 0);
  set("skip", number(step.skip), step.skip != 0);
  set("take", number(step.take), step.take != 0);
  out.close();
}

}  // namespace

void write_view_functions(CodeWriter& out, const loop::View& view, CellNames& cells) {
  for (std::size_t step = 0; step < view.functions.size(); ++step) {
    const auto write = [&](const loop::Program& program, std::string_view part) {
      write_function(out, program, {step_function(view, step, part), "", "RecordBytes"}, cells);
    };
    write(view.functions[step].output, "output");
    if (view.functions[step].test) write(*view.functions[step].test, "test");
  }
}

std::string view_maker(const loop::View& view) { return concat("make_view_", view.code.table); }

void write_view_code(CodeWriter& out, const loop::View& view) {
  out.blank();
  out.open("TIDEPOOL_COLD ViewCode ", view_maker(view), "()");
  out.line("ViewCode view;");
  out.line("view.table = ", view.code.table, ";");
  for (std::size_t step = 0; step < view.code.steps.size(); ++step) write_view_step(out, view, step);
  out.line("return view;");
  out.close();
}

}  // namespace tidepool::emit
