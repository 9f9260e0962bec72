// A folder of the test's own.
#pragma once

#include <filesystem>
#include <random>
#include <set>
#include <string>

#include "src/base/platform/system.h"

namespace tidepool::testing {

class Folder {
 public:
  /// Its name has letters that no one code page of Windows has.
  Folder() {
    const std::string stem =
        detail::text_of(std::filesystem::temp_directory_path() / "tidepool-") + "\xD0\xB6\xE6\xB0\xB4-";
    do {
      path_ = stem + std::to_string(std::random_device()());
    } while (!std::filesystem::create_directory(detail::path_of(path_)));
  }
  /// One that another process made, and will remove.
  explicit Folder(std::string path) : path_(std::move(path)), is_own_(false) {}
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    if (std::error_code ignored; is_own_) std::filesystem::remove_all(detail::path_of(path_), ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  /// The names of its files, sorted and separated by spaces.
  std::string list() const {
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(detail::path_of(path_)))
      names.insert(detail::text_of(entry.path().filename()));
    std::string text;
    for (const std::string& name : names) text.append(text.empty() ? "" : " ") += name;
    return text;
  }

 private:
  std::string path_;
  bool is_own_ = true;
};

}  // namespace tidepool::testing
