// Reads lines from a terminal. With libedit there is editing, history and completion. Without it there is
// what the terminal itself has.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>

namespace tidepool::cli {

class LineEditor {
 public:
  enum class Outcome : std::uint8_t { line, cancelled, ended };

  /// Tab completes `words`. The history is kept in the file `history_path`, unless that is empty.
  static std::unique_ptr<LineEditor> make(const std::set<std::string>& words,
                                          const std::string& history_path);
  virtual ~LineEditor() = default;

  /// The line keeps its line break.
  virtual Outcome read(std::string prompt, std::string& line) = 0;
  virtual void remember(const std::string& /*entry*/) {}
};

}  // namespace tidepool::cli
