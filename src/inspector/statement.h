// A statement that is planned on a server's thread, so that the database's only has to run it.
#pragma once

#include "src/compiler/driver/compilation.h"
#include "src/compiler/driver/result_set.h"
#include "src/compiler/interpret/executable.h"
#include "tidepool/database.h"

namespace tidepool::inspector {

class Statement {
 public:
  /// It is planned as if every table were huge, and so goes by ids and indexes wherever it can.
  /// `parameters` is as in PrepareOptions.
  static Result<std::unique_ptr<Statement>> plan(std::shared_ptr<const compiler::Compilation> compilation,
                                                 const std::string& text, const std::string& parameters,
                                                 const RunLimits& limits);

  const loop::Program& program() const { return routine_.program; }
  /// Adds the rows of a query to `rows`. Anything else is refused.
  Status read(Database& database, const void* arguments, compiler::ResultSet& rows);
  Status write(Database& database, const std::byte* arguments);

 private:
  Statement(std::shared_ptr<const compiler::Compilation> compilation, compiler::Routine routine,
            const RunLimits& limits)
      : compilation_(std::move(compilation)),
        routine_(std::move(routine)),
        budget_(limits, {}),
        code_(compilation_->catalog(), routine_.program, &budget_, interpret::Undoable::yes) {}

  std::shared_ptr<const compiler::Compilation> compilation_;
  compiler::Routine routine_;
  std::optional<SystemInfo> system_;
  interpret::Budget budget_;
  interpret::Executable code_;
};

}  // namespace tidepool::inspector
