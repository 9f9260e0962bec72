// Prints one statement at each stage of its way from text to loops.
#pragma once

#include <array>
#include <utility>

#include "src/compiler/driver/statements.h"

namespace tidepool::compiler {

enum class Stage : std::uint8_t { bound, logical, physical, loops };

inline constexpr auto kStageNames =
    std::to_array<std::pair<std::string_view, Stage>>({{"bound", Stage::bound},
                                                       {"logical", Stage::logical},
                                                       {"physical", Stage::physical},
                                                       {"loops", Stage::loops}});

/// The statement may also name or call a query, command or system, or name a view. The physical stage is the
/// plan that explain() gives.
Result<std::string> print_stage(const Compilation& compilation, const planner::Statistics& statistics,
                                const StatementText& statement, Stage stage);

}  // namespace tidepool::compiler
