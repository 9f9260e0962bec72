// A parser's place among the tokens, and its handling of errors.
//
// After an error the cursor has *failed*: it shows only the end of the text, so every parsing function
// returns at once with a tree that nobody uses, until one that knows where to resume calls `recover`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sql/diagnostics.h"
#include "sql/parse/lexer.h"
#include "sql/syntax.h"

namespace tidepool::sql {

/// The names that are steps when a `(` follows them. Without these, `a | f(x)` would be a bitwise or.
using Callables = std::set<std::string, std::less<>>;

class Cursor {
 public:
  /// `callables` must outlive it.
  Cursor(Diagnostics& diagnostics, std::uint32_t file, const Callables& callables);

  const Token& peek(std::size_t ahead = 0) const;
  const Token& previous() const { return tokens_[at_ > 0 ? at_ - 1 : 0]; }
  bool at(std::string_view spelling) const { return peek().is(spelling); }
  bool at_end() const { return peek().kind == TokenKind::end; }
  /// Whether the next token is this one, on the same line as the last.
  bool continues_with(std::string_view spelling) const { return at(spelling) && !peek().starts_line; }

  bool at_callable(std::size_t ahead = 0) const {
    return peek(ahead + 1).is("(") && !peek(ahead + 1).starts_line && callables_.contains(peek(ahead).text);
  }
  const Token& advance();
  bool accept(std::string_view spelling);
  void expect(std::string_view spelling);
  /// `what` completes "expected ...".
  syntax::Name expect_name(std::string_view what);
  /// Takes the next token, whatever it is, as a name.
  syntax::Name take_name();
  /// Takes a string or binary token, and gives its bytes.
  std::string take_literal();

  Span span_of(const Token& token) const;
  Span here() const { return span_of(peek()); }
  /// From the start of `first` to the end of the last token taken.
  Span since(Span first) const;

  void fail(Problem problem, Span span, std::string message, std::string help = {});
  void fail_expecting(std::string_view what, std::string help = {});
  /// Refuses a feature that is part of the language but not yet of the compiler.
  void refuse(Span span, std::string_view feature, std::string help = {});
  void check_limit(const Limit& limit, std::size_t count, Span span);
  bool failed() const { return failed_; }
  std::size_t failure_count() const { return failure_count_; }

  /// After a failure, moves on to the next token at which `resumes` holds.
  template <class Predicate>
  void recover(Predicate resumes) {
    for (failed_ = false; !at_end() && !resumes();) ++at_;
  }
  /// Fails again, with nothing more to report.
  void give_up() { failed_ = true; }
  std::size_t position() const { return at_; }

  /// Counts one level of the parser's recursion for as long as it lives.
  class Nested {
   public:
    explicit Nested(Cursor& cursor) : cursor_(cursor) {
      cursor.check_limit(kNesting, cursor.depth_++, cursor.here());
    }
    Nested(const Nested&) = delete;
    ~Nested() { --cursor_.depth_; }

   private:
    Cursor& cursor_;
  };

  /// The height of the tallest expression made since this was last set.
  std::uint32_t tallest = 0;
  /// Those of the SQL text at hand.
  struct Parameters {
    std::uint32_t highest_number = 0;
    bool has_bare = false;
    bool has_named = false;
  } parameters;

  /// The tokens so far, counting those that the tree has more than once.
  std::size_t terms() const { return at_ + repeated_; }
  void repeat(std::size_t terms, Span span) { check_limit(kExpansion, repeated_ += terms, span); }

 private:
  Diagnostics& diagnostics_;
  std::uint32_t file_;
  const Callables& callables_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  std::size_t repeated_ = 0;
  std::size_t depth_ = 0;
  std::size_t failure_count_ = 0;
  bool failed_ = false;
};

/// What may stand between the entries of a list. One may also follow the last entry.
enum class Separator : std::uint8_t { comma, comma_or_line };

/// Calls `parse_entry` for each entry between `open` and `close`.
template <class ParseEntry>
void parse_list(Cursor& cursor, std::string_view open, std::string_view close, Separator separator,
                ParseEntry parse_entry) {
  cursor.expect(open);
  while (!cursor.at(close) && !cursor.at_end()) {
    parse_entry();
    if (cursor.accept(",") || cursor.at(close) || cursor.at_end()) continue;
    if (separator == Separator::comma_or_line && (cursor.accept(";") || cursor.peek().starts_line)) continue;
    cursor.fail_expecting(std::string("`,` or `").append(close).append("`"));
  }
  cursor.expect(close);
}

}  // namespace tidepool::sql
