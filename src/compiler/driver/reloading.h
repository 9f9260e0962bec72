// The steps of reload() that other tools take by themselves.
#pragma once

#include "src/compiler/driver/compilation.h"
#include "tidepool/reload.h"

namespace tidepool::compiler {

/// As reload(), with its files from `read`.
Result<ReloadReport> reload_with(Database& database, const std::string& path, const sql::FileReader& read);

/// `wanted` is the LiveCode::reloaded of another database of the same program.
Status take_routines(Database& database, const std::shared_ptr<const Compilation>& wanted);

}  // namespace tidepool::compiler
