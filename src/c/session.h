// What a database's handle holds. A host with a garbage collector may free handles in any order.
#pragma once

#include <cstring>
#include <map>
#include <memory>
#include <string>

#include "src/c/shape.h"
#include "src/compiler/driver/console.h"
#include "tidepool/c.h"

namespace tidepool::c {

class LastFailure {
 public:
  /// Keeps a failure, and gives its code.
  TidepoolCode note(Status status);
  const char* message() const { return status_.message().c_str(); }
  const char* name() const { return name_.c_str(); }

  /// The failures so far.
  std::uint64_t count() const { return count_; }
  /// What a callback meant by `code`: the last failure, if that came during the callback and has the code.
  Status returned(TidepoolCode code, std::uint64_t count_before, std::string_view who) const;

 private:
  Status status_;
  std::string name_;
  std::uint64_t count_ = 0;
};

/// `invalid_argument` for a number that is no failure's.
Code failure_code(TidepoolCode code);

/// The members that are references are good only while check_open() succeeds.
class Session {
  // These come first, so that the database is opened before the other members and closed after them.
  std::shared_ptr<const compiler::Compilation> compilation_;
  std::optional<Database> owned_;

 public:
  Session(const std::shared_ptr<const compiler::Compilation>& compilation, Database opened);
  Session(std::shared_ptr<const sql::Schema> bound, Database& wrapped);

  /// Fails once a wrapped database has closed or moved.
  Status check_open() const;
  /// For a wrapped database, the first call compiles the schema.
  Result<compiler::Console*> console();

  /// Fails unless it is a table of one of these kinds. `use` completes "cannot ...".
  Result<TableShape*> shape(const char* table, std::string_view use, std::initializer_list<TableKind> kinds);
  /// By its own name or that of one of its tables.
  Result<DomainIndex> domain(const char* name) const;
  /// Fails on another thread. Inside a system that did not declare `access`, it also faults the system.
  Status check_access(const Access& access) const;

  /// After this, the host's systems, observers and subscribers are not called.
  void end_callbacks();

  const std::shared_ptr<const sql::Schema> schema;
  Database& database;
  detail::World& world;
  /// Shared with the systems, which a wrapped database keeps for longer than this.
  const std::shared_ptr<bool> has_ended = std::make_shared<bool>(false);
  std::map<std::uint32_t, Subscription> subscriptions;
  std::uint32_t last_subscription = 0;

 private:
  std::weak_ptr<void> lifetime_;
  std::optional<compiler::Console> console_;
  /// Each is made when its table is first named.
  std::map<std::string, TableShape, std::less<>> shapes_;
};

Status null_argument(std::string_view name);

/// Options with a `size`, or all zero for null. `first_size` is that of the oldest version, whose later
/// members are then zero.
template <class Options>
Result<Options> read_options(const Options* given, std::size_t first_size = sizeof(Options)) {
  Options options{};
  if (given == nullptr) return options;
  if (given->size != sizeof(Options) && given->size != first_size) {
    return Status(Code::invalid_argument,
                  "the options' `size` is not one that this library knows; set it to their sizeof");
  }
  std::memcpy(&options, given, given->size);
  return options;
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
  Status open = held.session->check_open();
  return held.failure->note(open.ok() ? action(*held.session) : std::move(open));
}

}  // namespace tidepool::c
