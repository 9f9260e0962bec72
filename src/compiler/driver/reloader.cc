// Watches a schema's files from the frame loop, by their times and sizes.
#include <chrono>
#include <filesystem>
#include <map>

#include "src/base/platform/system.h"
#include "src/compiler/driver/reloading.h"
#include "src/runtime/threads/attachment.h"

namespace tidepool {
namespace {

class FileWatch final : public detail::FrameHook {
 public:
  FileWatch(std::string path, Callback<void(const Result<ReloadReport>&)> listener)
      : path_(std::move(path)), listener_(std::move(listener)) {}

  // An editor may empty a file and then fill it, so a change counts once two looks agree, and never to
  // nothing.
  void between_frames(detail::World& world) override {
    constexpr std::chrono::milliseconds kPeriod{100};
    const auto now = std::chrono::steady_clock::now();
    if (now < next_look_) return;
    Stamps seen = read_;
    for (auto& [path, stamp] : seen) {
      if (const Stamp current = stamp_of(path); current.second != 0) stamp = current;
    }
    if (read_.empty() || (seen != read_ && seen == last_seen_)) reload(world);
    last_seen_ = std::move(seen);
    next_look_ = now + kPeriod;
  }

 private:
  using Stamp = std::pair<std::filesystem::file_time_type, std::uintmax_t>;
  using Stamps = std::map<std::string, Stamp>;

  // A file that is missing has a stamp too.
  static Stamp stamp_of(const std::string& path) {
    std::error_code missing;
    return {std::filesystem::last_write_time(detail::path_of(path), missing),
            std::filesystem::file_size(detail::path_of(path), missing)};
  }

  void reload(detail::World& world) {
    read_.clear();
    const Result<ReloadReport> outcome =
        compiler::reload_with(world.database(), path_, [this](const std::string& path) {
          read_[path] = stamp_of(path);
          return compiler::read_source(path);
        });
    read_.try_emplace(path_, stamp_of(path_));
    const detail::Hold hold(world);
    if (listener_) return world.log_thrown("a reloader's listener", listener_.call(outcome));
    if (!outcome) return world.log(LogLevel::error, outcome.status().message());
    if (!outcome->added.empty() || !outcome->changed.empty() || !outcome->removed.empty())
      world.log(LogLevel::print, detail::concat("reloaded `", path_, "`: ", outcome->summary()));
  }

  std::string path_;
  Callback<void(const Result<ReloadReport>&)> listener_;
  /// The files as the last reload read them, and as the last look found them.
  Stamps read_;
  Stamps last_seen_;
  std::chrono::steady_clock::time_point next_look_;
};

}  // namespace

Result<Reloader> Reloader::start(Database& database, std::string path,
                                 Callback<void(const Result<ReloadReport>&)> listener) {
  TIDEPOOL_TRY(detail::check_may_attach(database.world(), "watch a schema"));
  TIDEPOOL_TRY(compiler::read_source(path).status());
  return Reloader(detail::attach_hook(database.world(),
                                      std::make_shared<FileWatch>(std::move(path), std::move(listener))));
}

}  // namespace tidepool
