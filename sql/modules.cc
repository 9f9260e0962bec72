// Both work on the syntax, so the binder sees each table whole.
#include "sql/modules.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "sql/wording.h"
#include "src/base/origins.h"
#include "src/base/platform/system.h"

namespace tidepool::sql {
namespace {

// Their meaning cannot come and go with a file.
void refuse_structural_columns(const syntax::Table& addition, Diagnostics& diagnostics) {
  for (const syntax::Field& column : addition.columns) {
    for (const syntax::Attribute& attribute : column.attributes) {
      const std::string& name = attribute.name.text;
      if (name != "@id" && name != "@key" && name != "@parent") continue;
      diagnostics.report(Problem::misplaced_option, attribute.name.span,
                         concat("`extend table` cannot add a column with ", quote(name)),
                         "declare that column in the table itself");
    }
  }
}

}  // namespace

std::string list_origins(const std::vector<syntax::Declaration>& declarations, const std::string& root,
                         std::size_t mods, const Diagnostics& diagnostics) {
  std::map<std::uint32_t, detail::Origin> origins;
  for (const syntax::Declaration& declaration : declarations) {
    const std::string& table = declaration.name.text;
    if (declaration.as<syntax::Table>() != nullptr) origins[declaration.span.file].names.insert(table);
    if (const auto* extension = declaration.as<syntax::TableExtension>()) {
      for (const syntax::Field& column : extension->table.columns)
        origins[declaration.span.file].names.insert(concat(table, ".", column.name.text));
    }
  }
  std::string text;
  for (auto& [file, origin] : origins) {
    const std::filesystem::path path = detail::path_of(diagnostics.file_name(file)).lexically_normal();
    const std::filesystem::path relative =
        path.lexically_relative(detail::path_of(root).lexically_normal().parent_path());
    origin.file = detail::text_of(relative.empty() ? path.filename() : relative);
    origin.is_mod = file + mods >= diagnostics.sources()->size();
    text += origin.line();
  }
  return origins.size() > 1 ? text : "";
}

void extend_tables(std::vector<syntax::Declaration>& declarations, Diagnostics& diagnostics) {
  std::map<std::string_view, syntax::Declaration::Node*> named;
  for (syntax::Declaration& declaration : declarations) {
    if (declaration.as<syntax::Table>() != nullptr || declaration.as<syntax::Broken>() != nullptr)
      named.emplace(declaration.name.text, &declaration.node);
  }
  for (syntax::Declaration& declaration : declarations) {
    auto* const extension = std::get_if<syntax::TableExtension>(&declaration.node);
    if (extension == nullptr) continue;
    const syntax::Name& name = declaration.name;
    const auto found = named.find(name.text);
    if (found == named.end()) {
      diagnostics.report(Problem::unknown_table, name.span,
                         concat("there is no table ", quote(name.text), " to extend"),
                         "import the file that declares it");
      continue;
    }
    auto* const table = std::get_if<syntax::Table>(found->second);
    if (table == nullptr) continue;
    if (table->kind == TableKind::event) {
      diagnostics.report(Problem::not_supported, name.span, "an event table cannot be extended",
                         "declare another event, and send that too");
      continue;
    }
    refuse_structural_columns(extension->table, diagnostics);
    std::ranges::move(extension->table.columns, std::back_inserter(table->columns));
    std::ranges::move(extension->table.attributes, std::back_inserter(table->attributes));
    diagnostics.check_limit(kColumns, table->columns.size(), name.span);
  }
}

}  // namespace tidepool::sql
