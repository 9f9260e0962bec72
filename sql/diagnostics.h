// Holds the source files of a compilation and collects what is wrong with them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sql/compile_limits.h"
#include "sql/problems.h"
#include "sql/sources.h"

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

class Diagnostics {
 public:
  /// The most errors, and the most warnings, that are kept. Later ones are only counted.
  static constexpr std::size_t kMaxKept = 100;

  /// What is bound from the files shares them, for the locations of its faults.
  const std::shared_ptr<Sources>& sources() const { return sources_; }
  // These are the calls of Sources.
  std::uint32_t add_file(std::string name, std::string text, std::uint32_t first_line = 1) {
    return sources_->add(std::move(name), std::move(text), first_line);
  }
  std::string_view file_name(std::uint32_t file) const { return sources_->name(file); }
  std::string_view file_text(std::uint32_t file) const { return sources_->text(file); }
  std::string_view text_of(Span span) const { return sources_->text_of(span); }
  Location locate(Span span) const { return sources_->locate(span); }
  std::string where(Span span) const { return sources_->where(span); }

  void report(Problem problem, Span span, std::string message, std::string help = {}, std::string note = {});
  /// Whether `count` is within `limit`. Reports it if not.
  bool check_limit(const Limit& limit, std::size_t count, Span span, std::string note = {});

  bool has_errors() const { return error_count_ > 0; }
  std::size_t error_count() const { return error_count_; }
  bool is_full() const { return error_count_ >= kMaxKept; }
  /// In source order, warnings included.
  const std::vector<Diagnostic>& items() const { return items_; }

  /// Each item with its code, place, source line, caret and help. `colour` adds ANSI escapes.
  std::string render(bool colour = false) const;

 private:
  std::string render_item(const Diagnostic& item, bool colour) const;

  std::shared_ptr<Sources> sources_ = std::make_shared<Sources>();
  std::vector<Diagnostic> items_;
  std::size_t error_count_ = 0;
  std::size_t warning_count_ = 0;
};

}  // namespace tidepool::sql
