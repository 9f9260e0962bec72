// Outlines, from the syntax alone, so that a file with errors has one too.
#include <array>

#include "sql/bind/schema/declarations.h"
#include "sql/parse/parser.h"
#include "tools/lsp/requests.h"

namespace tidepool::lsp {
namespace {

namespace syntax = sql::syntax;

/// The protocol's numbers.
enum class SymbolKind : std::uint8_t {
  name_space = 3,
  table = 5,
  method = 6,
  field = 8,
  enumeration = 10,
  function = 12,
  variable = 13,
  constant = 14,
  enum_member = 22,
  structure = 23,
  event = 24,
};

SymbolKind kind_of(const syntax::Declaration& declaration) {
  using enum SymbolKind;
  // In the order of syntax::Declaration::Node.
  constexpr std::array kKinds = {variable,  variable, constant,   function,   enumeration,
                                 structure, table,    name_space, function,   method,
                                 function,  table,    function,   name_space, table};
  static_assert(kKinds.size() == std::variant_size_v<syntax::Declaration::Node>);
  const auto* rows = declaration.as<syntax::Table>();
  return rows != nullptr && rows->kind == TableKind::event ? event : kKinds[declaration.node.index()];
}

Json symbol(const sql::Sources& sources, const syntax::Name& name, SymbolKind kind, sql::Span whole) {
  return {
      {"name", name.text},
      {"kind", kind},
      {"selectionRange", range_of(sources, name.span)},
      {"range",
       range_of(sources, whole.begin <= name.span.begin && name.span.end <= whole.end ? whole : name.span)}};
}

Json outline_of(const std::string& path, std::string text, const sql::Callables& callables) {
  sql::Diagnostics diagnostics;
  const sql::Sources& sources = *diagnostics.sources();
  Json symbols = Json::array();
  if (text.size() > sql::kSourceBytes.most) return symbols;
  for (const syntax::Declaration& declaration :
       parse_file(diagnostics, diagnostics.add_file(path, std::move(text)), callables)) {
    if (declaration.name.text.empty()) continue;
    Json& parent =
        symbols.emplace_back(symbol(sources, declaration.name, kind_of(declaration), declaration.span));
    const auto add = [&](const auto& members, SymbolKind kind) {
      for (const auto& member : members) parent["children"].push_back(symbol(sources, member.name, kind, {}));
    };
    if (const auto* table = declaration.as<syntax::Table>()) add(table->columns, SymbolKind::field);
    if (const auto* more = declaration.as<syntax::TableExtension>())
      add(more->table.columns, SymbolKind::field);
    if (const auto* structure = declaration.as<syntax::Struct>()) add(structure->fields, SymbolKind::field);
    if (const auto* enumeration = declaration.as<syntax::Enum>())
      add(enumeration->members, SymbolKind::enum_member);
  }
  return symbols;
}

}  // namespace

Result<Json> list_document_symbols(Workspace& workspace, const Json& parameters) {
  const std::string path = document_path(parameters);
  TIDEPOOL_TRY_VALUE(text, workspace.read(path));
  const sql::Declarations* declarations = workspace.document(path).analysis.occurrences.declarations.get();
  return outline_of(path, std::move(text),
                    declarations != nullptr ? declarations->callables : sql::Callables());
}

Result<Json> list_workspace_symbols(Workspace& workspace, const Json& parameters) {
  const std::string wanted = fold_case(parameters.value("query", ""));
  Json found = Json::array();
  for (const std::string& path : workspace.known_files()) {
    Result<std::string> text = workspace.read(path);
    for (const Json& item : outline_of(path, text ? *std::move(text) : "", {})) {
      if (fold_case(item.at("name").get<std::string>()).find(wanted) == std::string::npos) continue;
      found.push_back({{"name", item.at("name")},
                       {"kind", item.at("kind")},
                       {"location", {{"uri", uri_of_path(path)}, {"range", item.at("selectionRange")}}}});
    }
  }
  return found;
}

}  // namespace tidepool::lsp
