// The schema of this folder, compiled with the verifiers on.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <string>

#include "src/compiler/driver/compilation.h"

namespace tidepool::testing {

/// `disabled` names a pass, or is empty.
inline std::shared_ptr<compiler::Compilation> compile_passes(std::string_view disabled = {}) {
  const std::string file = TIDEPOOL_SOURCE_DIR "/tests/passes/passes.tide";
  compiler::Settings settings;
  settings.rules.verify();
  if (!disabled.empty()) REQUIRE(settings.disable(disabled));
  sql::Diagnostics diagnostics;
  auto compilation = compiler::compile(file, *compiler::read_source(file), settings, diagnostics);
  REQUIRE_MESSAGE(compilation, diagnostics.render());
  return compilation;
}

inline loop::Program program_named(const compiler::Compilation& compilation, std::string_view name) {
  for (const auto* routines : {&compilation.systems, &compilation.queries}) {
    for (const compiler::Routine& routine : *routines) {
      if (routine.program.name == name) return routine.program;
    }
  }
  FAIL("there is no routine ", std::string(name));
  return {};
}

}  // namespace tidepool::testing
