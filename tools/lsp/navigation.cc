// Definitions, references and renames, from the occurrences that the binder notes.
#include <algorithm>
#include <set>

#include "sql/bind/schema/declarations.h"
#include "sql/parse/lexer.h"
#include "sql/parse/loader.h"
#include "tools/lsp/requests.h"

namespace tidepool::lsp {
namespace {

using detail::concat;

/// A name in a file, apart from any one analysis.
struct Site {
  std::string path;
  std::uint32_t begin = 0;

  auto operator<=>(const Site&) const = default;  // NOLINT(modernize-use-nullptr)
};

Site site_of(const sql::Sources& sources, sql::Span span) {
  return {std::string(sources.name(span.file)), span.begin};
}

std::vector<sql::Span> uses_of(const Site& definition, const sql::Sources& sources,
                               const sql::Occurrences& occurrences) {
  std::vector<sql::Span> uses;
  for (const auto& [place, occurrence] : occurrences.by_place) {
    if (occurrence.definition.begin == definition.begin &&
        sources.name(occurrence.definition.file) == definition.path)
      uses.push_back(place);
  }
  return uses;
}

// In every schema that has the definition, as the protocol's locations.
std::map<Site, Json> all_uses_of(Workspace& workspace, const Site& definition) {
  std::map<Site, Json> uses;
  for (const std::string& root : workspace.roots_of(definition.path)) {
    const Analysis& analysis = workspace.analyse(root);
    for (const sql::Span use : uses_of(definition, analysis.sources(), analysis.occurrences))
      uses.emplace(site_of(analysis.sources(), use), location_of(analysis.sources(), use));
  }
  return uses;
}

// A declaration with a syntax error is not bound, but the top-level names in it can still be told.
sql::Span find_by_name(const Analysis& analysis, std::string_view name) {
  const sql::Declarations* declarations = analysis.occurrences.declarations.get();
  if (declarations == nullptr || !analysis.diagnostics.has_errors()) return {};
  for (const sql::Declarations::Names* names : {&declarations->names, &declarations->routines}) {
    if (const auto found = names->find(name); found != names->end())
      return found->second.declaration->name.span;
  }
  return {};
}

Status check_may_rename(const Cursor& cursor) {
  if (cursor.definition == sql::Span()) return {Code::refused, "this is no name that the schema declares"};
  return {};
}

// The new name might hide another or be hidden, or a use might have been missed, so the result is bound to
// see.
Status check_renamed(Workspace& workspace, const Site& definition, const std::map<Site, Json>& uses,
                     std::size_t old_size, const std::string& name) {
  const std::vector<std::string> roots = workspace.roots_of(definition.path);
  Texts drafts;
  for (const std::string& root : roots) {
    const Analysis& analysis = workspace.analyse(root);
    if (analysis.diagnostics.has_errors())
      return {Code::refused,
              concat("`", root, "` has errors, which may hide uses of the name; mend those first")};
    for (std::uint32_t file = 0; file < analysis.sources().size(); ++file)
      drafts.emplace(analysis.sources().name(file), analysis.sources().text(file));
  }
  Site moved = definition;
  std::for_each(uses.rbegin(), uses.rend(), [&](const auto& use) {
    drafts[use.first.path].replace(use.first.begin, old_size, name);
    if (use.first.path == definition.path && use.first.begin < definition.begin)
      moved.begin += static_cast<std::uint32_t>(name.size() - old_size);
  });
  for (const std::string& root : roots) {
    const Analysis& before = workspace.analyse(root);
    Analysis after;
    workspace.bind(root, drafts, after.diagnostics, &after.occurrences);
    for (const sql::Diagnostic& item : after.diagnostics.items()) {
      if (item.severity() == sql::Severity::error)
        return {Code::refused,
                concat("with that name, ", after.diagnostics.where(item.span), ": ", item.message)};
    }
    if (uses_of(moved, after.sources(), after.occurrences).size() !=
        uses_of(definition, before.sources(), before.occurrences).size())
      return {Code::refused,
              concat("something else is called `", name, "` where this is in scope; choose another name")};
  }
  return {};
}

}  // namespace

std::string document_path(const Json& parameters) {
  return path_of_uri(parameters.at("textDocument").at("uri").get<std::string>());
}

Cursor::Cursor(Workspace& workspace, const Json& parameters)
    : path(document_path(parameters)),
      document(workspace.document(path)),
      offset(offset_of(sources(), document.file, parameters.at("position"))) {
  const std::string_view text = sources().text(document.file);
  const std::uint32_t start = offset + (text.substr(offset).starts_with('@') ? 1 : 0);
  word = {document.file, start, start};
  while (word.begin > 0 && sql::is_word_character(text[word.begin - 1])) --word.begin;
  while (word.end < text.size() && sql::is_word_character(text[word.end])) ++word.end;
  const auto found = document.analysis.occurrences.by_place.find(word);
  definition = found != document.analysis.occurrences.by_place.end()
                   ? found->second.definition
                   : find_by_name(document.analysis, sources().text_of(word));
}

Result<Json> find_definition(Workspace& workspace, const Json& parameters) {
  const Cursor cursor(workspace, parameters);
  for (const std::string& imported :
       sql::imports_of(cursor.path, cursor.sources().line_of(cursor.word).text)) {
    if (const std::optional<std::uint32_t> file = cursor.document.analysis.find_file(imported))
      return location_of(cursor.sources(), {*file});
  }
  return cursor.definition != sql::Span() ? location_of(cursor.sources(), cursor.definition) : Json();
}

Result<Json> find_references(Workspace& workspace, const Json& parameters) {
  const Cursor cursor(workspace, parameters);
  Json locations = Json::array();
  if (cursor.definition == sql::Span()) return locations;
  const Site definition = site_of(cursor.sources(), cursor.definition);
  const bool has_definition = parameters.value("/context/includeDeclaration"_json_pointer, true);
  for (const auto& [site, location] : all_uses_of(workspace, definition)) {
    if (has_definition || site != definition) locations.push_back(location);
  }
  return locations;
}

Result<Json> prepare_rename(Workspace& workspace, const Json& parameters) {
  const Cursor cursor(workspace, parameters);
  TIDEPOOL_TRY(check_may_rename(cursor));
  return range_of(cursor.sources(), cursor.word);
}

Result<Json> rename(Workspace& workspace, const Json& parameters) {
  const Cursor cursor(workspace, parameters);
  TIDEPOOL_TRY(check_may_rename(cursor));
  const auto name = parameters.at("newName").get<std::string>();
  if (const sql::Token token = sql::Lexer(name).next();
      token.kind != sql::TokenKind::word || token.text != name)
    return Status(Code::invalid_argument,
                  "a name has ASCII letters, digits and `_`, and starts with no digit");
  const Site definition = site_of(cursor.sources(), cursor.definition);
  const std::map<Site, Json> uses = all_uses_of(workspace, definition);
  TIDEPOOL_TRY(check_renamed(workspace, definition, uses, cursor.word.end - cursor.word.begin, name));
  Json changes = Json::object();
  for (const auto& [site, location] : uses)
    changes[uri_of_path(site.path)].push_back({{"range", location.at("range")}, {"newText", name}});
  return Json{{"changes", changes}};
}

}  // namespace tidepool::lsp
