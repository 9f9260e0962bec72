// `tidepool inspect`, in a build that has no inspector.
#include "tools/cli/commands.h"

namespace tidepool::cli {

int inspect(const Request& request) {
  return report(
      {Code::refused,
       "this build has no inspector; install cpp-httplib, and build again with -Dinspector=enabled"},
      request);
}

}  // namespace tidepool::cli
