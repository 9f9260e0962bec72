// Holds the source files of a compilation and collects what is wrong with them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "sql/compile_limits.h"
#include "sql/problems.h"
#include "sql/span.h"

namespace tidepool::sql {

struct Diagnostic {
  Problem problem = Problem::syntax_error;
  Span span;
  std::string message;
  /// The way out, or empty.
  std::string help;
  /// For an error that a use of a definition causes: where in that definition it arises. Or empty.
  std::string note = {};

  std::string_view code() const { return info_of(problem).code; }
  Severity severity() const { return info_of(problem).severity; }
};

/// Both count from 1, and the column counts characters.
struct Location {
  std::uint32_t line = 1;
  std::uint32_t column = 1;
};

class Diagnostics {
 public:
  /// The most errors, and the most warnings, that are kept. Later ones are only counted.
  static constexpr std::size_t kMaxKept = 100;

  /// Returns the file's position, for Span::file. `first_line` is the number of the text's first line.
  std::uint32_t add_file(std::string name, std::string text, std::uint32_t first_line = 1);
  /// The file's text, without a byte order mark. It stays valid for as long as this object.
  std::string_view file_name(std::uint32_t file) const { return files_[file].name; }
  std::string_view file_text(std::uint32_t file) const { return files_[file].text; }

  void report(Problem problem, Span span, std::string message, std::string help = {}, std::string note = {});
  /// Whether `count` is within `limit`. Reports it if not.
  bool check_limit(const Limit& limit, std::size_t count, Span span, std::string note = {});

  bool has_errors() const { return error_count_ > 0; }
  std::size_t error_count() const { return error_count_; }
  bool is_full() const { return error_count_ >= kMaxKept; }
  /// In source order, warnings included.
  const std::vector<Diagnostic>& items() const { return items_; }

  /// These accept any span. One that lies outside the files has no text and an unknown place.
  std::string_view text_of(Span span) const;
  Location locate(Span span) const;
  /// "file:line:column".
  std::string where(Span span) const;

  /// Each item with its code, place, source line, caret and help. `colour` adds ANSI escapes.
  std::string render(bool colour = false) const;

 private:
  struct File {
    std::string name;
    std::string text;
    std::uint32_t first_line = 1;
    std::vector<std::uint32_t> line_starts;
  };
  struct Line {
    std::uint32_t number = 1;
    std::string_view text;
    /// Where the span begins in `text`.
    std::size_t offset = 0;
  };

  Line line_of(Span span) const;
  std::string render_item(const Diagnostic& item, bool colour) const;

  std::deque<File> files_;
  std::vector<Diagnostic> items_;
  std::size_t error_count_ = 0;
  std::size_t warning_count_ = 0;
};

}  // namespace tidepool::sql
