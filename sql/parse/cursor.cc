// Moves over tokens and words the parser's errors.
#include "sql/parse/cursor.h"

#include <algorithm>
#include <utility>

#include "sql/wording.h"

namespace tidepool::sql {

Cursor::Cursor(Diagnostics& diagnostics, std::uint32_t file, const Callables& callables)
    : diagnostics_(diagnostics), file_(file), callables_(callables) {
  Lexer lexer(diagnostics.file_text(file));
  do {
    tokens_.push_back(lexer.next());
  } while (tokens_.back().kind != TokenKind::end);
}

const Token& Cursor::peek(std::size_t ahead) const {
  return failed_ || at_ + ahead >= tokens_.size() ? tokens_.back() : tokens_[at_ + ahead];
}

const Token& Cursor::advance() {
  const Token& token = peek();
  if (token.kind != TokenKind::end) ++at_;
  return token;
}

bool Cursor::accept(std::string_view spelling) {
  if (!at(spelling)) return false;
  advance();
  return true;
}

void Cursor::expect(std::string_view spelling) {
  if (accept(spelling)) return;
  fail_expecting(quote(spelling), at("=") ? "use `==` to compare" : "");
}

syntax::Name Cursor::expect_name(std::string_view what) {
  if (peek().kind != TokenKind::word) fail_expecting(what);
  return take_name();
}

syntax::Name Cursor::take_name() {
  check_limit(kNameBytes, peek().text.size(), here());
  const Token& token = advance();
  return {std::string(token.text), span_of(token)};
}

std::string Cursor::take_literal() {
  const Token& token = advance();
  if (std::optional<std::string> bytes = decode_literal(token)) return *std::move(bytes);
  if (token.kind == TokenKind::binary) {
    fail(Problem::invalid_token, span_of(token), "a binary literal holds pairs of hex digits");
  } else {
    fail(Problem::invalid_token, span_of(token), "this string has an unknown escape",
         R"(the escapes are \" \\ \n \r \t \0 and \xHH)");
  }
  return {};
}

Span Cursor::span_of(const Token& token) const {
  const auto begin = static_cast<std::uint32_t>(token.text.data() - diagnostics_.file_text(file_).data());
  return {file_, begin, begin + static_cast<std::uint32_t>(token.text.size())};
}

Span Cursor::since(Span first) const {
  return {file_, first.begin, std::max(first.begin, span_of(previous()).end)};
}

void Cursor::fail(Problem problem, Span span, std::string message, std::string help) {
  if (std::exchange(failed_, true)) return;
  ++failure_count_;
  diagnostics_.report(problem, span, std::move(message), std::move(help));
}

void Cursor::fail_expecting(std::string_view what, std::string help) {
  const Token& token = peek();
  switch (token.kind) {
    case TokenKind::stray_character:
      return fail(Problem::invalid_token, here(), concat("unexpected character ", quote(token.text)),
                  token.is("'") ? "strings take double quotes" : "");
    case TokenKind::malformed_number:
      return fail(Problem::invalid_token, here(), concat(quote(token.text), " is not a number"),
                  "numbers take no suffix: a literal takes the type that its place needs");
    case TokenKind::unterminated_string:
      if (token.is_sql) return fail(Problem::invalid_token, here(), "this quote is never closed");
      return fail(Problem::invalid_token, here(), "this string is not closed on its line",
                  "add the closing `\"`");
    case TokenKind::end: {
      const std::uint32_t end = span_of(previous()).end;
      return fail(Problem::syntax_error, {file_, end, end}, concat("expected ", what, ", but the text ends"),
                  std::move(help));
    }
    default:
      return fail(Problem::syntax_error, here(), concat("expected ", what, ", found ", quote(token.text)),
                  std::move(help));
  }
}

void Cursor::refuse(Span span, std::string_view feature, std::string help) {
  fail(Problem::not_supported, span, concat("not supported yet: ", feature), std::move(help));
}

void Cursor::check_limit(const Limit& limit, std::size_t count, Span span) {
  if (failed_ || diagnostics_.check_limit(limit, count, span)) return;
  failed_ = true;
  ++failure_count_;
}

}  // namespace tidepool::sql
