// Parses `.tide` files and console statements.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sql/diagnostics.h"
#include "sql/parse/cursor.h"
#include "sql/syntax.h"

namespace tidepool::sql {

/// A declaration with a syntax error comes back as syntax::Broken, and parsing goes on with the next,
/// until there are more errors than can be shown.
std::vector<syntax::Declaration> parse_file(Diagnostics& diagnostics, std::uint32_t file,
                                            const Callables& callables);

/// Empty if it reported an error.
std::optional<syntax::Statement> parse_statement(Diagnostics& diagnostics, std::uint32_t file,
                                                 const Callables& callables);

/// Whether the word opens a step, so that no procedure can have it as its name.
bool is_step_name(std::string_view word);

/// A file that holds only a routine's parameters, in their parentheses.
std::vector<syntax::Field> parse_parameter_list(Diagnostics& diagnostics, std::uint32_t file);

}  // namespace tidepool::sql
