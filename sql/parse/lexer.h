// Cuts text into tokens. It never fails: what is malformed becomes a token that the parser refuses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "src/base/strings.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::sql {

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

enum class TokenKind : std::uint8_t {
  end,
  word,             ///< A name or a keyword: which one depends on its place.
  attribute,        ///< `@name`: a parameter, or a column's attribute.
  table_attribute,  ///< `@@name`.
  integer,
  real,
  string,
  binary,       ///< `x"00ff"`.
  quoted_name,  ///< In SQL: `"name"`, or a name in backticks.
  symbol,
  stray_character,
  malformed_number,
  unterminated_string,
};

struct Token {
  TokenKind kind = TokenKind::end;
  bool starts_line = false;
  /// Whether it is part of SQL text, whose words ignore case.
  bool is_sql = false;
  /// The brackets open around it. A bracket is outside itself.
  std::uint32_t level = 0;
  /// Points into the source.
  std::string_view text;

  /// Whether it is this word or symbol.
  bool is(std::string_view spelling) const {
    return is_sql ? equal_ignoring_case(text, spelling) : text == spelling;
  }
};

/// A console statement, or the body of a query or command, is cut by SQL's rules if it starts as SQL does.
class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  /// After the last token, gives `end` for ever.
  Token next();

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  /// Returns whether it passed the end of a line.
  bool skip_space();
  /// Returns whether it skipped anything.
  bool skip_while(bool (*matches)(char));
  /// Whether SQL starts here.
  bool at_sql() const;
  Token take_token(bool starts_line);
  void follow_declarations(const Token& token);
  TokenKind scan();
  TokenKind scan_sql_quoted(TokenKind kind);
  TokenKind scan_number();
  TokenKind scan_string(TokenKind kind);
  TokenKind scan_symbol();

  std::string_view source_;
  std::size_t at_ = 0;
  std::uint32_t level_ = 0;
  /// The level of the SQL text that is being cut.
  std::optional<std::uint32_t> sql_level_;
  /// Whether the next token is the first of a statement or of a routine's body.
  bool at_body_ = true;
  /// Whether the last token was `query` or `command`, and whether the next outermost `{` is theirs.
  bool after_routine_word_ = false;
  bool in_routine_head_ = false;
};

bool is_word_character(char c);

/// The bytes that a string or binary token stands for. Empty if an escape or a hex digit is malformed.
std::optional<std::string> decode_literal(const Token& token);

/// A line ends in LF, CR LF or CR.
inline constexpr std::string_view kLineEnds = "\r\n";

/// The position after the first line end from `from` on, or npos.
std::size_t next_line_start(std::string_view text, std::size_t from);

/// `source` with LF for each lone CR between its tokens. One inside an SQL string is data, and stays.
std::string with_line_feeds(std::string_view source);

}  // namespace tidepool::sql
