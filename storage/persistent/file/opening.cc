// A writer owns its file, and so may settle what a crash left. A reader changes nothing, and works on a copy
// where it would have to.
#include "storage/persistent/file/opening.h"

#include "storage/persistent/file/connecting.h"
#include "storage/persistent/file/draft.h"
#include "storage/persistent/file/leftovers.h"
#include "storage/persistent/file/locks.h"
#include "storage/persistent/migration/foreign_indexes.h"

namespace tidepool::detail {
namespace {

Status create_file(const std::string& path, const WantedSchema& wanted, Status& loss) {
  const auto fill = [&](const Connection& draft) -> Status {
    TIDEPOOL_TRY(draft.execute("BEGIN"));
    TIDEPOOL_TRY(migrate(draft, wanted).status());
    return draft.execute("COMMIT");
  };
  Status created = publish_draft(path, {}, fill, loss);
  // Another program was quicker.
  return created.code() == Code::already_exists ? Status() : created;
}

Result<OpenedFile> connect_as_owner(const std::string& path, const WantedSchema& wanted, Status& loss) {
  TIDEPOOL_TRY(check_path(path));
  if (!file_exists(path)) TIDEPOOL_TRY(create_file(path, wanted, loss));
  TIDEPOOL_TRY_VALUE(owned, claim(real_path(path), OsFile::Access::write));
  TIDEPOOL_TRY(check_not_empty(path));
  TIDEPOOL_TRY(settle_leftovers(owned, loss));
  TIDEPOOL_TRY_VALUE(connection, connect_for_writing(owned, path));
  const Permissions permissions = owned.permissions();
  return OpenedFile{std::move(owned), std::move(connection), false, permissions};
}

Result<OpenedFile> connect_as_guest(const FileSettings& settings, Status& loss) {
  const std::string& path = settings.path;
  if (!settings.bytes.empty()) {
    TIDEPOOL_TRY_VALUE(copy, connect_to_bytes(path, settings.bytes));
    return OpenedFile{{}, std::move(copy), true};
  }
  if (path.empty() || (!file_exists(path) && !settings.read_only)) {
    TIDEPOOL_TRY_VALUE(blank, connect_privately(path.empty() ? "the database in memory" : path, nullptr));
    return OpenedFile{{}, std::move(blank), true};
  }
  TIDEPOOL_TRY(check_exists(path));
  if (settings.is_save) TIDEPOOL_TRY(check_not_empty(path));
  TIDEPOOL_TRY_VALUE(file, OsFile::open(real_path(path), OsFile::Access::read));
  TIDEPOOL_TRY_VALUE(connection, connect_for_reading(path, loss));
  return OpenedFile{{}, std::move(connection), false, file.permissions()};
}

Status switch_to_copy(OpenedFile& file) {
  TIDEPOOL_TRY_VALUE(copy, connect_privately(file.connection.name(), &file.connection));
  file.connection = std::move(copy);
  file.is_private = true;
  return {};
}

Status bring_up_to_date(OpenedFile& file, const FileSettings& settings, const WantedSchema& wanted) {
  const Connection& connection = file.connection;
  if (settings.durability == Durability::none && !file.is_private) TIDEPOOL_TRY(switch_to_copy(file));
  TIDEPOOL_TRY(connection.execute("BEGIN"));
  TIDEPOOL_TRY_VALUE(fit, measure_fit(connection, wanted));
  if (fit == Fit::exact || (fit == Fit::same_tables && settings.read_only)) return {};
  TIDEPOOL_TRY(file.owned || file.is_private ? connection.execute("ROLLBACK") : switch_to_copy(file));
  TIDEPOOL_TRY(connection.execute("BEGIN IMMEDIATE"));
  TIDEPOOL_TRY_VALUE(report, migrate(connection, wanted));
  file.report = std::move(report);
  return {};
}

}  // namespace

Result<OpenedFile> open_file(const FileSettings& settings, const WantedSchema& wanted, Status& loss) {
  const bool writes =
      !settings.path.empty() && !settings.read_only && settings.durability != Durability::none;
  TIDEPOOL_TRY_VALUE(
      file, writes ? connect_as_owner(settings.path, wanted, loss) : connect_as_guest(settings, loss));
  TIDEPOOL_TRY(bring_up_to_date(file, settings, wanted));
  if (!settings.read_only) TIDEPOOL_TRY(check_no_stricter_index(file.connection, wanted.tables));
  return std::move(file);
}

}  // namespace tidepool::detail
