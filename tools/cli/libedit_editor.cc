// Sets libedit up, and completes the word before the cursor.
#include "tools/cli/line_editor.h"

#include <histedit.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cstdio>
#include <string_view>
#include <utility>
#include <vector>

#include "src/base/platform/console.h"
#include "src/base/strings.h"
#include "tidepool/detail/value_text.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {

namespace {

unsigned char suspend(EditLine* /*editor*/, int /*key*/) {
  detail::suspend_job();
  return CC_REDISPLAY;
}

class LibeditEditor final : public LineEditor {
 public:
  LibeditEditor(std::set<std::string> words, std::string history_path);
  LibeditEditor(const LibeditEditor&) = delete;
  LibeditEditor& operator=(const LibeditEditor&) = delete;
  ~LibeditEditor() override;

  Outcome read(std::string prompt, std::string& line) override;
  void remember(const std::string& entry) override;

 private:
  static LibeditEditor& owner_of(EditLine* editor);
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

LibeditEditor::LibeditEditor(std::set<std::string> words, std::string history_path)
    : words_(std::move(words)), history_path_(std::move(history_path)), history_(history_init()) {
  constexpr int kHistoryEntries = 1000;
  // Without this, it takes only ASCII.
  std::setlocale(LC_CTYPE, "");
  HistEvent event;
  history(history_, &event, H_SETSIZE, kHistoryEntries);
  history(history_, &event, H_SETUNIQUE, 1);
  if (!history_path_.empty()) history(history_, &event, H_LOAD, history_path_.c_str());
  editor_ = el_init("tidepool", stdin, stderr, stderr);
  el_set(editor_, EL_CLIENTDATA, this);
  el_set(editor_, EL_EDITOR, "emacs");
  el_set(editor_, EL_SIGNAL, 1);
  el_set(editor_, EL_PROMPT, current_prompt);
  el_set(editor_, EL_HIST, history, history_);
  el_set(editor_, EL_ADDFN, "complete", "Complete a name", complete);
  el_set(editor_, EL_BIND, "^I", "complete", nullptr);
  // While a line is edited Ctrl-C and Ctrl-Z are keys, since a signal that came between two reads would be
  // missed.
  el_set(editor_, EL_SETTY, "-d", "-isig", nullptr);
  el_set(editor_, EL_ADDFN, "cancel", "Drop what was typed", cancel);
  el_set(editor_, EL_BIND, "^C", "cancel", nullptr);
  el_set(editor_, EL_ADDFN, "suspend", "Stop the program", suspend);
  el_set(editor_, EL_BIND, "^Z", "suspend", nullptr);
  el_set(editor_, EL_BIND, "^R", "em-inc-search-prev", nullptr);
  el_set(editor_, EL_BIND, "^W", "ed-delete-prev-word", nullptr);
  el_source(editor_, nullptr);
}

LibeditEditor::~LibeditEditor() {
  el_end(editor_);
  history_end(history_);
}

LineEditor::Outcome LibeditEditor::read(std::string prompt, std::string& line) {
  prompt_ = std::move(prompt);
  int count = 0;
  const char* typed = el_gets(editor_, &count);
  if (std::exchange(is_cancelled_, false)) return Outcome::cancelled;
  if (typed == nullptr) return count < 0 && errno == EINTR ? Outcome::cancelled : Outcome::ended;
  line = typed;
  return Outcome::line;
}

void LibeditEditor::remember(const std::string& entry) {
  HistEvent event;
  history(history_, &event, H_ENTER, entry.c_str());
  if (!history_path_.empty()) history(history_, &event, H_SAVE, history_path_.c_str());
}

LibeditEditor& LibeditEditor::owner_of(EditLine* editor) {
  void* owner = nullptr;
  el_get(editor, EL_CLIENTDATA, &owner);
  return *static_cast<LibeditEditor*>(owner);
}

char* LibeditEditor::current_prompt(EditLine* editor) { return owner_of(editor).prompt_.data(); }

unsigned char LibeditEditor::cancel(EditLine* editor, int /*key*/) {
  owner_of(editor).is_cancelled_ = true;
  return CC_NEWLINE;
}

unsigned char LibeditEditor::complete(EditLine* editor, int /*key*/) {
  const LineInfo& line = *el_line(editor);
  const std::string_view before(line.buffer, line.cursor);
  const std::size_t start =
      before.find_last_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") + 1;
  const std::string stem(before.substr(start == 1 && before[0] == '.' ? 0 : start));
  // Pasted text may be indented with tabs.
  if (stem.empty() && !before.ends_with('.')) return el_insertstr(editor, "  ") == 0 ? CC_REFRESH : CC_ERROR;

  std::vector<std::string_view> matches;
  for (const bool is_exact : {true, false}) {
    for (const std::string_view word : owner_of(editor).words_) {
      if (word.starts_with('.') != stem.starts_with('.')) continue;
      if (is_exact ? word.starts_with(stem) : equal_ignoring_case(word.substr(0, stem.size()), stem))
        matches.push_back(word);
    }
    if (!matches.empty()) break;
  }
  if (matches.empty()) return CC_ERROR;
  const std::string_view first = matches.front();
  const std::string common(
      first.begin(),
      std::mismatch(first.begin(), first.end(), matches.back().begin(), matches.back().end()).first);
  if (common.size() > stem.size() || matches.size() == 1) {
    el_deletestr(editor, static_cast<int>(stem.size()));
    return el_insertstr(editor, common.c_str()) == 0 ? CC_REFRESH : CC_ERROR;
  }
  std::string list = "\n";
  for (const std::string_view match : matches) list.append(match).append("  ");
  print_message(list + "\n");
  return CC_REDISPLAY;
}

}  // namespace

std::unique_ptr<LineEditor> LineEditor::make(const std::set<std::string>& words,
                                             const std::string& history_path) {
  return std::make_unique<LibeditEditor>(words, history_path);
}

}  // namespace tidepool::cli
