// Lists all that is wrong with a file.
#include <algorithm>

#include "storage/persistent/file/connecting.h"
#include "storage/persistent/integrity/checking.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/float_mode.h"
#include "tidepool/recovery.h"

namespace tidepool {

Status verify(const std::string& path) {
  using namespace detail;
  const DefaultFloatMode float_mode;
  TIDEPOOL_TRY(check_exists(path));
  TIDEPOOL_TRY(check_not_empty(path));
  Status loss;
  TIDEPOOL_TRY_VALUE(connection, connect_for_reading(path, loss));
  TIDEPOOL_TRY(connection.execute("BEGIN"));
  TIDEPOOL_TRY_VALUE(stored, read_stored_schema(connection));
  if (!stored)
    return {Code::incompatible, concat("`", path, "` is a SQLite database, but no save; check the path")};

  std::string problems = loss ? "" : loss.message() + "\n";
  const auto add_problem = [&](const Status& damage) {
    // The advice is the same for all.
    const std::string& message = damage.message();
    problems += message.substr(0, message.rfind(';', message.rfind(kRestoreAdvice))) + "\n";
    return Status();
  };
  const Status checked = check_database(connection, add_problem).status();
  TIDEPOOL_TRY(checked.code() == Code::corrupt ? add_problem(checked) : checked);
  return problems.empty() ? Status() : Status(Code::corrupt, concat(problems, "To go on, ", kRestoreAdvice));
}

}  // namespace tidepool
