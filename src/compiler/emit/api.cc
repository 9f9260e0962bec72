// Typed wrappers around the loops.
#include "src/compiler/emit/api.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "src/base/platform/system.h"
#include "src/base/strings.h"
#include "src/compiler/emit/names.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using Role = loop::Program::Role;

// Whether a query can do without a QueryScope's float mode and read transaction, which cost more than a
// look-up by id. Vectors divide integers as doubles, and an index may compare floats that no statement loads.
bool is_plain(const Catalog& catalog, const loop::Program& query) {
  bool plain = std::ranges::none_of(query.rows, [&](const loop::Row& row) {
    return row.of == loop::Row::Of::table && catalog.tables[row.source].residency == Residency::disk;
  });
  loop::for_each_node(query.body, [&](const loop::Node& node) {
    plain =
        plain && !loop::is_float(node.kind) && node.op != loop::Op::divide && node.op != loop::Op::remainder;
  });
  loop::for_each_loop(query.body, [&](const loop::Loop& walk) {
    const auto* rows = std::get_if<loop::IndexRows>(&walk.source);
    if (rows == nullptr) return;
    const TableInfo& table = catalog.tables[query.rows[rows->row].source];
    for (const ColumnIndex column : table.indexes[rows->index].columns)
      plain = plain && !table.columns[column].type.is_float();
  });
  return plain;
}

bool has_views(const loop::Record& record) {
  return std::any_of(record.columns.begin(), record.columns.end(),
                     [](const loop::Column& c) { return c.type.is_unbounded(); });
}

bool can_fail(const loop::Program& program) {
  bool fails = program.makes_text;
  loop::for_each_statement(program.body, [&](const loop::Statement& statement) {
    fails |= std::holds_alternative<loop::Fail>(statement.node);
  });
  return fails;
}

std::string method_name(const loop::Program& program) {
  return cpp_name(program.name, program.role == Role::function ? NameScope::global : NameScope::database);
}

std::string then_comma(const std::string& list) { return list.empty() ? "" : list + ", "; }

}  // namespace

ApiWriter::ApiWriter(const loop::Module& unit, std::string cpp_namespace)
    : unit_(unit),
      catalog_(unit.catalog),
      qualifier_(concat("::", cpp_namespace, "::")),
      inner_("generated_" + std::move(cpp_namespace)) {
  std::replace(inner_.begin(), inner_.end(), ':', 'x');
}

std::string ApiWriter::owned_type(const Type& type) const { return cpp_type(catalog_, type, qualifier_); }

std::string ApiWriter::view_type(const Type& type) const {
  if (!type.is_unbounded()) return owned_type(type);
  const std::string view = type.kind == TypeKind::string
                               ? "std::string_view"
                               : concat("std::span<const ", cpp_element(catalog_, type, qualifier_), ">");
  return type.nullable ? concat("tidepool::Nullable<", view, ">") : view;
}

// A query may share its name with a type, which then keeps it.
std::string ApiWriter::tag_of(const loop::Program& query) const {
  const auto any_named = [](const auto& items, const std::string& name) {
    return std::any_of(items.begin(), items.end(),
                       [&](const auto& item) { return cpp_name(item.name, NameScope::global) == name; });
  };
  const auto is_type = [&](const std::string& name) {
    return any_named(catalog_.tables, name) || any_named(catalog_.domains, name) ||
           any_named(catalog_.structs, name) || any_named(catalog_.enums, name);
  };
  std::string name = cpp_name(query.name, NameScope::global);
  if (!is_type(name)) return name;
  const auto has_name = [&](const loop::Routine& other) {
    return cpp_name(other.program.name, NameScope::global) == name;
  };
  while (is_type(name) || std::any_of(unit_.queries.begin(), unit_.queries.end(), has_name)) name += '_';
  return name;
}

Signature ApiWriter::signature_of(const loop::Program& program) const {
  constexpr std::array kPrefixes = {"query_", "command_", "system_", "when_", "merge_", "function_"};
  std::string name = kPrefixes[static_cast<std::size_t>(program.role)] + program.name;
  // Functions may share a name.
  for (std::size_t i = 0; program.role == Role::function && i < unit_.functions.size(); ++i) {
    if (&unit_.functions[i] == &program) name = concat("function_", i, "_", program.name);
  }
  Signature signature{name, "Arguments_" + name};
  if (program.role == Role::query) {
    signature.row = concat(qualifier_, tag_of(program), "::RowView");
  } else if (!program.outputs.columns.empty()) {
    signature.row = "Result_" + name;
  }
  return signature;
}

// A parameter keeps its name unless the wrapper's body needs that name for something else.
std::string ApiWriter::parameters(const loop::Program& program, bool with_types) const {
  constexpr auto kTaken = std::to_array<std::string_view>(
      {"arguments", "keep", "result", "scope", "sink", "transaction", "visit", "Visit", "world"});
  const std::vector<std::string> names = member_names(program.arguments);
  return join_first(names.size(), ", ", [&](std::size_t i) {
    const bool is_taken = std::find(kTaken.begin(), kTaken.end(), names[i]) != kTaken.end();
    return concat(with_types ? view_type(program.arguments.columns[i].type) + " " : "",
                  is_taken ? concat("argument", i, "_") : "", names[i]);
  });
}

std::string ApiWriter::packed_arguments(const loop::Program& program) const {
  return concat("{", parameters(program, false), "}");
}

std::string ApiWriter::entry(const loop::Program& program) const {
  return concat("tidepool::detail::", inner_, "::", signature_of(program).name);
}

std::string ApiWriter::return_type(const loop::Program& program) const {
  if (program.outputs.columns.empty()) return "tidepool::Status";
  const std::string value = owned_type(program.outputs.columns[0].type);
  return program.role == Role::function && !can_fail(program) ? value
                                                              : concat("tidepool::Result<", value, ">");
}

std::string ApiWriter::return_type(const loop::Routine& query) const {
  const std::string row = concat(qualifier_, tag_of(query.program), "::Row");
  if (query.shape == loop::ResultShape::one) return concat("tidepool::Result<", row, ">");
  return concat("tidepool::Result<std::", query.shape == loop::ResultShape::many ? "vector<" : "optional<",
                row, ">>");
}

std::string ApiWriter::head(const loop::Program& program, const std::string& result,
                            std::string_view owner) const {
  return concat("auto ", owner, method_name(program), "(", parameters(program, true), ")",
                program.role == Role::query ? " const" : "", " -> ", result);
}

void ApiWriter::declare(CodeWriter& out, const loop::Program& program, const std::string& result) const {
  out.comment(program.comment, "///");
  out.line(head(program, result, ""), ";");
}

void ApiWriter::write_declarations(CodeWriter& out) const {
  out.blank();
  for (const loop::Constant& constant : unit_.constants) write_constant(out, constant);
  out.blank();
  for (const loop::Program& function : unit_.functions) declare(out, function, return_type(function));
  if (!unit_.externs.empty()) out.line("// The game defines these.");
  for (const loop::Extern& host : unit_.externs) {
    out.comment(host.comment, "///");
    out.line("auto ", cpp_name(host.name, NameScope::global), "(",
             parameters({.arguments = host.arguments}, true), ") -> ", owned_type(host.result), ";");
  }
  for (const loop::Routine& query : unit_.queries) write_rows(out, query.program);
  write_database(out);
}

void ApiWriter::write_constant(CodeWriter& out, const loop::Constant& constant) const {
  const std::string name = cpp_name(constant.name, NameScope::global);
  std::string value = "{}";
  out.comment(constant.comment, "///");
  if (constant.value && constant.type.is_unbounded() && !constant.type.is_text()) {
    const std::size_t stride =
        constant.type.is_list() ? detail::extent_of(catalog_, *constant.type.element).size : 1;
    return out.line("inline constexpr std::array<", cpp_element(catalog_, constant.type, qualifier_), ", ",
                    constant.value->size() / stride, "> ", name, " = {",
                    cpp_elements(catalog_, constant.type, *constant.value, qualifier_), "};");
  }
  if (constant.value && constant.type.kind == TypeKind::string) {
    const std::string text(constant.value->begin(), constant.value->end());
    value = concat("std::string_view(", string_literal(text), ", ", text.size(), ")");
  } else if (constant.value) {
    value = cpp_value(catalog_, constant.type, constant.value->data(), qualifier_);
  }
  out.line("inline constexpr ", view_type(constant.type), " ", name, " = ", value, ";");
}

void ApiWriter::write_rows(CodeWriter& out, const loop::Program& query) const {
  const std::vector<std::string> names = member_names(query.outputs);
  const auto write_struct = [&](std::string_view name, bool owns) {
    out.open("struct ", name);
    for (std::size_t i = 0; i < names.size(); ++i) {
      const Type& type = query.outputs.columns[i].type;
      out.line(owns ? owned_type(type) : view_type(type), " ", names[i], "{};");
    }
    if (owns) out.line("bool operator==(const struct Row&) const = default;");
    out.close(";");
  };
  out.blank();
  out.open("struct ", tag_of(query));
  write_struct("Row", true);
  if (has_views(query.outputs)) {
    out.line("/// What a callback gets. Its text lasts until the callback returns.");
    write_struct("RowView", false);
  } else {
    out.line("using RowView = Row;");
  }
  out.close(";");
}

void ApiWriter::write_database(CodeWriter& out) const {
  out.blank();
  out.open("class Database : public tidepool::Database");
  out.label("public:");
  out.line("static tidepool::Result<Database> open(tidepool::Options options = {});");
  for (const loop::Routine& query : unit_.queries) {
    const loop::Program& program = query.program;
    const std::string leading = then_comma(parameters(program, true));
    const std::string sink = concat("tidepool::detail::RowSink<", signature_of(program).row, ">");
    out.blank();
    declare(out, program, return_type(query));
    out.line("tidepool::Status ", method_name(program), "(", leading, sink, " sink) const;");
    out.line("template <class Visit>");
    out.open("tidepool::Status ", method_name(program), "(", leading, "Visit&& visit) const");
    out.line("tidepool::detail::CatchingSink<", signature_of(program).row, ", Visit> sink(visit);");
    out.line("return sink.finish(this->", method_name(program), "(", then_comma(parameters(program, false)),
             "sink.get()));");
    out.close();
  }
  out.blank();
  for (const loop::Routine& command : unit_.commands)
    declare(out, command.program, return_type(command.program));
  for (std::size_t i = 0; i < unit_.systems.size(); ++i) {
    if (!catalog_.systems[i].phase)
      declare(out, unit_.systems[i].program, return_type(unit_.systems[i].program));
  }
  out.blank();
  out.label("private:");
  out.line("friend struct tidepool::detail::DatabaseTraits<Database>;");
  out.line("explicit Database(tidepool::Database opened) : tidepool::Database(std::move(opened)) {}");
  out.close(";");
}

void ApiWriter::write_structs(CodeWriter& out, const loop::Program& program) const {
  const Signature signature = signature_of(program);
  const auto write_struct = [&](const std::string& name, const loop::Record& record) {
    const std::vector<std::string> names = member_names(record);
    out.blank();
    if (names.empty()) return out.line("struct ", name, " {};");
    out.open("struct ", name);
    for (std::size_t i = 0; i < names.size(); ++i)
      out.line(view_type(record.columns[i].type), " ", names[i], "{};");
    out.close(";");
  };
  if (program.role != Role::system || !program.arguments.columns.empty())
    write_struct(signature.arguments, program.arguments);
  if (program.role != Role::query && program.role != Role::system && !signature.row.empty())
    write_struct(signature.row, program.outputs);
  if (program.role == Role::system && !program.arguments.columns.empty()) {
    out.open(signature.arguments, " read_", signature.arguments, "(const std::byte* arguments)");
    out.line("return {", unpacked(program.arguments, "arguments"), "};");
    out.close();
  }
}

// Declares `result` as the record of the struct `arguments`.
void ApiWriter::write_record(CodeWriter& out, const loop::Record& record) const {
  const std::vector<std::string> members = member_names(record);
  out.line("alignas(8) std::array<std::byte, ", record.size, "> result{};");
  for (std::size_t i = 0; i < members.size(); ++i) {
    out.line("tidepool::detail::store(result.data() + ", record.offsets[i],
             ", tidepool::detail::CellOfMember<", owned_type(record.columns[i].type), ">::cell(arguments.",
             members[i], "));");
  }
}

std::size_t ApiWriter::number_of(const loop::Program& routine) const {
  const bool is_query = routine.role == Role::query;
  const std::vector<loop::Routine>& routines = is_query ? unit_.queries : unit_.commands;
  const auto found =
      std::ranges::find_if(routines, [&](const loop::Routine& other) { return &other.program == &routine; });
  return (found - routines.begin()) + (is_query ? 0 : unit_.queries.size());
}

void ApiWriter::write_reloaded_call(CodeWriter& out, const loop::Program& routine) const {
  const Signature signature = signature_of(routine);
  out.blank();
  out.open("TIDEPOOL_COLD Status reloaded_", signature.name, "(World& world, const ", signature.arguments,
           "& arguments", signature.row.empty() ? "" : concat(", RowSink<", signature.row, "> sink"), ")");
  write_record(out, routine.arguments);
  out.open("return world.run_reloaded(", number_of(routine), ", result.data(), ",
           signature.row.empty() ? "nullptr" : "&sink", ", [](const void* to, const std::byte* row)");
  if (!signature.row.empty())
    out.line("(*static_cast<const RowSink<", signature.row, ">*>(to))({", unpacked(routine.outputs, "row"),
             "});");
  out.close(");");
  out.close();
}

std::string ApiWriter::reloaded_call(const loop::Program& routine, std::string_view sink) const {
  return concat("tidepool::detail::", inner_, "::reloaded_", signature_of(routine).name, "(world, ",
                packed_arguments(routine), sink, ")");
}

std::string ApiWriter::database_traits() const { return concat("DatabaseTraits<", qualifier_, "Database>"); }

void ApiWriter::declare_database_traits(CodeWriter& out) const {
  out.blank();
  out.line("template <>");
  out.open("struct ", database_traits());
  out.line("static Program program(const Options& options);");
  out.line("static ", qualifier_, "Database wrap(tidepool::Database opened) { return ", qualifier_,
           "Database(std::move(opened)); }");
  out.close(";");
}

void ApiWriter::define_database_traits(CodeWriter& out) const {
  out.blank();
  out.open("Program ", database_traits(), "::program(const Options& options)");
  out.line("return ", inner_, "::make_program(options);");
  out.close();
}

void ApiWriter::define_open_and_functions(CodeWriter& out) const {
  out.blank();
  out.open("tidepool::Result<Database> Database::open(tidepool::Options options)");
  out.line("auto program = tidepool::detail::", inner_, "::make_program(options);");
  out.line("auto opened = tidepool::Database::open(std::move(program), std::move(options));");
  out.line("if (!opened) return std::move(opened).status();");
  out.line("return Database(std::move(*opened));");
  out.close();
  for (const loop::Program& function : unit_.functions) define_function(out, function);
}

void ApiWriter::define_methods(CodeWriter& out, const Selection& is_wanted) const {
  for (const loop::Routine& query : unit_.queries) {
    if (is_wanted(query)) define_query(out, query);
  }
  for (const loop::Routine& command : unit_.commands) {
    if (is_wanted(command)) define_command(out, command.program);
  }
  for (std::size_t i = 0; i < unit_.systems.size(); ++i) {
    if (!catalog_.systems[i].phase && is_wanted(unit_.systems[i])) define_call_of_system(out, i);
  }
}

void ApiWriter::define_call_of_system(CodeWriter& out, std::size_t position) const {
  const loop::Program& system = unit_.systems[position].program;
  const bool has_arguments = !system.arguments.columns.empty();
  const std::string call =
      concat("tidepool::Database::world().call(", position, has_arguments ? ", result.data()" : ", nullptr");
  out.blank();
  out.open(head(system, return_type(system), "Database::"));
  if (has_arguments) {
    out.line("const tidepool::detail::", inner_, "::", signature_of(system).arguments, " arguments",
             packed_arguments(system), ";");
    write_record(out, system.arguments);
  }
  if (system.outputs.columns.empty()) {
    out.line("return ", call, ");");
  } else {
    const Type& type = system.outputs.columns[0].type;
    out.line("tidepool::detail::Returned keep{.is_handle = ",
             type.kind == TypeKind::handle ? "true" : "false", "};");
    out.line("TIDEPOOL_TRY(", call, ", &keep));");
    out.line("return tidepool::detail::value_of<", owned_type(type), ">(keep);");
  }
  out.close();
}

std::string ApiWriter::traits_of_command(const loop::Program& command) const {
  return concat("CommandTraits<&", qualifier_, "Database::", method_name(command), ">");
}

void ApiWriter::declare_command_traits(CodeWriter& out) const {
  for (const loop::Routine& routine : unit_.commands) {
    const loop::Program& command = routine.program;
    const std::string list = concat("(World& world", command.arguments.columns.empty() ? "" : ", ",
                                    parameters(command, true), ")");
    out.blank();
    out.line("template <>");
    out.open("struct ", traits_of_command(command));
    out.line("static auto run", list, " -> ", return_type(command), ";");
    out.line("static tidepool::Status queue", list, ";");
    out.close(";");
  }
}

void ApiWriter::define_command_traits(CodeWriter& out, const Selection& is_wanted) const {
  for (std::size_t position = 0; position < unit_.commands.size(); ++position) {
    if (!is_wanted(unit_.commands[position])) continue;
    const loop::Program& command = unit_.commands[position].program;
    const loop::Record& record = command.arguments;
    const std::string list =
        concat("(World& world", record.columns.empty() ? "" : ", ", parameters(command, true), ")");
    out.blank();
    out.open("auto ", traits_of_command(command), "::run", list, " -> ", return_type(command));
    const std::string sink = keep_result(out, command);
    out.open("if (world.is_reloaded(", number_of(command), ")) [[unlikely]]");
    out.line("TIDEPOOL_TRY(", reloaded_call(command, sink), ");");
    out.line(sink.empty() ? "return {};" : "return result;");
    out.close();
    out.line("tidepool::detail::Transaction transaction(world);");
    out.line("TIDEPOOL_TRY(transaction.status());");
    out.line("TIDEPOOL_TRY(", entry(command), "(world, transaction, ", packed_arguments(command), sink,
             "));");
    out.line(sink.empty() ? "return transaction.commit();" : "TIDEPOOL_TRY(transaction.commit());");
    if (!sink.empty()) out.line("return result;");
    out.close();

    out.blank();
    out.open("tidepool::Status ", traits_of_command(command), "::queue", list);
    out.line("[[maybe_unused]] const tidepool::detail::", inner_, "::", signature_of(command).arguments,
             " arguments", packed_arguments(command), ";");
    write_record(out, record);
    out.line("return world.calls().push(", position, ", result.data());");
    out.close();
  }
}

void ApiWriter::declare_query_traits(CodeWriter& out) const {
  for (const loop::Routine& query : unit_.queries) {
    const loop::Program& program = query.program;
    const std::vector<Access>& access = query.access;
    const std::string leading =
        concat("(World& world", program.arguments.columns.empty() ? "" : ", ", parameters(program, true));
    const std::string sink = concat("RowSink<", signature_of(program).row, ">");
    std::string lines;
    bool reads_disk = false;
    for (const Access& line : access) {
      lines += concat(lines.empty() ? "{" : ", {", line.table, ", ",
                      line.column ? concat(*line.column) : "{}", "}");
      reads_disk |= catalog_.tables[line.table].residency == Residency::disk;
    }
    out.blank();
    out.line("template <>");
    out.open("struct QueryTraits<", qualifier_, tag_of(program), ">");
    out.line("static constexpr std::array<Access, ", access.size(), "> kReads = {",
             access.empty() ? "" : concat("{", lines, "}"), "};");
    out.line("static constexpr bool kReadsDisk = ", reads_disk ? "true" : "false", ";");
    out.line("static auto run", leading, ") -> ", return_type(query), ";");
    out.line("static tidepool::Status run", leading, ", tidepool::detail::", sink, " sink);");
    out.line("template <class Visit>");
    out.open("static tidepool::Status run", leading, ", Visit&& visit)");
    out.line("tidepool::detail::CatchingSink<", signature_of(program).row, ", Visit> sink(visit);");
    out.line("return sink.finish(QueryTraits::run(world, ", then_comma(parameters(program, false)),
             "sink.get()));");
    out.close();
    out.close(";");
  }
}

void ApiWriter::define_query_traits(CodeWriter& out, const Selection& is_wanted) const {
  for (const loop::Routine& query : unit_.queries) {
    if (!is_wanted(query)) continue;
    const loop::Program& program = query.program;
    const std::string view = signature_of(program).row;
    const std::string row = concat(qualifier_, tag_of(program), "::Row");
    const std::string leading =
        concat("QueryTraits<", qualifier_, tag_of(program), ">::run(World& world",
               program.arguments.columns.empty() ? "" : ", ", parameters(program, true));
    out.blank();
    out.open("tidepool::Status ", leading, ", tidepool::detail::RowSink<", view, "> sink)");
    out.line("if (world.is_reloaded(", number_of(program), ")) [[unlikely]] return ",
             reloaded_call(program, ", sink"), ";");
    out.line("return ", entry(program), "(world, ", packed_arguments(program), ", sink);");
    out.close();

    std::string copy = "view";
    if (has_views(program.outputs)) {
      copy.clear();
      for (const std::string& name : member_names(program.outputs)) {
        copy += concat(copy.empty() ? "{" : ", ", "tidepool::detail::owned(view.", name, ")");
      }
      copy += "}";
    }
    const bool many = query.shape == loop::ResultShape::many;
    out.blank();
    out.open("auto ", leading, ") -> ", return_type(query));
    out.line("std::", many ? "vector<" : "optional<", row, "> result;");
    out.line("const auto keep = [&result](const ", view, "& view) { result",
             many ? ".push_back(" : ".emplace(", many || copy == "view" ? "" : row, copy, "); };");
    out.line("TIDEPOOL_TRY(QueryTraits::run(world, ", then_comma(parameters(program, false)),
             "tidepool::detail::RowSink<", view, ">(&keep)));");
    out.line(query.shape == loop::ResultShape::one ? "return std::move(*result);" : "return result;");
    out.close();
  }
}

void ApiWriter::define_query(CodeWriter& out, const loop::Routine& query) const {
  const loop::Program& program = query.program;
  const std::string run = concat("return tidepool::detail::QueryTraits<", qualifier_, tag_of(program),
                                 ">::run(tidepool::Database::world()",
                                 program.arguments.columns.empty() ? "" : ", ", parameters(program, false));
  const auto define = [&](const std::string& declaration, std::string_view last_argument) {
    out.blank();
    out.open(declaration);
    out.line("const tidepool::detail::", is_plain(catalog_, program) ? "Plain" : "",
             "QueryScope scope(tidepool::Database::world());");
    out.line("TIDEPOOL_TRY(scope.status());");
    out.line(run, last_argument, ");");
    out.close();
  };
  define(
      concat("tidepool::Status Database::", method_name(program), "(", then_comma(parameters(program, true)),
             "tidepool::detail::RowSink<", signature_of(program).row, "> sink) const"),
      ", sink");
  define(head(program, return_type(query), "Database::"), "");
}

// Declares `result`, and returns the argument that fills it.
std::string ApiWriter::keep_result(CodeWriter& out, const loop::Program& program) const {
  if (program.outputs.columns.empty()) return "";
  const std::string row = concat("tidepool::detail::", inner_, "::", signature_of(program).row);
  out.line(owned_type(program.outputs.columns[0].type), " result{};");
  out.line("const auto keep = [&result](const auto& view) { result = tidepool::detail::owned(view.",
           member_names(program.outputs)[0], "); };");
  return concat(", tidepool::detail::RowSink<", row, ">(&keep)");
}

void ApiWriter::define_command(CodeWriter& out, const loop::Program& command) const {
  out.blank();
  out.open(head(command, return_type(command), "Database::"));
  out.line("return tidepool::detail::", traits_of_command(command), "::run(tidepool::Database::world()",
           command.arguments.columns.empty() ? "" : ", ", parameters(command, false), ");");
  out.close();
}

std::string ApiWriter::unpacked(const loop::Record& record, std::string_view bytes) const {
  return join_first(record.columns.size(), ", ", [&](std::size_t i) {
    return concat("CellOfMember<", owned_type(record.columns[i].type), ">::read(", bytes, " + ",
                  record.offsets[i], ")");
  });
}

void ApiWriter::write_extern_calls(CodeWriter& out) const {
  for (std::size_t i = 0; i < unit_.externs.size(); ++i) {
    const loop::Extern& host = unit_.externs[i];
    out.blank();
    // If the game does not define it, the linker names this function.
    std::string place = detail::text_of(detail::path_of(host.location).filename());
    std::erase_if(place, [](char letter) {
      return std::isalnum(static_cast<unsigned char>(letter)) == 0 && letter != ':';
    });
    std::ranges::replace(place, ':', '_');
    const std::string name = concat("extern_", i, "_declared_at_", place);
    out.open("Status ", name,
             "(Workspace& workspace, std::string_view& result, [[maybe_unused]] const std::byte* arguments)");
    out.line("return run_extern(workspace, result, ", string_literal(host.name), ", [&] { return ",
             qualifier_, cpp_name(host.name, NameScope::global), "(", unpacked(host.arguments, "arguments"),
             "); });");
    out.close();
    out.line("[[maybe_unused]] constexpr auto* extern_", i, " = ", name, ";");
  }
}

void ApiWriter::write_queued_call(CodeWriter& out, const loop::Program& command) const {
  const Signature signature = signature_of(command);
  const std::string arguments = unpacked(command.arguments, "arguments");
  out.blank();
  out.open("Status call_", command.name, "(void*, World& world, const std::byte* arguments)");
  if (!signature.row.empty()) out.line("const auto ignore = [](const ", signature.row, "&) {};");
  out.line("Transaction transaction(world);");
  out.line("TIDEPOOL_TRY(transaction.status());");
  out.line("const ", signature.arguments, " unpacked{", arguments, "};");
  out.line("TIDEPOOL_TRY(", signature.name, "(world, transaction, unpacked",
           signature.row.empty() ? "" : concat(", RowSink<", signature.row, ">(&ignore)"), "));");
  out.line("return transaction.commit();");
  out.close();
}

void ApiWriter::define_function(CodeWriter& out, const loop::Program& function) const {
  out.blank();
  out.open(head(function, return_type(function), ""));
  const std::string sink = keep_result(out, function);
  out.line("const tidepool::detail::DefaultFloatMode scope;");
  out.line("tidepool::detail::", inner_, "::", signature_of(function).arguments, " arguments",
           packed_arguments(function), ";");
  out.line("tidepool::detail::DefaultFloatMode::pin(&arguments);");
  out.line(can_fail(function) ? "TIDEPOOL_TRY(" : "static_cast<void>(", entry(function), "(arguments", sink,
           "));");
  out.line("tidepool::detail::DefaultFloatMode::pin(&result);");
  out.line("return result;");
  out.close();
}

}  // namespace tidepool::emit
