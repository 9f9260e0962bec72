// Writes indented lines of C++.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "src/compiler/ir/loop.h"
#include "tidepool/detail/concat.h"

namespace tidepool::emit {

/// Each call takes pieces of text and integers, and joins them.
class CodeWriter {
 public:
  template <class... Pieces>
  void line(const Pieces&... pieces) {
    write_line(detail::concat(pieces...));
  }

  /// Writes the pieces and " {" (or a lone "{"), and indents what follows.
  template <class... Pieces>
  void open(const Pieces&... pieces) {
    line(pieces..., sizeof...(pieces) == 0 ? "{" : " {");
    indent();
  }

  /// Writes "}" and then `suffix`, such as ";".
  void close(std::string_view suffix = "");

  /// Closes one block and opens the next on the same line, as in "} else {".
  template <class... Pieces>
  void reopen(const Pieces&... pieces) {
    outdent();
    open("} ", pieces...);
  }

  /// Writes a label such as "public:", one space in from the enclosing block.
  void label(std::string_view text);
  /// Writes each line of `text` behind `marker`. Any bytes are safe.
  void comment(std::string_view text, std::string_view marker = "//");
  /// Asks for one empty line. None is written at the start or end of a block, or after another.
  void blank() { wants_blank_ = true; }

  /// Has a debugger take the lines that `body` writes for this one of the schema's.
  template <class Body>
  void from(const loop::SourceLocation& location, const Body& body) {
    const loop::SourceLocation outer = location_;
    if (location.line != 0) location_ = location;
    body();
    location_ = outer;
    if (outer.line == 0) return_to_own_lines();
  }

  void indent();
  void outdent();

  const std::string& text() const& { return text_; }
  std::string text() && { return std::move(text_); }

 private:
  void write_line(std::string_view content);
  void return_to_own_lines();

  std::string text_;
  std::size_t columns_ = 0;
  bool at_block_start_ = true;
  bool wants_blank_ = false;
  loop::SourceLocation location_;
  /// The file of the last `#line`, or empty for the generated one.
  std::string_view named_file_;
};

/// Completes the `#line`s that lead back to the generated file, once that is whole and is to be at `path`.
std::string with_own_lines(std::string_view code, std::string_view path);

}  // namespace tidepool::emit
