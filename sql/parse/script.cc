// Cuts a console script into statements.
#include "sql/front_end.h"
#include "sql/parse/lexer.h"

namespace tidepool::sql {
namespace {

struct Cut {
  std::string_view statement;
  /// The bytes up to the start of the next statement.
  std::size_t consumed = 0;
};

Cut cut_dot_line(std::string_view text) {
  const std::string_view line = text.substr(0, text.find_first_of(kLineEnds));
  return {line.substr(0, line.find_last_not_of(" \t;") + 1), line.size()};
}

Cut cut_at_semicolon(std::string_view text) {
  Lexer lexer(text);
  std::size_t length = 0;
  while (true) {
    const Token token = lexer.next();
    const auto end = static_cast<std::size_t>(token.text.data() - text.data()) + token.text.size();
    if (token.kind == TokenKind::end || (token.is(";") && token.level == 0))
      return {text.substr(0, length), end};
    length = end;
  }
}

}  // namespace

std::vector<ScriptStatement> split_script(std::string_view script) {
  if (script.starts_with(kByteOrderMark)) script.remove_prefix(kByteOrderMark.size());
  std::vector<ScriptStatement> statements;
  std::uint32_t line = 1;
  const auto skip = [&](std::size_t bytes) {
    const std::string_view skipped = script.substr(0, bytes);
    for (std::size_t at = 0; (at = next_line_start(skipped, at)) != std::string_view::npos;) ++line;
    script.remove_prefix(bytes);
  };
  for (Token first = Lexer(script).next(); first.kind != TokenKind::end; first = Lexer(script).next()) {
    skip(static_cast<std::size_t>(first.text.data() - script.data()));
    const Cut cut = first.is(".") ? cut_dot_line(script) : cut_at_semicolon(script);
    if (!cut.statement.empty()) statements.push_back({std::string(cut.statement), line});
    skip(cut.consumed);
  }
  return statements;
}

}  // namespace tidepool::sql
