// Keeps the graph of imports, and each root's analysis until any file changes.
#include "tools/lsp/workspace.h"

#include <algorithm>
#include <filesystem>

#include "sql/parse/loader.h"
#include "src/base/platform/system.h"

namespace tidepool::lsp {

std::optional<std::uint32_t> Analysis::find_file(const std::string& path) const {
  for (std::uint32_t file = 0; file < sources().size(); ++file) {
    if (sources().name(file) == path) return file;
  }
  return std::nullopt;
}

void Workspace::add_folder(const std::string& folder) {
  constexpr int kMostLevels = 16;
  look_in(folder, kMostLevels);
}

// A game's folder may have any number of assets.
void Workspace::look_in(const std::string& folder, int levels) {
  namespace fs = std::filesystem;
  constexpr std::size_t kMostEntries = 50'000;
  std::error_code ignored;
  fs::recursive_directory_iterator entry(detail::path_of(folder),
                                         fs::directory_options::skip_permission_denied, ignored);
  for (std::size_t count = 0; entry != fs::end(entry) && count < kMostEntries;
       entry.increment(ignored), ++count) {
    const std::string name = detail::text_of(entry->path().filename());
    if (entry.depth() >= levels || name.starts_with('.')) entry.disable_recursion_pending();
    if (name.ends_with(".tide") && entry->is_regular_file(ignored))
      refresh(detail::text_of(entry->path().lexically_normal()));
  }
}

void Workspace::edit(const std::string& path, std::string text) {
  const bool is_new = open_.insert_or_assign(path, std::move(text)).second;
  refresh(path);
  if (!is_new) return;
  const std::filesystem::path folder = detail::path_of(path).parent_path();
  for (const std::filesystem::path& near : {folder, folder.parent_path()}) look_in(detail::text_of(near), 0);
}

void Workspace::close(const std::string& path) {
  open_.erase(path);
  refresh(path);
}

void Workspace::refresh(const std::string& path) {
  analyses_.clear();
  if (const Result<std::string> text = read(path)) {
    imports_[path] = sql::imports_of(path, *text);
  } else {
    imports_.erase(path);
  }
}

std::vector<std::string> Workspace::known_files() const {
  std::vector<std::string> paths;
  paths.reserve(imports_.size());
  for (const auto& [path, imported] : imports_) paths.push_back(path);
  return paths;
}

Result<std::string> Workspace::read(const std::string& path) const {
  const auto found = open_.find(path);
  return found != open_.end() ? found->second : compiler::read_source(path);
}

std::vector<std::string> Workspace::roots_of(const std::string& path) const {
  std::vector<std::string> reached = {path};
  std::vector<std::string> roots;
  for (std::size_t next = 0; next < reached.size(); ++next) {
    bool is_imported = false;
    for (const auto& [importer, imported] : imports_) {
      if (std::ranges::count(imported, reached[next]) == 0) continue;
      is_imported = true;
      if (std::ranges::count(reached, importer) == 0) reached.push_back(importer);
    }
    if (!is_imported) roots.push_back(reached[next]);
  }
  // Files that only import each other all lead to the same schema.
  if (roots.empty()) roots.push_back(reached.back());
  return roots;
}

std::optional<sql::Schema> Workspace::bind(const std::string& root, const Texts& drafts,
                                           sql::Diagnostics& diagnostics,
                                           sql::Occurrences* occurrences) const {
  const sql::FileReader reader = [&](const std::string& path) {
    return drafts.contains(path) ? drafts.at(path) : read(path);
  };
  Result<std::string> text = reader(root);
  return sql::compile_schema(root, text ? *std::move(text) : "", reader, diagnostics,
                             {.occurrences = occurrences});
}

const Analysis& Workspace::analyse(const std::string& root) {
  const auto [entry, is_new] = analyses_.try_emplace(root);
  Analysis& analysis = entry->second;
  if (!is_new) return analysis;
  if (std::optional<sql::Schema> schema = bind(root, {}, analysis.diagnostics, &analysis.occurrences))
    analysis.compilation = compiler::compile(*std::move(schema), {}, analysis.diagnostics);
  return analysis;
}

// A mistake in the root may keep it from reaching the file.
Document Workspace::document(const std::string& path) {
  const Analysis& whole = analyse(roots_of(path).front());
  const std::optional<std::uint32_t> file = whole.find_file(path);
  return file ? Document{whole, *file} : Document{analyse(path)};
}

}  // namespace tidepool::lsp
