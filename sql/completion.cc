// Puts a name that nothing has at the cursor, and reads the candidates from the help for that mistake. The
// text around it must parse for that, so it tries the ways in which it may be unfinished.
#include "sql/completion.h"

#include <algorithm>
#include <set>

#include "sql/parse/lexer.h"
#include "sql/wording.h"

namespace tidepool::sql {
namespace {

struct Unfinished {
  /// The brackets that would close what is open, innermost first.
  std::string closers;
  /// Whether the text ends in a comment or a string.
  bool is_in_prose = false;
};

// `text` ends with the wildcard.
Unfinished skim(std::string_view text) {
  constexpr std::string_view kOpeners = "([{";
  constexpr std::string_view kClosers = ")]}";
  Unfinished state{.is_in_prose = true};
  Lexer lexer(text);
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    state.closers.resize(std::min<std::size_t>(state.closers.size(), token.level));
    const std::size_t bracket =
        token.kind == TokenKind::symbol ? kOpeners.find(token.text[0]) : std::string_view::npos;
    if (bracket != std::string_view::npos) state.closers += kClosers[bracket];
    state.is_in_prose =
        token.kind == TokenKind::unterminated_string || !token.text.ends_with(Suggestion::kWildcard);
  }
  std::ranges::reverse(state.closers);
  return state;
}

// From the next line that starts with a word, which is likely to be another declaration.
std::string_view later_declarations(std::string_view text) {
  for (std::size_t at = 0; (at = next_line_start(text, at)) < text.size();) {
    if (is_word_character(text[at])) return text.substr(at);
  }
  return {};
}

}  // namespace

Completions complete(std::string_view text, std::size_t cursor,
                     const std::function<void(std::string text, Diagnostics&)>& bind) {
  std::size_t begin = cursor = std::min(cursor, text.size());
  while (begin > 0 && is_word_character(text[begin - 1])) --begin;
  while (cursor < text.size() && is_word_character(text[cursor])) ++cursor;
  const std::string before = concat(text.substr(0, begin), Suggestion::kWildcard);
  while (begin > 0 && text[begin - 1] == '@') --begin;
  const Unfinished state = skim(before);
  if (state.is_in_prose) return {begin};

  std::set<std::string> names;
  const auto attempt = [&](std::string_view suffix, std::string_view rest) {
    Diagnostics diagnostics;
    bind(concat(before, suffix, rest), diagnostics);
    bool is_found = false;
    for (const Diagnostic& item : diagnostics.items()) {
      for (const std::string_view name : Suggestion::candidates_in(item.help)) {
        if (name.ends_with(Suggestion::kWildcard)) continue;
        names.emplace(name);
        is_found = true;
      }
    }
    return is_found;
  };
  const std::string_view after = text.substr(cursor);
  const std::string closed = concat(state.closers, '\n', later_declarations(after));
  const std::string with_body = concat(state.closers, " { print(0) }\n", later_declarations(after));
  for (const std::string_view suffix : {"", " = 0", ": 0", " {}", "()"}) {
    for (const std::string_view rest : std::initializer_list<std::string_view>{after, closed, with_body}) {
      if (!attempt(suffix, rest)) continue;
      // A function may stand wherever a value may.
      if (suffix.empty() && !rest.starts_with('(') && !text.substr(0, begin).ends_with('.'))
        attempt("()", rest);
      return {begin, {names.begin(), names.end()}};
    }
  }
  return {begin};
}

}  // namespace tidepool::sql
