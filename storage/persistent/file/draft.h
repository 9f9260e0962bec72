// Makes a whole database file or none: a new save, a backup or what was recovered.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "storage/persistent/file/sqlite.h"

namespace tidepool::detail {

inline constexpr const char* kDraftSuffix = ".tidepool-draft";

struct DraftOptions {
  /// Whether it may take the place of a save, whole or damaged, that nobody has open. No other file is ever
  /// replaced.
  bool replaces = false;
  /// Those of the file that the data comes from. Nobody may read the new one who could not read that.
  std::optional<Permissions> source;
};

/// Has `fill` write a draft beside `path`, syncs it and renames it into place. A file that it may not replace
/// fails it as `already_exists`. `loss` says if a log with no file was found there, and set aside.
Status publish_draft(const std::string& path, const DraftOptions& options,
                     const std::function<Status(const Connection& draft)>& fill, Status& loss);

}  // namespace tidepool::detail
