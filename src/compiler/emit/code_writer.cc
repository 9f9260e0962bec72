// Indentation, blank lines and comments for generated code.
#include "src/compiler/emit/code_writer.h"

#include <algorithm>
#include <cassert>

#include "src/compiler/emit/names.h"

namespace tidepool::emit {
namespace {

constexpr std::size_t kIndentColumns = 2;
constexpr std::string_view kOwnLine = "#line\n";

// Control characters could end a comment early, and a last backslash would swallow the next line.
std::string comment_line(std::string_view text) {
  std::string safe(text);
  std::replace_if(
      safe.begin(), safe.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  safe.erase(safe.find_last_not_of(' ') + 1);
  if (safe.ends_with('\\') || safe.ends_with("?\?/")) safe += " .";
  return safe;
}

}  // namespace

void CodeWriter::write_line(std::string_view content) {
  if (content.empty()) return blank();
  if (wants_blank_ && !at_block_start_) text_ += '\n';
  wants_blank_ = at_block_start_ = false;
  if (location_.line != 0) {
    const bool is_new_file = std::exchange(named_file_, location_.file) != location_.file;
    text_ += detail::concat("#line ", location_.line, is_new_file ? " " + string_literal(location_.file) : "",
                            '\n');
  }
  text_.append(content.starts_with('#') ? 0 : columns_, ' ').append(content) += '\n';
}

void CodeWriter::return_to_own_lines() {
  if (!std::exchange(named_file_, {}).empty()) text_ += kOwnLine;
}

std::string with_own_lines(std::string_view code, std::string_view path) {
  std::string whole;
  for (std::size_t number = 1; !code.empty(); ++number) {
    const std::string_view line = code.substr(0, std::min(code.find('\n'), code.size() - 1) + 1);
    whole += line == kOwnLine ? detail::concat("#line ", number + 1, ' ', string_literal(path), '\n')
                              : std::string(line);
    code.remove_prefix(line.size());
  }
  return whole;
}

void CodeWriter::indent() {
  columns_ += kIndentColumns;
  at_block_start_ = true;
}

void CodeWriter::outdent() {
  assert(columns_ >= kIndentColumns);
  columns_ -= kIndentColumns;
  wants_blank_ = false;
}

void CodeWriter::close(std::string_view suffix) {
  outdent();
  line("}", suffix);
}

void CodeWriter::label(std::string_view text) {
  columns_ -= kIndentColumns;
  blank();
  line(" ", text);
  indent();
}

void CodeWriter::comment(std::string_view text, std::string_view marker) {
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    const std::string content = comment_line(text.substr(0, end));
    line(marker, content.empty() ? "" : " ", content);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

}  // namespace tidepool::emit
