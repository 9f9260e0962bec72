// The depfile is in the part of Make's syntax that Ninja and CMake read too.
#include "tools/cli/generated_files.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "src/base/files.h"
#include "src/base/platform/console.h"
#include "src/base/platform/system.h"
#include "src/base/strings.h"
#include "src/compiler/emit/emitter.h"
#include "tidepool/detail/concat.h"

namespace tidepool::cli {
namespace {

using Paths = std::vector<std::string>;

std::string make_escaped(const std::string& path) {
  std::string escaped;
  for (const char letter : path)
    escaped += detail::concat(letter == ' ' || letter == '#' || letter == ':' ? "\\"
                              : letter == '$'                                 ? "$"
                                                                              : "",
                              letter);
  return escaped;
}

// Each input also gets an empty rule. When one is removed, Make then runs the compiler again, where it would
// otherwise stop for want of a way to make that file.
std::string depfile_text(const Paths& outputs, const Paths& inputs) {
  std::string text = join_text(outputs, " ", make_escaped) + ":";
  for (const std::string& input : inputs) text += " " + make_escaped(input);
  text += "\n";
  for (const std::string& input : inputs) text += make_escaped(input) + ":\n";
  return text;
}

// Ninja remembers that an unchanged output is current, and so spares the files that include it. Make goes by
// times alone, and would run the compiler in every build while an output is older than an input.
bool is_run_by_make() { return detail::environment_variable("MAKELEVEL").has_value(); }

// A time that cannot be read or set costs only a later run of the compiler, so it is no failure.
void bring_up_to_date(const Paths& outputs, const Paths& inputs) {
  std::error_code ignored;
  auto newest = std::filesystem::file_time_type::min();
  for (const std::string& input : inputs)
    newest = std::max(newest, std::filesystem::last_write_time(detail::path_of(input), ignored));
  for (const std::string& output : outputs) {
    if (std::filesystem::last_write_time(detail::path_of(output), ignored) < newest)
      std::filesystem::last_write_time(detail::path_of(output), newest, ignored);
  }
}

}  // namespace

Status write_generated(const compiler::Compilation& compilation, const Request& request) {
  Paths inputs = compilation.schema.files;
  if (!request.statistics.empty()) inputs.push_back(request.statistics);
  TIDEPOOL_TRY(check_is_no_input(request.depfile, inputs));
  const std::string name = detail::text_of(detail::path_of(request.schema).filename());
  const emit::Target target{
      name, request.cpp_namespace.empty() ? emit::default_namespace(name) : request.cpp_namespace,
      request.parts, detail::text_of(detail::path_of(request.output_folder) / "")};
  const Result<emit::Files> files = emit::generate(compiler::module_of(compilation), target);
  if (!files) return files.status();

  Paths outputs;
  const auto write = [&](const std::string& file_name, std::string_view text) {
    outputs.push_back(detail::text_of(detail::path_of(request.output_folder) / detail::path_of(file_name)));
    TIDEPOOL_TRY(check_is_no_input(outputs.back(), inputs));
    return write_file(outputs.back(), text);
  };
  TIDEPOOL_TRY(write(name + ".h", files->header));
  for (std::size_t part = 0; part < target.parts; ++part)
    TIDEPOOL_TRY(write(emit::source_name(target, part), part == 0 ? files->source : files->parts[part - 1]));
  if (!request.depfile.empty()) {
    TIDEPOOL_TRY(check_is_no_input(request.depfile, outputs));
    TIDEPOOL_TRY(write_file(request.depfile, depfile_text(outputs, inputs)));
    outputs.push_back(request.depfile);
  }
  if (is_run_by_make()) bring_up_to_date(outputs, inputs);
  return {};
}

}  // namespace tidepool::cli
