// Runs the built programs as a user would, in a folder of the test's own.
#pragma once

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

namespace tidepool::testing {

struct Ran {
  int status = 0;
  std::string out;
  std::string err;
};

class Shell {
 public:
  Shell() {
    std::string pattern = (std::filesystem::temp_directory_path() / "tidepool-XXXXXX").string();
    REQUIRE(mkdtemp(pattern.data()) != nullptr);
    folder_ = pattern;
  }
  Shell(const Shell&) = delete;
  Shell& operator=(const Shell&) = delete;
  ~Shell() { std::filesystem::remove_all(folder_); }

  /// `$SOURCE` and `$BUILD` are the project's folders, and `tidepool` is on the path.
  Ran run(const std::string& commands) const {
    write(".commands", "SOURCE='" TIDEPOOL_SOURCE_DIR "'\nBUILD='" TIDEPOOL_BUILD_DIR
                       "'\nPATH=\"$BUILD:$PATH\"\n" +
                           commands + "\n");
    const int status = std::system(("cd '" + folder_.string() + "' && sh .commands >.out 2>.err").c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, read(".out"), read(".err")};
  }

  void write(const std::string& name, const std::string& contents) const {
    std::ofstream(folder_ / name, std::ios::binary) << contents;
  }
  std::string read(const std::string& name) const {
    return (std::ostringstream() << std::ifstream(folder_ / name, std::ios::binary).rdbuf()).str();
  }
  std::string folder() const { return folder_.string(); }
  bool has(const std::string& name) const { return std::filesystem::exists(folder_ / name); }

 private:
  std::filesystem::path folder_;
};

inline bool contains(const std::string& text, const std::string& piece) {
  return text.find(piece) != std::string::npos;
}

/// Checks that the commands end with this status and a message that has this piece.
inline void check_refusal(const Shell& shell, const std::string& commands, int status,
                          const std::string& piece) {
  const Ran ran = shell.run(commands);
  CAPTURE(commands);
  CAPTURE(ran.err);
  CHECK(ran.status == status);
  CHECK(contains(ran.err, piece));
}

}  // namespace tidepool::testing
