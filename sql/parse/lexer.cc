// The lexer.
#include "sql/parse/lexer.h"

#include <algorithm>
#include <utility>

#include "src/base/strings.h"

namespace tidepool::sql {
namespace {

constexpr std::string_view kPairs[] = {"==", "!=", "<=", ">=", "&&", "||", "<<", ">>",
                                       "??", "->", "=>", "+=", "-=", "*=", "/="};
constexpr std::string_view kSingles = "(){}[],;:.?|&^~!+-*/%<>=";
// The first words of SQL statements that no stage or effect shares.
constexpr std::string_view kSqlOpeners[] = {"with",  "update", "replace", "values", "create",   "drop",
                                            "alter", "pragma", "begin",   "commit", "rollback", "explain"};

// The letter after a backslash, and at the same position the byte that it stands for.
constexpr std::string_view kEscapeLetters = "\"\\nrt0";
constexpr char kEscapeBytes[] = {'"', '\\', '\n', '\r', '\t', '\0'};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_hex_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F'); }
bool is_letter(char c) { return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }
bool is_not_ascii(char c) { return static_cast<unsigned char>(c) >= 0x80; }

// Moves the byte that two leading hex digits spell from `text` to `out`.
bool take_hex_byte(std::string_view& text, std::string& out) {
  const std::optional<std::string> byte = text.empty() ? std::nullopt : parse_hex(text.substr(0, 2));
  if (!byte) return false;
  out += *byte;
  text.remove_prefix(2);
  return true;
}

// The same for an escape whose backslash has been removed.
bool take_escape(std::string_view& text, std::string& out) {
  const char letter = text.front();
  text.remove_prefix(1);
  if (letter == 'x') return take_hex_byte(text, out);
  const std::size_t position = kEscapeLetters.find(letter);
  if (position == std::string_view::npos) return false;
  out += kEscapeBytes[position];
  return true;
}

}  // namespace

Token Lexer::next() {
  const bool is_first = at_ == 0;
  const bool starts_line = skip_space() || is_first;
  if (std::exchange(at_body_, false) && at_sql()) sql_level_ = level_;
  const Token token = take_token(starts_line);
  if (!sql_level_ && token.level == 0) follow_declarations(token);
  return token;
}

void Lexer::follow_declarations(const Token& token) {
  if (after_routine_word_ && token.kind == TokenKind::word) in_routine_head_ = true;
  after_routine_word_ = token.is("query") || token.is("command") || token.is("view");
  if (token.is("{")) at_body_ = std::exchange(in_routine_head_, false);
}

bool Lexer::at_sql() const {
  Lexer ahead = *this;
  ahead.sql_level_ = level_;
  const Token first = ahead.next();
  Token token = ahead.next();
  if (first.is("insert")) return token.is("into") || token.is("or");
  if (first.is("delete")) return token.is("from");
  if (!first.is("select")) {
    const auto is_first = [&](std::string_view word) { return first.is(word); };
    return std::any_of(std::begin(kSqlOpeners), std::end(kSqlOpeners), is_first) &&
           (!token.is("(") || first.text == "VALUES");
  }
  if (first.text != "select" || token.is("*")) return true;
  // A lower-case `select` is also a stage, so it is SQL only if something that no stage has follows it.
  for (Token last = first; token.kind != TokenKind::end && token.level >= level_;
       last = std::exchange(token, ahead.next())) {
    if (token.is("{") || token.is("|") || token.is(";")) return false;
    if (token.kind == TokenKind::string) return true;
    if (token.level == level_ && !last.is(".") &&
        (token.is("from") || token.is(",") || token.is("when") || token.is("union")))
      return true;
  }
  return false;
}

Token Lexer::take_token(bool starts_line) {
  const std::size_t begin = at_;
  const TokenKind kind = scan();
  const std::string_view text = source_.substr(begin, at_ - begin);
  const char symbol = kind == TokenKind::symbol ? text[0] : ' ';
  if ((symbol == ')' || symbol == ']' || symbol == '}') && level_ > 0) --level_;
  if (sql_level_ && level_ < *sql_level_) sql_level_.reset();
  const Token token{kind, starts_line, sql_level_.has_value(), level_, text};
  if (symbol == '(' || symbol == '[' || symbol == '{') ++level_;
  return token;
}

bool is_word_character(char c) { return is_letter(c) || is_digit(c); }

bool Lexer::skip_space() {
  bool passed_line_end = false;
  while (true) {
    const char c = peek();
    const bool takes_sql_comments = sql_level_ || at_body_;
    if ((c == '/' && peek(1) == '/') || (takes_sql_comments && c == '-' && peek(1) == '-')) {
      at_ = std::min(source_.find_first_of(kLineEnds, at_), source_.size());
    } else if (takes_sql_comments && c == '/' && peek(1) == '*') {
      at_ = std::min(source_.find("*/", at_ + 2), source_.size() - 2) + 2;
    } else if (c == ' ' || c == '\t' || c == '\r' || c == '\n') {
      passed_line_end |= is_line_end(c);
      ++at_;
    } else {
      return passed_line_end;
    }
  }
}

bool Lexer::skip_while(bool (*matches)(char)) {
  const std::size_t begin = at_;
  while (matches(peek())) ++at_;
  return at_ > begin;
}

TokenKind Lexer::scan() {
  if (at_ == source_.size()) return TokenKind::end;
  if (sql_level_) {
    if (peek() == '\'') return scan_sql_quoted(TokenKind::string);
    if (peek() == '"' || peek() == '`') return scan_sql_quoted(TokenKind::quoted_name);
    if (peek() == '.' && is_digit(peek(1))) return scan_number();
    if ((peek() == 'x' || peek() == 'X') && peek(1) == '\'') {
      ++at_;
      return scan_sql_quoted(TokenKind::binary);
    }
    if (peek() == '<' && peek(1) == '>') {
      at_ += 2;
      return TokenKind::symbol;
    }
  }
  if (peek() == '"') return scan_string(TokenKind::string);
  if (peek() == 'x' && peek(1) == '"') {
    ++at_;
    return scan_string(TokenKind::binary);
  }
  if (is_digit(peek())) return scan_number();
  const std::size_t signs = peek() != '@' ? 0 : peek(1) != '@' ? 1 : 2;
  if (!is_letter(peek(signs))) return scan_symbol();
  at_ += signs;
  skip_while(is_word_character);
  return signs == 0 ? TokenKind::word : signs == 1 ? TokenKind::attribute : TokenKind::table_attribute;
}

TokenKind Lexer::scan_number() {
  TokenKind kind = TokenKind::integer;
  if (peek() == '0' && (peek(1) == 'x' || peek(1) == 'X') && is_hex_digit(peek(2))) {
    at_ += 2;
    skip_while(is_hex_digit);
  } else {
    skip_while(is_digit);
    if (peek() == '.' && (sql_level_ || is_digit(peek(1)))) {
      kind = TokenKind::real;
      ++at_;
      skip_while(is_digit);
    }
    const std::size_t marks = peek(1) == '+' || peek(1) == '-' ? 2 : 1;
    if ((peek() == 'e' || peek() == 'E') && is_digit(peek(marks))) {
      kind = TokenKind::real;
      at_ += marks;
      skip_while(is_digit);
    }
  }
  return skip_while(is_word_character) ? TokenKind::malformed_number : kind;
}

TokenKind Lexer::scan_string(TokenKind kind) {
  for (++at_; at_ < source_.size() && !is_line_end(peek()); ++at_) {
    if (peek() == '"') {
      ++at_;
      return kind;
    }
    if (peek() == '\\' && (peek(1) == '"' || peek(1) == '\\')) ++at_;
  }
  return TokenKind::unterminated_string;
}

// A quote stands for itself when doubled.
TokenKind Lexer::scan_sql_quoted(TokenKind kind) {
  const char quote = source_[at_++];
  while (at_ < source_.size()) {
    if (source_[at_++] != quote) continue;
    if (peek() != quote) return kind;
    ++at_;
  }
  return TokenKind::unterminated_string;
}

TokenKind Lexer::scan_symbol() {
  for (const std::string_view pair : kPairs) {
    if (peek() == pair[0] && peek(1) == pair[1]) {
      at_ += 2;
      return TokenKind::symbol;
    }
  }
  if (skip_while(is_not_ascii)) return TokenKind::stray_character;
  return kSingles.find(source_[at_++]) != std::string_view::npos ? TokenKind::symbol
                                                                 : TokenKind::stray_character;
}

std::optional<std::string> decode_literal(const Token& token) {
  const char quote = token.text.back();
  std::string_view text = token.text.substr(token.text.find(quote) + 1);
  text.remove_suffix(1);
  std::string out;
  while (!text.empty()) {
    if (token.kind == TokenKind::binary) {
      if (!take_hex_byte(text, out)) return std::nullopt;
      continue;
    }
    const char c = text.front();
    text.remove_prefix(1);
    if (token.is_sql || c != '\\') {
      out += c;
      if (c == quote) text.remove_prefix(1);
    } else if (!take_escape(text, out)) {
      return std::nullopt;
    }
  }
  return out;
}

std::size_t next_line_start(std::string_view text, std::size_t from) {
  const std::size_t end = text.find_first_of(kLineEnds, from);
  if (end == std::string_view::npos) return end;
  return end + (text.substr(end).starts_with("\r\n") ? 2 : 1);
}

std::string with_line_feeds(std::string_view source) {
  std::string text(source);
  if (source.find('\r') == std::string_view::npos) return text;
  std::size_t at = source.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  Lexer lexer(source.substr(at));
  for (Token token = lexer.next(); at < source.size(); token = lexer.next()) {
    for (; source.data() + at < token.text.data(); ++at) {
      if (source[at] == '\r' && !source.substr(at).starts_with("\r\n")) text[at] = '\n';
    }
    at += token.text.size();
  }
  return text;
}

}  // namespace tidepool::sql
