// The switches of a compilation. None changes a result.
#pragma once

#include <string_view>
#include <vector>

#include "planner/rules.h"
#include "src/compiler/passes/passes.h"

namespace tidepool::compiler {

struct Settings {
  planner::Rules rules;
  loop::PassSwitches passes;

  /// Switches off the planner's rule or the pass of this name. False if there is none.
  bool disable(std::string_view name) {
    const std::optional<planner::Rule> rule = planner::find_rule(name);
    if (rule) rules.disable(*rule);
    return rule || passes.disable(name);
  }
};

/// Each name that Settings::disable() takes.
inline std::vector<std::string_view> switch_names() {
  std::vector<std::string_view> names(planner::kRuleNames.begin(), planner::kRuleNames.end());
  for (const loop::Pass& pass : loop::all_passes()) {
    if (!pass.is_required) names.push_back(pass.name);
  }
  return names;
}

}  // namespace tidepool::compiler
