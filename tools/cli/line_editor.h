// Reads lines from a terminal, with editing, history and completion.
#pragma once

#include <histedit.h>

#include <cstdint>
#include <set>
#include <string>

namespace tidepool::cli {

class LineEditor {
 public:
  enum class Outcome : std::uint8_t { line, cancelled, ended };

  /// Tab completes `words`. The history is kept in the file `history_path`, unless that is empty.
  LineEditor(std::set<std::string> words, std::string history_path);
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  /// The line keeps its line break.
  Outcome read(std::string prompt, std::string& line);
  void remember(const std::string& entry);

 private:
  static LineEditor& owner_of(EditLine* editor);
  static char* current_prompt(EditLine* editor);
  static unsigned char cancel(EditLine* editor, int key);
  static unsigned char complete(EditLine* editor, int key);

  std::set<std::string> words_;
  std::string history_path_;
  std::string prompt_;
  History* history_;
  EditLine* editor_ = nullptr;
  bool is_cancelled_ = false;
};

}  // namespace tidepool::cli
