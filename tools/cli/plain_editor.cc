// The LineEditor of a build without libedit.
#include "src/base/platform/console.h"
#include "tools/cli/line_editor.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

class PlainEditor final : public LineEditor {
 public:
  Outcome read(std::string prompt, std::string& line) override {
    print_message(prompt);
    std::optional<std::string> typed = detail::read_typed_line();
    if (!typed) return Outcome::ended;
    line = *std::move(typed);
    return line.empty() ? Outcome::cancelled : Outcome::line;
  }
};

}  // namespace

std::unique_ptr<LineEditor> LineEditor::make(const std::set<std::string>& /*words*/,
                                             const std::string& /*history_path*/) {
  return std::make_unique<PlainEditor>();
}

}  // namespace tidepool::cli
