// A live view of a running game, in a browser. Link `tidepool-inspector` to use it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tidepool/database.h"
#include "tidepool/run_limits.h"

namespace tidepool {

namespace inspector {
class Server;
}  // namespace inspector

struct InspectorOptions {
  /// 0 is any that is free.
  std::uint16_t port = 0;
  /// Lets the page edit rows, run statements that write, pause, step and switch systems.
  bool allow_writes = false;
  /// For each statement of the console, which holds up the frame for as long as it runs.
  RunLimits limits = {.work = 20'000'000};
};

/// Serves its page to this machine alone, on threads of its own, until its last copy ends. Requests reach the
/// database at the start of pump(), step() and frame_start(), paused or not. Any thread may copy or destroy
/// it, before or after the database closes.
class Inspector {
 public:
  /// On the database's thread, outside a system. It fails with Code::io if the port is taken.
  static Result<Inspector> start(Database& database, const InspectorOptions& options = {});

  /// To open in a browser. It has the token that every request needs, so treat it as a password.
  const std::string& address() const;

 private:
  explicit Inspector(std::shared_ptr<inspector::Server> server) : server_(std::move(server)) {}

  std::shared_ptr<inspector::Server> server_;
};

}  // namespace tidepool
