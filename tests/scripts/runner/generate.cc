// Generates code for script tests, several to a translation unit so that the headers are parsed less often.
//
//   generate-scripts FOLDER BATCHES SCRIPT...
#include <cstdio>

#include "src/base/files.h"
#include "src/compiler/emit/cells.h"
#include "src/compiler/emit/emitter.h"
#include "src/compiler/emit/macros.h"
#include "src/compiler/emit/names.h"
#include "tests/scripts/runner/script.h"

namespace tidepool::scripts {
namespace {

using detail::concat;

std::string argument_text(const Catalog& catalog, const compiler::Constant& argument,
                          const std::string& space) {
  if (!argument.value) return "std::nullopt";
  const std::string bytes(argument.value->begin(), argument.value->end());
  if (argument.type.kind == TypeKind::string)
    return concat("std::string_view(", emit::string_literal(bytes), ", ", bytes.size(), ")");
  if (argument.type.is_unbounded()) {
    const std::string qualifier = concat("::", space, "::");
    return concat(emit::cpp_type(catalog, argument.type.without_null(), qualifier), "{",
                  emit::cpp_elements(catalog, argument.type, *argument.value, qualifier), "}");
  }
  return emit::cpp_value(catalog, argument.type, argument.value->data(), concat("::", space, "::"));
}

std::string call_text(const compiler::Compilation& compilation, const Prepared::Call& call,
                      const std::string& space) {
  const loop::Program& program = compilation.routine(call.routine).program;
  std::string arguments;
  for (const compiler::Constant& argument : call.arguments) {
    arguments += concat(arguments.empty() ? "" : ", ", argument_text(compilation.catalog(), argument, space));
  }
  const std::string start =
      concat("db.", emit::cpp_name(program.name, emit::NameScope::database), "(", arguments);
  if (call.routine.kind != sql::Invocation::Kind::query) return concat("add_result(rows, ", start, "))");
  std::string members;
  for (const std::string& name : emit::member_names(program.outputs)) members += ", row." + name;
  return concat(start, arguments.empty() ? "" : ", ", "[&](const auto& row) { add_row(rows", members,
                "); })");
}

// Writes the script's two files, and adds its entry to `entries`.
Status generate(const std::string& path, const std::string& folder, std::string& includes,
                emit::CodeWriter& entries) {
  const Result<Script> script = read_script(path);
  if (!script) return script.status();
  const Result<Prepared> prepared = prepare(*script);
  if (!prepared) return prepared.status();
  const std::string space = "script_" + script->name;
  const Result<emit::Files> files =
      emit::generate(compiler::module_of(*prepared->compilation), {space + ".tide", space});
  if (!files) return files.status();
  TIDEPOOL_TRY(write_file(concat(folder, "/", space, ".tide.h"), files->header));
  TIDEPOOL_TRY(write_file(concat(folder, "/", space, ".tide.cc"), files->source));
  const bool has_vectors = files->source.find("HWY_ONCE") != std::string::npos;
  includes += concat("#if ", has_vectors ? "1" : "HWY_ONCE", "\n#include \"", space, ".tide.cc\"\n#endif\n");

  entries.open("scripts.push_back({\"", script->name, "\", open_generated<", space,
               "::Database>, [](Database& base, std::size_t step, compiler::ResultSet& rows) -> Status");
  entries.line("auto& db = static_cast<", space, "::Database&>(base);");
  for (std::size_t step = 0; step < prepared->calls.size(); ++step) {
    if (const auto& call = prepared->calls[step]) {
      entries.line("if (step == ", step, ") return ", call_text(*prepared->compilation, *call, space), ";");
    }
  }
  entries.line("return {Code::not_found, \"the generated code is out of date\"};");
  entries.close("});");
  return {};
}

// The batch takes the place of each file that it includes as the one that Highway includes again.
std::string batch_text(std::size_t batch, const std::string& includes, const std::string& entries) {
  const std::string retarget =
      concat("#undef HWY_TARGET_INCLUDE\n#define HWY_TARGET_INCLUDE \"batch_", batch, ".cc\"\n");
  return concat("#include \"tests/scripts/runner/compiled.h\"\n#include <tidepool/detail/generated.h>\n",
                "#ifndef FIRST_PASS_DONE\n#define FIRST_PASS_DONE\n", retarget,
                "#include <tidepool/detail/each_target.h>\n#endif\n", includes, retarget,
                "#if HWY_ONCE\nnamespace tidepool::scripts {\nvoid add_batch_", batch,
                "(std::vector<CompiledScript>& scripts) {\n", entries, "}\n}\n#endif\n");
}

Status generate_all(const std::string& folder, std::size_t batches, const std::vector<std::string>& paths) {
  std::string declarations;
  std::string calls;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    std::string includes;
    emit::CodeWriter entries;
    for (std::size_t i = batch; i < paths.size(); i += batches)
      TIDEPOOL_TRY(generate(paths[i], folder, includes, entries));
    TIDEPOOL_TRY(write_file(concat(folder, "/batch_", batch, ".cc"),
                            batch_text(batch, includes, emit::without_macros(entries.text()))));
    declarations += concat("void add_batch_", batch, "(std::vector<CompiledScript>& scripts);\n");
    calls += concat("  add_batch_", batch, "(scripts);\n");
  }
  return write_file(
      folder + "/batches.cc",
      concat("#include \"tests/scripts/runner/compiled.h\"\nnamespace tidepool::scripts {\n", declarations,
             "std::vector<CompiledScript> compiled_scripts() {\n  std::vector<CompiledScript> scripts;\n",
             calls, "  return scripts;\n}\n}\n"));
}

}  // namespace
}  // namespace tidepool::scripts

int main(int count, char** arguments) {
  if (count < 4) return 2;
  const tidepool::Status status = tidepool::scripts::generate_all(
      arguments[1], std::strtoul(arguments[2], nullptr, 10), {arguments + 3, arguments + count});
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok() ? 0 : 1;
}
