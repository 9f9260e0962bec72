// What the C API's handles hold. A host with a garbage collector may free them in any order.
#pragma once

#include <cstring>
#include <memory>
#include <string>

#include "src/compiler/driver/console.h"
#include "tidepool/c.h"

namespace tidepool::c {

class LastFailure {
 public:
  /// Keeps a failure, and gives its code.
  TidepoolCode note(Status status);
  const char* message() const { return status_.message().c_str(); }
  const char* name() const { return name_.c_str(); }

 private:
  Status status_;
  std::string name_;
};

struct Session {
  Session(std::shared_ptr<const compiler::Compilation> schema, Database opened)
      : compilation(std::move(schema)), database(std::move(opened)) {}

  std::shared_ptr<const compiler::Compilation> compilation;
  Database database;
  compiler::Console console{*compilation, database};
};

Status null_argument(std::string_view name);

/// Options with a `size`, or all zero for null.
template <class Options>
Result<Options> read_options(const Options* given) {
  if (given == nullptr) return Options{};
  if (given->size == sizeof(Options)) return *given;
  return Status(Code::invalid_argument,
                "the options' `size` is not one that this library knows; set it to their sizeof");
}

inline std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace tidepool::c

struct TidepoolDatabase {
  std::shared_ptr<tidepool::c::LastFailure> failure = std::make_shared<tidepool::c::LastFailure>();
  /// Null if it did not open.
  std::shared_ptr<tidepool::c::Session> session;
};

namespace tidepool::c {

/// Runs `action(session)`, which gives a Status. The copies outlive a close from inside a callback.
template <class Action>
TidepoolCode with_session(const TidepoolDatabase* database, Action action) {
  if (database == nullptr) return TIDEPOOL_INVALID_ARGUMENT;
  const TidepoolDatabase held = *database;
  if (held.session == nullptr)
    return held.failure->note({Code::refused, "the database did not open; close it"});
  return held.failure->note(action(*held.session));
}

}  // namespace tidepool::c
