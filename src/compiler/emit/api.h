// The part of generated code that a game calls: result rows, constants, functions and `Database`.
#pragma once

#include <functional>
#include <string>

#include "src/compiler/emit/code_writer.h"
#include "src/compiler/emit/function.h"
#include "src/compiler/ir/module.h"

namespace tidepool::emit {

class ApiWriter {
 public:
  /// Picks the routines of one source file.
  using Selection = std::function<bool(const loop::Routine&)>;

  ApiWriter(const loop::Module& unit, std::string cpp_namespace);

  /// The namespace inside `tidepool::detail` that holds the loops.
  const std::string& inner_namespace() const { return inner_; }
  Signature signature_of(const loop::Program& program) const;

  /// Into the header, inside the schema's namespace.
  void write_declarations(CodeWriter& out) const;
  /// Into the source, inside inner_namespace(): the structs that signature_of() names and the header lacks.
  void write_structs(CodeWriter& out, const loop::Program& program) const;
  /// Into the source, inside the schema's namespace. Each routine must have an entry point by then, under
  /// its signature's name in inner_namespace(), and so must `make_program()`.
  void define_open_and_functions(CodeWriter& out) const;
  void define_methods(CodeWriter& out, const Selection& is_wanted) const;
  /// Into the source, inside inner_namespace(): `call_<name>`, which runs a command as CommandCode does.
  void write_queued_call(CodeWriter& out, const loop::Program& command) const;
  /// The same for the function that calls what a reload has put in place of a query or a command.
  void write_reloaded_call(CodeWriter& out, const loop::Program& routine) const;
  /// What open_with_mods() needs, inside `tidepool::detail`: into the header, and into the first source.
  void declare_database_traits(CodeWriter& out) const;
  void define_database_traits(CodeWriter& out) const;
  /// Into the source, inside inner_namespace(): `extern_<position>`, which calls the host's function as
  /// ExternCode does.
  void write_extern_calls(CodeWriter& out) const;
  /// What `Call<&Database::command>` and an Inbox need, inside `tidepool::detail`: into the header, and into
  /// the source.
  void declare_command_traits(CodeWriter& out) const;
  void define_command_traits(CodeWriter& out, const Selection& is_wanted) const;
  /// What `Query<Q>` needs, inside `tidepool::detail`: into the header, and into the source.
  void declare_query_traits(CodeWriter& out) const;
  void define_query_traits(CodeWriter& out, const Selection& is_wanted) const;

 private:
  std::string owned_type(const Type& type) const;
  std::string view_type(const Type& type) const;
  std::string tag_of(const loop::Program& query) const;
  /// The names of a routine's parameters, as a declaration and as a list.
  std::string parameters(const loop::Program& program, bool with_types) const;
  std::string packed_arguments(const loop::Program& program) const;
  /// The values of a record, read from the variable `bytes`.
  std::string unpacked(const loop::Record& record, std::string_view bytes) const;
  void write_record(CodeWriter& out, const loop::Record& record) const;
  /// Its position among the queries and then the commands.
  std::size_t number_of(const loop::Program& routine) const;
  std::string reloaded_call(const loop::Program& routine, std::string_view sink) const;
  std::string database_traits() const;
  void declare(CodeWriter& out, const loop::Program& program, const std::string& result) const;
  void define_call_of_system(CodeWriter& out, std::size_t position) const;
  std::string traits_of_command(const loop::Program& command) const;
  std::string entry(const loop::Program& program) const;
  std::string return_type(const loop::Program& program) const;
  std::string return_type(const loop::Routine& query) const;
  std::string head(const loop::Program& program, const std::string& result, std::string_view owner) const;

  void write_constant(CodeWriter& out, const loop::Constant& constant) const;
  void write_rows(CodeWriter& out, const loop::Program& query) const;
  void write_database(CodeWriter& out) const;
  void define_query(CodeWriter& out, const loop::Routine& query) const;
  void define_command(CodeWriter& out, const loop::Program& command) const;
  void define_function(CodeWriter& out, const loop::Program& function) const;
  std::string keep_result(CodeWriter& out, const loop::Program& program) const;

  const loop::Module& unit_;
  const Catalog& catalog_;
  std::string qualifier_;
  std::string inner_;
};

}  // namespace tidepool::emit
