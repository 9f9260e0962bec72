// Takes one statement, given as text, to a routine.
#pragma once

#include <functional>
#include <string>

#include "src/compiler/driver/compilation.h"
#include "tidepool/detail/world.h"

namespace tidepool::compiler {

/// One statement, and where it came from, for messages.
struct StatementText {
  std::string text;
  std::string origin = "statement";
  std::uint32_t line = 1;
};

inline constexpr std::string_view kSpace = " \t\r\n";
std::string_view trimmed(std::string_view text);

/// The failure for diagnostics that hold an error. Its message is all of them, rendered.
Status compile_failure(const sql::Diagnostics& diagnostics);

/// The position among the schema's views of the one that the statement is the lone name of.
std::optional<std::size_t> find_view(const sql::Schema& schema, const StatementText& statement);

/// Binds a statement. The lone name of a query, command or system gives a call of it with no arguments.
Result<sql::Statement> bind_or_name(const sql::Schema& schema, const StatementText& statement,
                                    sql::Diagnostics& diagnostics, std::string_view parameters = {});

/// Plans a call's routine afresh. Empty if it reported an error.
std::optional<Routine> compile_statement(const Environment& environment, const sql::Statement& statement,
                                         sql::Diagnostics& diagnostics);

/// Fills `record`, in the layout of `parameters`, whose text then points into `values`. False if it reported
/// an error.
bool evaluate_arguments(const Catalog& catalog, const sql::Invocation& call, const loop::Record& parameters,
                        std::vector<Constant>& values, std::byte* record, sql::Diagnostics& diagnostics);

/// Runs the `on call` system at this position as a statement. `program` is its own, and `keep` gets its
/// result, if it has one, as a record of the program's outputs.
Status call_system(detail::World& world, std::uint32_t system, const loop::Program& program,
                   const std::byte* arguments, const std::function<void(const std::byte*)>& keep);

}  // namespace tidepool::compiler
