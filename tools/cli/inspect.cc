// `tidepool inspect`: a host that plays a copy of the data for the inspector, and reloads its schema.
#include <chrono>
#include <thread>

#include "tidepool/inspector.h"
#include "tidepool/reload.h"
#include "tools/cli/session.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

// It goes on until the program is ended, since the copy has nothing to lose.
Status host_inspector(Database& database, const Request& request, bool has_schema_file) {
  database.frame().pause();
  TIDEPOOL_TRY_VALUE(inspector, Inspector::start(database, {.port = request.port, .allow_writes = true}));
  std::optional<Reloader> reloader;
  if (has_schema_file) {
    TIDEPOOL_TRY_VALUE(started, Reloader::start(database, request.schema));
    reloader = started;
  }
  print(inspector.address() + "\n");
  if (!finish_output()) return {Code::io, "cannot write the address to stdout"};
  print_message("The game is paused, on a copy: no change is saved. Ctrl-C ends it.\n");
  constexpr std::chrono::milliseconds kRest{4};
  for (auto last = std::chrono::steady_clock::now();; std::this_thread::sleep_for(kRest)) {
    const auto now = std::chrono::steady_clock::now();
    const double seconds = std::chrono::duration<double>(now - last).count();
    if (!database.frame().is_paused() && seconds < database.world().options().fixed_step) continue;
    last = now;
    if (report(database.frame().pump(seconds), request) != kSucceeded) database.frame().pause();
  }
}

}  // namespace

int inspect(const Request& request) {
  Request opened = request;
  const std::shared_ptr<const compiler::Compilation> compilation = compile_schema_or_save(opened);
  if (!compilation) return kFailed;
  const Result<std::unique_ptr<Session>> session =
      Session::open(compilation, opened, Session::Purpose::trial);
  return report(
      session ? host_inspector((*session)->database(), opened, !request.schema.empty()) : session.status(),
      request);
}

}  // namespace tidepool::cli
