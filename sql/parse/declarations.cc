// Parses declarations, whole files and console statements.
#include <utility>

#include "sql/parse/grammar.h"
#include "sql/parse/parser.h"
#include "sql/wording.h"

namespace tidepool::sql {
namespace {

using Node = syntax::Declaration::Node;

// `(name: value, ...)`, if it is there.
syntax::Items parse_options(Cursor& cursor, Place place = Place::enclosed) {
  syntax::Items options;
  if (!cursor.at("(")) return options;
  parse_list(cursor, "(", ")", Separator::comma, [&] { options.push_back(parse_item(cursor, ":", place)); });
  return options;
}

syntax::Attribute parse_attribute(Cursor& cursor) { return {cursor.take_name(), parse_options(cursor)}; }

syntax::Field parse_field(Cursor& cursor, std::string_view what) {
  syntax::Field field{.name = cursor.expect_name(what)};
  cursor.expect(":");
  field.type = parse_type(cursor);
  return field;
}

// A column or a struct's field, which may have attributes.
syntax::Field parse_stored_field(Cursor& cursor, std::string_view what) {
  syntax::Field field = parse_field(cursor, what);
  while (cursor.peek().kind == TokenKind::attribute) field.attributes.push_back(parse_attribute(cursor));
  return field;
}

std::vector<syntax::Field> parse_parameters(Cursor& cursor) {
  std::vector<syntax::Field> parameters;
  if (!cursor.at("(")) return parameters;
  parse_list(cursor, "(", ")", Separator::comma, [&] {
    cursor.check_limit(kParameters, parameters.size() + 1, cursor.here());
    parameters.push_back(parse_field(cursor, "a parameter"));
  });
  return parameters;
}

// The braces of a table or struct. After an error it goes on with the next line.
template <class ParseEntry>
void parse_body(Cursor& cursor, ParseEntry parse_entry) {
  cursor.expect("{");
  const std::uint32_t level = cursor.peek().level;
  while (!cursor.at("}") && !cursor.at_end() && !at_declaration(cursor)) {
    const std::size_t start = cursor.position();
    parse_entry();
    if (!cursor.accept(";") && !cursor.accept(",") && !cursor.at("}") && !cursor.peek().starts_line) {
      cursor.fail_expecting("`;`, `}` or the end of the line");
    }
    if (!cursor.failed()) continue;
    const auto at_entry = [&] {
      return cursor.position() > start && cursor.peek().starts_line && cursor.peek().level == level;
    };
    cursor.recover([&] { return at_entry() || cursor.peek().level < level || at_declaration(cursor); });
    if (!at_entry() || at_declaration(cursor)) cursor.give_up();
  }
  cursor.expect("}");
}

syntax::Steps parse_routine_body(Cursor& cursor) {
  cursor.expect("{");
  syntax::Steps steps = parse_steps(cursor);
  cursor.expect("}");
  return steps;
}

Node parse_constant(Cursor& cursor) {
  syntax::Constant constant;
  if (cursor.accept(":")) constant.type = parse_type(cursor);
  cursor.expect("=");
  constant.value = parse_expression(cursor);
  return constant;
}

std::optional<syntax::TypeName> parse_result(Cursor& cursor) {
  return cursor.accept("->") || cursor.accept(":") ? std::optional(parse_type(cursor)) : std::nullopt;
}

Node parse_function(Cursor& cursor) {
  syntax::Function function{parse_parameters(cursor), parse_result(cursor)};
  if (!cursor.accept("{")) {
    cursor.expect("=");
    function.value = parse_expression(cursor);
    return function;
  }
  while (cursor.accept("let")) {
    cursor.check_limit(kNesting, function.lets.size(), cursor.here());
    syntax::Name name = cursor.expect_name("a name");
    cursor.expect("=");
    function.lets.push_back({std::move(name), parse_expression(cursor)});
    cursor.accept(";");
  }
  if (!cursor.accept("return"))
    cursor.fail_expecting("`let` or `return`", "a function only computes; for effects, write a `procedure`");
  function.value = parse_expression(cursor);
  cursor.accept(";");
  cursor.expect("}");
  return function;
}

Node parse_extern(Cursor& cursor) {
  syntax::Function function{parse_parameters(cursor), parse_result(cursor)};
  if (!function.result) cursor.fail_expecting("`->` and the type of its result");
  return function;
}

Node parse_procedure(Cursor& cursor) {
  return syntax::Procedure{parse_parameters(cursor), parse_result(cursor), parse_routine_body(cursor)};
}

Node parse_enum(Cursor& cursor) {
  syntax::Enum enumeration;
  if (cursor.accept(":")) enumeration.underlying = parse_type(cursor);
  parse_list(cursor, "{", "}", Separator::comma_or_line, [&] {
    cursor.check_limit(kEnumMembers, enumeration.members.size() + 1, cursor.here());
    enumeration.members.push_back({cursor.expect_name("a member")});
    if (cursor.accept("=")) enumeration.members.back().value = parse_expression(cursor);
    while (cursor.peek().kind == TokenKind::attribute)
      enumeration.members.back().attributes.push_back(parse_attribute(cursor));
  });
  return enumeration;
}

Node parse_struct(Cursor& cursor) {
  syntax::Struct structure;
  parse_body(cursor, [&] { structure.fields.push_back(parse_stored_field(cursor, "a field")); });
  return structure;
}

syntax::Table parse_columns(Cursor& cursor, syntax::Table table) {
  parse_body(cursor, [&] {
    if (cursor.peek().kind == TokenKind::table_attribute)
      return table.attributes.push_back(parse_attribute(cursor));
    table.columns.push_back(parse_stored_field(cursor, "a column"));
  });
  return table;
}

template <TableKind kKind>
Node parse_table(Cursor& cursor) {
  return parse_columns(cursor, {.kind = kKind, .options = parse_options(cursor)});
}

Node parse_table_extension(Cursor& cursor) { return syntax::TableExtension{parse_columns(cursor, {})}; }

std::vector<syntax::Name> parse_members(Cursor& cursor) {
  std::vector<syntax::Name> tables;
  parse_list(cursor, "{", "}", Separator::comma_or_line,
             [&] { tables.push_back(cursor.expect_name("a table")); });
  return tables;
}

Node parse_domain(Cursor& cursor) { return syntax::Domain{parse_options(cursor), parse_members(cursor)}; }
Node parse_extension(Cursor& cursor) { return syntax::Extension{parse_members(cursor)}; }

Node parse_query(Cursor& cursor) {
  syntax::Query query{.parameters = parse_parameters(cursor)};
  if (cursor.accept("->")) query.shape = cursor.expect_name("`one` or `optional`");
  query.steps = parse_routine_body(cursor);
  return query;
}

// Whether `on` or a result follows the parentheses, which then hold parameters and not options.
bool is_on_call(const Cursor& cursor) {
  if (!cursor.at("(")) return cursor.at("on");
  std::size_t ahead = 1;
  for (; cursor.peek(ahead).level > cursor.peek().level; ++ahead) {
    if (cursor.peek(ahead).kind == TokenKind::end || cursor.peek(ahead).is("{")) return false;
  }
  return cursor.peek(ahead + 1).is("on") || cursor.peek(ahead + 1).is("->");
}

Node parse_system(Cursor& cursor) {
  syntax::System system{.on_call = is_on_call(cursor)};
  if (system.on_call) {
    system.parameters = parse_parameters(cursor);
    system.result = parse_result(cursor);
    cursor.expect("on");
    cursor.expect("call");
    if (!system.result) system.result = parse_result(cursor);
  } else {
    system.options = parse_options(cursor, Place::ordering);
  }
  system.steps = parse_routine_body(cursor);
  return system;
}

Node parse_command(Cursor& cursor) {
  return syntax::Command{parse_parameters(cursor), parse_routine_body(cursor)};
}

// SQL runs to the closing brace, so indexes may follow that too.
Node parse_view(Cursor& cursor) {
  cursor.expect("{");
  syntax::View view{parse_steps(cursor)};
  const auto parse_indexes = [&] {
    for (; cursor.peek().kind == TokenKind::table_attribute; cursor.accept(";"))
      view.table.attributes.push_back(parse_attribute(cursor));
  };
  parse_indexes();
  cursor.expect("}");
  parse_indexes();
  return view;
}

Node parse_import(Cursor& cursor) {
  if (cursor.peek().kind == TokenKind::string) return syntax::Import{cursor.take_literal()};
  cursor.fail_expecting("a path in quotes");
  return syntax::Broken{};
}

struct DeclarationRule {
  std::string_view name;
  /// The word that must follow, or empty.
  std::string_view second_word;
  /// Runs after the declared name.
  Node (*parse)(Cursor&);
};

constexpr DeclarationRule kDeclarations[] = {
    {"import", "", parse_import},
    {"const", "", parse_constant},
    {"fn", "", parse_function},
    {"enum", "", parse_enum},
    {"struct", "", parse_struct},
    {"table", "", parse_table<TableKind::persistent>},
    {"ephemeral", "table", parse_table<TableKind::ephemeral>},
    {"event", "table", parse_table<TableKind::event>},
    {"singleton", "table", parse_table<TableKind::singleton>},
    {"entity", "domain", parse_domain},
    {"query", "", parse_query},
    {"system", "", parse_system},
    {"command", "", parse_command},
    {"view", "", parse_view},
    {"procedure", "", parse_procedure},
    {"extern", "fn", parse_extern},
    {"extend", "domain", parse_extension},
    {"extend", "table", parse_table_extension},
};

const DeclarationRule* find_rule(const Cursor& cursor) {
  const DeclarationRule* found = nullptr;
  for (const DeclarationRule& rule : kDeclarations) {
    if (cursor.peek().is(rule.name) && (found == nullptr || cursor.peek(1).is(rule.second_word)))
      found = &rule;
  }
  return found;
}

// The last word before the brackets of a declaration whose keyword is misspelt.
syntax::Name guess_name(const Cursor& cursor) {
  std::size_t words = 0;
  while (words < 3 && cursor.peek(words).kind == TokenKind::word) ++words;
  if (words < 2) return {};
  return {std::string(cursor.peek(words - 1).text), cursor.span_of(cursor.peek(words - 1))};
}

syntax::Declaration parse_declaration(Cursor& cursor) {
  syntax::Declaration declaration{.name = guess_name(cursor)};
  const Span first = cursor.here();
  const std::size_t failures = cursor.failure_count();
  const DeclarationRule* rule = find_rule(cursor);
  if (rule == nullptr) {
    cursor.fail_expecting("a declaration", Suggestion(cursor.peek().text).among(kDeclarations).help());
    return declaration;
  }
  cursor.advance();
  if (!rule->second_word.empty()) cursor.expect(rule->second_word);
  if (cursor.failed()) return declaration;
  declaration.name = rule->parse == parse_import ? syntax::Name{} : cursor.expect_name("a name");
  Node node = rule->parse(cursor);
  if (cursor.failure_count() == failures) declaration.node = std::move(node);
  cursor.accept(";");
  declaration.span = cursor.since(first);
  return declaration;
}

// Of the steps that can start a statement, only `from`, `select` and `join` may be followed by a parenthesis.
bool at_invocation(const Cursor& cursor) {
  return cursor.peek().kind == TokenKind::word && cursor.peek(1).is("(") && !cursor.at("from") &&
         !cursor.at("select") && !cursor.at("join") && !cursor.peek().is_sql;
}

}  // namespace

bool at_declaration(const Cursor& cursor) {
  const DeclarationRule* rule = cursor.peek().starts_line ? find_rule(cursor) : nullptr;
  if (rule == nullptr) return false;
  const Token& next = cursor.peek(1);
  if (!rule->second_word.empty()) return next.is(rule->second_word);
  return !next.starts_line &&
         next.kind == (rule->parse == parse_import ? TokenKind::string : TokenKind::word);
}

std::vector<syntax::Declaration> parse_file(Diagnostics& diagnostics, std::uint32_t file,
                                            const Callables& callables) {
  Cursor cursor(diagnostics, file, callables);
  std::vector<syntax::Declaration> declarations;
  const auto at_keyword = [&] {
    return cursor.peek().level == 0 && cursor.peek().starts_line && find_rule(cursor) != nullptr;
  };
  while (!cursor.at_end() && cursor.failure_count() < Diagnostics::kMaxKept) {
    const std::size_t start = cursor.position();
    declarations.push_back(parse_declaration(cursor));
    if (cursor.failed())
      cursor.recover([&] { return cursor.position() > start && (at_keyword() || at_declaration(cursor)); });
  }
  return declarations;
}

std::vector<syntax::Field> parse_parameter_list(Diagnostics& diagnostics, std::uint32_t file) {
  const Callables none;
  Cursor cursor(diagnostics, file, none);
  std::vector<syntax::Field> parameters = parse_parameters(cursor);
  if (!cursor.at_end()) cursor.fail_expecting("the end of the parameters");
  return parameters;
}

std::optional<syntax::Statement> parse_statement(Diagnostics& diagnostics, std::uint32_t file,
                                                 const Callables& callables) {
  Cursor cursor(diagnostics, file, callables);
  syntax::Statement statement;
  if (cursor.at_end()) cursor.fail_expecting("a statement");
  if (at_invocation(cursor)) {
    statement = parse_invocation(cursor);
    cursor.accept(";");
  } else {
    statement = parse_steps(cursor);
  }
  if (!cursor.at_end()) cursor.fail_expecting("the end of the statement");
  if (cursor.failure_count() > 0) return std::nullopt;
  return statement;
}

}  // namespace tidepool::sql
