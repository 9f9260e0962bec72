// Hover and completion.
#include <algorithm>

#include "sql/bind/schema/declarations.h"
#include "sql/completion.h"
#include "src/base/strings.h"
#include "tools/lsp/requests.h"

namespace tidepool::lsp {
namespace {

using detail::concat;

// The fence is longer than any run of backticks in the text.
std::string code_block(std::string_view language, std::string_view text) {
  std::string fence = "```";
  while (text.find(fence) != std::string_view::npos) fence += '`';
  return concat(fence, language, '\n', text, text.ends_with('\n') ? "" : "\n", fence, '\n');
}

// A routine without its body, and a long table without its end.
std::string heading_of(const sql::Sources& sources, const sql::syntax::Declaration& declaration,
                       bool is_routine) {
  constexpr std::size_t kMostBytes = 2000;
  const std::string_view text = sources.text_of(declaration.span);
  const std::size_t end = is_routine                  ? text.find('{')
                          : text.size() <= kMostBytes ? text.size()
                                                      : text.rfind('\n', kMostBytes);
  return std::string(text.substr(0, std::min(end, kMostBytes)));
}

const planner::Explanation* plan_of(const compiler::Compilation& compilation, const sql::Entity& entity) {
  using Kind = sql::Entity::Kind;
  if (entity.kind == Kind::query) return &compilation.queries[entity.index].explanation;
  if (entity.kind == Kind::command) return &compilation.commands[entity.index].explanation;
  if (entity.kind == Kind::system) return &compilation.systems[entity.index].explanation;
  for (const compiler::View& view : compilation.views) {
    if (entity.kind == Kind::table && view.code.table == entity.index) return &view.explanation;
  }
  return nullptr;
}

std::string with_comment(const sql::Sources& sources, sql::Span name, std::string_view code) {
  const std::string comment = sources.comment_above(name);
  return concat(code_block("tide", code), comment.empty() ? "" : concat('\n', comment, "\n\n"));
}

// Empty unless the definition is a top-level name.
std::string describe_declaration(const Analysis& analysis, sql::Span definition) {
  const sql::Declarations& declarations = *analysis.occurrences.declarations;
  std::string text;
  for (const sql::Declarations::Names* names : {&declarations.names, &declarations.routines}) {
    const auto found = names->find(analysis.sources().text_of(definition));
    if (!text.empty() || found == names->end() || found->second.declaration->name.span != definition)
      continue;
    const sql::Entity& entity = found->second;
    for (const sql::Entity& each :
         entity.overloads.empty() ? std::span(&entity, 1) : std::span(entity.overloads)) {
      text +=
          with_comment(analysis.sources(), each.declaration->name.span,
                       heading_of(analysis.sources(), *each.declaration, names == &declarations.routines));
    }
    if (const planner::Explanation* plan =
            analysis.compilation ? plan_of(*analysis.compilation, entity) : nullptr)
      text += code_block("text", planner::to_text(*plan, false));
  }
  return text;
}

std::string type_at(const Analysis& analysis, sql::Span place) {
  const auto found = analysis.occurrences.by_place.find(place);
  return found != analysis.occurrences.by_place.end() ? found->second.type : "";
}

}  // namespace

Result<Json> hover(Workspace& workspace, const Json& parameters) {
  const Cursor cursor(workspace, parameters);
  const Analysis& analysis = cursor.document.analysis;
  if (cursor.definition == sql::Span()) return Json();
  std::string text = describe_declaration(analysis, cursor.definition);
  if (text.empty()) {
    std::string type = type_at(analysis, cursor.word);
    if (type.empty()) type = type_at(analysis, cursor.definition);
    text = with_comment(cursor.sources(), cursor.definition,
                        concat(cursor.sources().text_of(cursor.definition), type.empty() ? "" : ": ", type));
  }
  return Json{{"contents", {{"kind", "markdown"}, {"value", text}}},
              {"range", range_of(cursor.sources(), cursor.word)}};
}

// It needs no analysis of the text as it stands, which is likely to be unfinished.
Result<Json> complete(Workspace& workspace, const Json& parameters) {
  const std::string path = document_path(parameters);
  TIDEPOOL_TRY_VALUE(text, workspace.read(path));
  sql::Sources sources;
  const std::uint32_t file = sources.add(path, std::move(text), 1);
  const std::uint32_t offset = offset_of(sources, file, parameters.at("position"));
  const std::string root = workspace.roots_of(path).front();
  const sql::Completions found =
      sql::complete(sources.text(file), offset, [&](std::string draft, sql::Diagnostics& diagnostics) {
        workspace.bind(root, {{path, std::move(draft)}}, diagnostics, nullptr);
      });
  const Json range = range_of(sources, {file, static_cast<std::uint32_t>(found.begin), offset});
  Json items = Json::array();
  for (const std::string& name : found.names)
    items.push_back({{"label", name}, {"textEdit", {{"range", range}, {"newText", name}}}});
  return items;
}

}  // namespace tidepool::lsp
