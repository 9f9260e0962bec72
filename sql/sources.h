// The source files of a compilation, and the way from a span to its line and column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sql/span.h"

namespace tidepool::sql {

/// Both count from 1, and the column counts characters.
struct Location {
  std::uint32_t line = 1;
  std::uint32_t column = 1;
};

struct SourceFile {
  std::string name;
  std::string text;
};

/// The names and texts that it gives last as long as it does.
class Sources {
 public:
  struct Line {
    std::uint32_t number = 1;
    /// Without its line end.
    std::string_view text;
    /// Where the span begins in `text`.
    std::size_t offset = 0;
  };

  /// Returns the file's position, for Span::file. `first_line` is the number of the text's first line.
  std::uint32_t add(std::string name, std::string text, std::uint32_t first_line);
  std::uint32_t size() const { return static_cast<std::uint32_t>(files_.size()); }
  std::string_view name(std::uint32_t file) const { return files_[file].name; }
  /// Without a byte order mark.
  std::string_view text(std::uint32_t file) const { return files_[file].text; }
  std::span<const std::uint32_t> line_starts(std::uint32_t file) const { return files_[file].line_starts; }

  /// These accept any span. One that lies outside the files has no text and an unknown place.
  std::string_view text_of(Span span) const;
  Line line_of(Span span) const;
  Location locate(Span span) const;
  /// "file:line:column".
  std::string where(Span span) const;
  /// The `///` lines just above the name, without their slashes, unless it follows another on its line.
  std::string comment_above(Span name) const;

 private:
  /// A run of bytes outside ASCII, and how many more bytes than characters the file has up to its end.
  struct WideRun {
    std::uint32_t end = 0;
    std::uint32_t surplus = 0;
  };
  struct File {
    std::string name;
    std::string text;
    std::uint32_t first_line = 1;
    std::vector<std::uint32_t> line_starts = {0};
    std::vector<WideRun> wide_runs = {{}};

    std::size_t line_at(std::uint32_t offset) const;
    std::string_view line(std::size_t position) const;
    std::uint32_t characters_before(std::size_t offset) const;
  };

  std::deque<File> files_;
};

}  // namespace tidepool::sql
