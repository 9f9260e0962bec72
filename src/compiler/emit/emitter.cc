// The outline of the two generated files. The source has three parts: scalar loops, which are always
// there; vector loops, which Highway compiles once for each target; and the entry points that pick.
#include "src/compiler/emit/emitter.h"

#include <algorithm>
#include <array>

#include "src/compiler/emit/api.h"
#include "src/compiler/emit/catalog.h"
#include "src/compiler/emit/initialisers.h"
#include "src/compiler/emit/macros.h"
#include "src/compiler/emit/names.h"
#include "src/compiler/emit/tables.h"
#include "src/compiler/emit/views.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using Role = loop::Program::Role;

// Global functions and types of the C library that a schema's file might be named after.
constexpr std::string_view kLibraryNames =
    " abort abs access alarm ceil clock clone close connect cos div drem exit exp floor fork free gamma "
    "index kill link"
    " listen log main nan nice open pause pipe pow raise rand random read remainder remove rename rewind "
    "rindex round"
    " select send signal sin sleep socket sqrt stat swab sync system tan time timeval timezone tm truncate "
    "wait write y0 y1 ";

bool is_namespace(std::string_view name, bool is_global = true) {
  const std::size_t end = name.find("::");
  const std::string_view first = name.substr(0, end);
  const bool is_word =
      !first.empty() && first[0] > '9' &&
      first.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") ==
          std::string_view::npos;
  const bool is_taken = is_global && kLibraryNames.find(concat(" ", first, " ")) != std::string_view::npos;
  return is_word && !is_taken && cpp_name(first, NameScope::global) == first &&
         (end == std::string_view::npos || is_namespace(name.substr(end + 2), false));
}

std::string sharing_text(const detail::Sharing& sharing) {
  constexpr std::array kThreads = {"owner", "one", "many"};
  const auto table = [](TableIndex index) { return concat(index); };
  const auto counter = [](const auto& item) {
    return concat("{", item.table, ", ", item.offset, ", ", item.size, "}");
  };
  const auto probe = [](const auto& item) { return concat("{", item.table, ", ", item.index, "}"); };
  return concat(
      "{.threads = Sharing::Threads::", kThreads[static_cast<std::size_t>(sharing.threads)],
      ", .can_fault = ", sharing.can_fault ? "true" : "false",
      ", .has_positions = ", sharing.has_positions ? "true" : "false",
      ", .driver = ", braced(sharing.driver, table), ", .counters = ", braced(sharing.counters, counter),
      ", .grids = ", braced(sharing.grids, probe), ", .stirred = ", braced(sharing.stirred, table),
      ", .may_fuse = ", sharing.may_fuse ? "true" : "false", ", .unfused = ", string_literal(sharing.unfused),
      sharing.row_table ? concat(", .row_table = ", *sharing.row_table) : "", "}");
}

// Writes one source file. Routines never call each other, so each is whole in the part that it is dealt to.
class Emitter {
 public:
  Emitter(const loop::Module& unit, const Target& target, std::size_t part)
      : unit_(unit),
        catalog_(unit.catalog),
        target_(target),
        part_(part),
        api_(unit, target.cpp_namespace),
        cells_(catalog_, target.cpp_namespace),
        inner_("tidepool::detail::" + api_.inner_namespace()) {
    for (const loop::Program& function : unit.functions) {
      if (part == 0) programs_.push_back(&function);
    }
    std::size_t dealt = 0;
    for (const auto* routines : {&unit.systems, &unit.queries, &unit.commands}) {
      for (const loop::Routine& routine : *routines) {
        // The first part has the catalog, so it is dealt to last.
        if (++dealt % target.parts != part) continue;
        programs_.push_back(&routine.program);
        if (routine.condition) programs_.push_back(&*routine.condition);
        if (loop::uses_vectors(routine.program)) vectorised_.push_back(&routine.program);
      }
    }
  }

  std::string header() const {
    CodeWriter out;
    write_banner(out);
    out.line("#pragma once");
    out.blank();
    out.line("#include <tidepool/detail/results.h>");
    write_table_includes(out);
    CodeWriter body;
    write_tables(body, unit_, target_.cpp_namespace);
    in_namespace(body, target_.cpp_namespace, [&] { api_.write_declarations(body); });
    in_namespace(body, "tidepool::detail", [&] {
      api_.declare_database_traits(body);
      api_.declare_query_traits(body);
      api_.declare_command_traits(body);
    });
    return concat(out.text(), "\n", without_macros(body.text()));
  }

  std::string source() { return with_own_lines(code(), target_.folder + source_name(target_, part_)); }

 private:
  std::string code() {
    // The loops come first, because they say which cells to define.
    CodeWriter scalar;
    write_scalar_loops(scalar);
    CodeWriter vectors;
    if (!vectorised_.empty()) write_vector_loops(vectors);
    CodeWriter entry_points;
    write_entry_points(entry_points);
    CodeWriter cells;
    in_namespace(cells, inner_, [&] { cells_.write(cells); });

    CodeWriter out;
    const std::string guard = concat("TIDEPOOL_", api_.inner_namespace(), "_", part_);
    write_banner(out);
    out.line("#ifndef ", guard);
    out.line("#define ", guard);
    out.blank();
    out.line("#include <tidepool/detail/exact_floats.h>");
    out.blank();
    out.line("#include \"", target_.file_name, ".h\"");
    out.blank();
    out.line("#include <tidepool/detail/generated.h>");
    const std::string start =
        concat(out.text(), "\n", without_macros(concat(cells.text(), "\n", scalar.text())), "\n#endif  // ",
               guard, "\n\n");
    if (vectorised_.empty()) return start + without_macros(entry_points.text());
    return concat(start, vector_includes(), "\n", without_macros(vectors.text()), "\n#if HWY_ONCE\n",
                  without_macros(entry_points.text()), "#endif  // HWY_ONCE\n");
  }

  void write_banner(CodeWriter& out) const {
    out.comment(concat("Generated from ", target_.file_name,
                       " by `tidepool compile`. Edit the schema, not this file."));
  }

  template <class Body>
  static void in_namespace(CodeWriter& out, const std::string& name, Body body) {
    out.blank();
    out.line("namespace ", name, name.empty() ? "{" : " {");
    body();
    out.blank();
    out.line("}  // namespace", name.empty() ? "" : " ", name);
  }

  bool holds(const loop::Routine& routine) const {
    return std::find(programs_.begin(), programs_.end(), &routine.program) != programs_.end();
  }

  bool is_vectorised(const loop::Program* program) const {
    return std::find(vectorised_.begin(), vectorised_.end(), program) != vectorised_.end();
  }

  static std::string filter_name(const loop::IndexFilter& filter) {
    return concat("filter_", filter.table, "_", filter.index);
  }

  void write_scalar_loops(CodeWriter& out) {
    out.line("namespace ", inner_, " {");
    out.line("namespace {");
    for (const loop::Program* program : programs_) {
      if (program->role != Role::condition) api_.write_structs(out, *program);
    }
    api_.write_extern_calls(out);
    in_namespace(out, "scalar", [&] {
      for (const loop::Program* program : programs_) {
        const Signature signature = api_.signature_of(*program);
        write_support(out, *program, signature, cells_);
        write_function(out, loop::without_vectors(*program), signature, cells_);
      }
      if (part_ != 0) return;
      for (const loop::View& view : unit_.views) write_view_functions(out, view, cells_);
      for (const loop::IndexFilter& filter : unit_.index_filters) {
        write_function(out, filter.program, {filter_name(filter), "", "FilterResult"}, cells_);
      }
    });
    out.line("}  // namespace");
    out.line("}  // namespace ", inner_);
  }

  std::string vector_includes() const {
    CodeWriter out;
    const std::string own_name = source_name(target_, part_);
    out.comment(
        "Highway includes this file again for each vector target. If it cannot find the file, because its\n"
        "folder is not on the include path, only the target that the compiler flags allow is used.");
    out.line("#undef HWY_TARGET_INCLUDE");
    out.line("#if __has_include(<", own_name, ">)");
    out.line("#define HWY_TARGET_INCLUDE \"", own_name, "\"");
    out.line("#endif");
    out.line("#include <tidepool/detail/each_target.h>");
    out.line("#include <tidepool/detail/scan_lanes.h>");
    out.line("#include <tidepool/detail/sweep_lanes.h>");
    return std::move(out).text();
  }

  void write_vector_loops(CodeWriter& out) {
    out.line("HWY_BEFORE_NAMESPACE();");
    out.line("namespace ", inner_, "::HWY_NAMESPACE {");
    out.line("namespace {");
    out.line("#if TIDEPOOL_HAS_LANES");
    out.line("using namespace scalar;");
    out.line("using namespace detail::HWY_NAMESPACE;");
    for (const loop::Program* program : vectorised_) {
      Signature signature = api_.signature_of(*program);
      signature.prefix = "vector_";
      write_function(out, *program, signature, cells_);
    }
    out.blank();
    out.line("#else");
    for (const loop::Program* program : vectorised_) {
      const std::string name = api_.signature_of(*program).name;
      out.line("constexpr auto& vector_", name, " = scalar::", name, ";");
    }
    out.line("#endif");
    out.line("}  // namespace");
    out.line("}  // namespace ", inner_, "::HWY_NAMESPACE");
    out.line("HWY_AFTER_NAMESPACE();");
  }

  // The function to run, where `force_scalar` is the text of that option.
  std::string chosen_form(const loop::Program& program, std::string_view force_scalar) const {
    const std::string name = api_.signature_of(program).name;
    if (!is_vectorised(&program)) return concat("(&scalar::", name, ")");
    return concat("(", force_scalar, " ? &scalar::", name, " : HWY_DYNAMIC_DISPATCH(vector_", name, "))");
  }

  // A system needs none, since its form is chosen once, as the database opens.
  void write_entry_point(CodeWriter& out, const loop::Program& program) const {
    const Signature signature = api_.signature_of(program);
    if (is_vectorised(&program)) out.line("HWY_EXPORT(vector_", signature.name, ");");
    if (program.role == Role::system || program.role == Role::condition) return;
    if (program.role != Role::function) api_.write_reloaded_call(out, program);
    if (!is_vectorised(&program)) return out.line("using scalar::", signature.name, ";");
    out.open("Status ", signature.name, "(World& world, ",
             program.role == Role::command ? "Transaction& transaction, " : "", "const ", signature.arguments,
             "& arguments", signature.row.empty() ? "" : concat(", RowSink<", signature.row, "> sink"), ")");
    out.line("return ", chosen_form(program, "world.options().force_scalar"), "(world, ",
             program.role == Role::command ? "transaction, " : "", "arguments",
             signature.row.empty() ? "" : ", sink", ");");
    out.close();
  }

  void write_registration(CodeWriter& out) const {
    out.blank();
    out.open("TIDEPOOL_COLD void add_part_", part_, "(Program& program, const Options& options)");
    if (!vectorised_.empty()) out.line("hwy::GetChosenTarget().Update(hwy::SupportedTargets());");
    for (std::size_t i = 0; i < unit_.systems.size(); ++i) {
      const loop::Routine& system = unit_.systems[i];
      if (!holds(system)) continue;
      out.line("program.systems[", i, "] = {", chosen_form(system.program, "options.force_scalar"), ", ",
               system.condition ? chosen_form(*system.condition, "options.force_scalar") : "nullptr",
               ", nullptr,");
      out.line("    ", string_literal(system.schedule_text), ",");
      out.line("    ", sharing_text(system.program.sharing), "};");
    }
    for (std::size_t i = 0; i < unit_.commands.size(); ++i) {
      if (!holds(unit_.commands[i])) continue;
      const loop::Program& program = unit_.commands[i].program;
      out.line("program.commands[", i, "] = {", string_literal(program.name), ", ",
               string_literal(loop::signature_of(catalog_, program.name, program.arguments)), ", call_",
               program.name, ", nullptr, ", program.arguments.size, ", ",
               braced(loop::text_offsets_of(program.arguments),
                      [](std::uint32_t offset) { return concat(offset); }),
               "};");
    }
    out.close();
  }

  void write_program(CodeWriter& out) const {
    out.blank();
    write_catalog(out, catalog_, "make_catalog");
    for (const loop::View& view : unit_.views) write_view_code(out, view);
    out.blank();
    out.open("TIDEPOOL_COLD Program make_program(const Options& options)");
    out.line("Program program{.catalog = make_catalog(), .is_generated = true};");
    out.line("program.systems.resize(", unit_.systems.size(), ");");
    out.line("program.commands.resize(", unit_.commands.size(), ");");
    for (std::size_t part = 0; part < target_.parts; ++part)
      out.line("add_part_", part, "(program, options);");
    for (const loop::IndexFilter& filter : unit_.index_filters) {
      out.line("program.index_filters.push_back({", filter.table, ", ", filter.index,
               ", run_filter<scalar::", filter_name(filter), ">});");
    }
    for (const loop::View& view : unit_.views) out.line("program.views.push_back(", view_maker(view), "());");
    for (std::size_t i = 0; i < unit_.externs.size(); ++i)
      out.line("program.externs.push_back({", string_literal(unit_.externs[i].signature(catalog_)),
               ", extern_", i, "});");
    out.line("return program;");
    out.close();
  }

  void write_entry_points(CodeWriter& out) const {
    out.line("namespace ", inner_, " {");
    for (std::size_t part = 0; part < target_.parts; ++part)
      out.line("void add_part_", part, "(Program& program, const Options& options);");
    out.blank();
    out.line("namespace {");
    for (const loop::Program* program : programs_) write_entry_point(out, *program);
    for (const loop::Routine& command : unit_.commands) {
      if (holds(command)) api_.write_queued_call(out, command.program);
    }
    if (part_ == 0) write_program(out);
    out.blank();
    out.line("}  // namespace");
    write_registration(out);
    out.line("}  // namespace ", inner_);
    const auto is_here = [this](const loop::Routine& routine) { return holds(routine); };
    in_namespace(out, target_.cpp_namespace, [&] {
      if (part_ == 0) api_.define_open_and_functions(out);
      api_.define_methods(out, is_here);
    });
    in_namespace(out, "tidepool::detail", [&] {
      if (part_ == 0) api_.define_database_traits(out);
      api_.define_query_traits(out, is_here);
      api_.define_command_traits(out, is_here);
    });
  }

  const loop::Module& unit_;
  const Catalog& catalog_;
  const Target& target_;
  std::size_t part_;
  ApiWriter api_;
  CellNames cells_;
  std::string inner_;
  std::vector<const loop::Program*> programs_;
  std::vector<const loop::Program*> vectorised_;
};

}  // namespace

std::string default_namespace(const std::string& file_name) {
  const std::string stem = file_name.substr(0, file_name.find('.'));
  if (is_namespace(stem)) return stem;
  const std::string name = Identifiers().any(stem);
  return is_namespace(name) ? name : name + "_";
}

std::string source_name(const Target& target, std::size_t part) {
  return concat(target.file_name, part == 0 ? "" : concat(".", part), ".cc");
}

Result<Files> generate(const loop::Module& unit, const Target& target) {
  if (!is_namespace(target.cpp_namespace)) {
    return Status(Code::invalid_argument,
                  concat("`", target.cpp_namespace,
                         "` cannot name a C++ namespace; pass `--namespace` a name such as `game`"));
  }
  if (target.file_name.find_first_of("\"<>\\'\n\r") != std::string::npos) {
    return Status(Code::invalid_argument,
                  concat("C++ cannot include a file named `", target.file_name,
                         "`; rename the schema without quotes, angle brackets or backslashes"));
  }
  Emitter first(unit, target, 0);
  Files files{first.header(), first.source()};
  for (std::size_t part = 1; part < target.parts; ++part)
    files.parts.push_back(Emitter(unit, target, part).source());
  return files;
}

}  // namespace tidepool::emit
