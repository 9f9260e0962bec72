// Follows imports depth first.
#include "sql/parse/loader.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>

#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"
#include "sql/wording.h"
#include "src/base/platform/system.h"

namespace tidepool::sql {
namespace {

std::string normalise(const std::filesystem::path& path) { return detail::text_of(path.lexically_normal()); }

std::string path_of_import(const std::string& importer, const std::string& path) {
  return normalise(detail::path_of(importer).parent_path() / detail::path_of(path));
}

std::optional<std::string> imported_by(const std::string& importer, const Token& keyword, const Token& path) {
  if (path.kind != TokenKind::string || !keyword.is("import")) return std::nullopt;
  return path_of_import(importer, decode_literal(path).value_or(""));
}

class Loader {
 public:
  Loader(const FileReader& read_import, Diagnostics& diagnostics)
      : read_import_(read_import), diagnostics_(diagnostics) {}

  // A file cannot be parsed until all the names that are steps are known, wherever they are declared.
  void find_callables(const std::string& name, std::string_view text, std::span<const SourceFile> mods) {
    std::multimap<std::string, std::string> declared;
    // The first file is not read again, even if another imports it.
    texts_.emplace(normalise(detail::path_of(name)), std::string());
    skim(name, text, 0, declared);
    for (const SourceFile& mod : mods) skim(mod.name, mod.text, kNesting.most, declared);
    const auto is_function = [&](const std::string& word) {
      const auto [first, last] = declared.equal_range(word);
      return std::any_of(first, last, [](const auto& entry) { return entry.second == "fn"; }) ||
             std::ranges::count(all_operations(), word, &OperationInfo::name) != 0;
    };
    declared.emplace("print", "command");
    for (const auto& [word, keyword] : declared) {
      if (keyword == "procedure" || (keyword == "command" && !is_function(word)))
        loaded_.callables.insert(word);
    }
  }

  void load(const std::string& name, std::string text, std::size_t depth) {
    seen_.insert(normalise(detail::path_of(name)));
    loaded_.files.push_back(name);
    bytes_ += text.size();
    if (bytes_ > kSourceBytes.most) text.clear();
    // Saves, plans and generated code carry pieces of this text, and their readers split it at LF.
    const std::uint32_t file = diagnostics_.add_file(name, with_line_feeds(text));
    if (!diagnostics_.check_limit(kSourceBytes, bytes_, {.file = file})) {
      loaded_.complete = false;
      return;
    }
    const std::string_view source = diagnostics_.file_text(file);
    std::size_t copied = 0;
    const auto copy_until = [&](std::size_t end) {
      const auto begin = static_cast<std::uint32_t>(copied);
      loaded_.source_runs.push_back({lines_ + 1, detail::text_of(detail::path_of(name).filename()),
                                     diagnostics_.locate({file, begin, begin}).line});
      append(source.substr(copied, end - copied));
    };
    for (syntax::Declaration& declaration : parse_file(diagnostics_, file, loaded_.callables)) {
      const auto* import = declaration.as<syntax::Import>();
      if (import == nullptr) {
        loaded_.declarations.push_back(std::move(declaration));
        continue;
      }
      copy_until(declaration.span.begin);
      copied = declaration.span.end;
      follow(path_of_import(name, import->path), declaration.span, depth + 1);
    }
    copy_until(source.size());
    // An imported file may end in a comment, which must not swallow the rest of the importing line.
    if (depth > 0 && !source.ends_with('\n')) append("\n");
  }

  void load_mod(const SourceFile& mod) {
    if (!loaded_.complete) return;
    if (!loaded_.source.ends_with('\n')) append("\n");
    follows_imports_ = false;
    load(mod.name, mod.text, 1);
  }

  LoadedSchema finish() && { return std::move(loaded_); }

 private:
  void append(std::string_view text) {
    loaded_.source += text;
    lines_ += static_cast<std::uint32_t>(std::ranges::count(text, '\n'));
  }

  Result<std::string>& read(const std::string& path) {
    if (const auto found = texts_.find(path); found != texts_.end()) return found->second;
    return texts_
        .emplace(path,
                 read_import_ ? read_import_(path) : Status(Code::refused, "imports are not available here"))
        .first->second;
  }

  void skim(const std::string& name, std::string_view text, std::size_t depth,
            std::multimap<std::string, std::string>& declared) {
    if ((skimmed_bytes_ += text.size()) > kSourceBytes.most) return;
    Lexer lexer(text.starts_with(kByteOrderMark) ? text.substr(kByteOrderMark.size()) : text);
    for (Token last, token = lexer.next(); token.kind != TokenKind::end;
         last = std::exchange(token, lexer.next())) {
      if (token.kind == TokenKind::word && token.level == 0 &&
          (last.is("procedure") || last.is("command") || last.is("fn")))
        declared.emplace(token.text, last.text);
      const std::optional<std::string> path = imported_by(name, last, token);
      if (path && depth < kNesting.most && skimmed_bytes_ <= kSourceBytes.most && !texts_.contains(*path) &&
          read(*path))
        skim(*path, *read(*path), depth + 1, declared);
    }
  }

  void follow(const std::string& path, Span span, std::size_t depth) {
    if (!follows_imports_ || bytes_ > kSourceBytes.most || !seen_.insert(path).second) return;
    if (!diagnostics_.check_limit(kNesting, depth, span)) {
      follows_imports_ = false;
      loaded_.complete = false;
      return;
    }
    Result<std::string>& text = read(path);
    if (text) return load(path, *std::move(text), depth);
    diagnostics_.report(Problem::import_failed, span,
                        concat("cannot import ", quote(path), ": ", text.status().message()),
                        "the path is taken from the folder of the file that imports it");
    loaded_.complete = false;
  }

  const FileReader& read_import_;
  Diagnostics& diagnostics_;
  LoadedSchema loaded_;
  std::set<std::string> seen_;
  std::map<std::string, Result<std::string>> texts_;
  std::size_t skimmed_bytes_ = 0;
  std::size_t bytes_ = 0;
  std::uint32_t lines_ = 0;
  bool follows_imports_ = true;
};

}  // namespace

std::vector<std::string> imports_of(const std::string& file_name, std::string_view text) {
  std::vector<std::string> paths;
  Lexer lexer(text);
  for (Token last, token = lexer.next(); token.kind != TokenKind::end;
       last = std::exchange(token, lexer.next())) {
    if (std::optional<std::string> path = imported_by(file_name, last, token))
      paths.push_back(*std::move(path));
  }
  return paths;
}

LoadedSchema load_schema(std::string file_name, std::string text, const FileReader& read_import,
                         std::span<const SourceFile> mods, Diagnostics& diagnostics) {
  Loader loader(read_import, diagnostics);
  loader.find_callables(file_name, text, mods);
  loader.load(file_name, std::move(text), 0);
  for (const SourceFile& mod : mods) loader.load_mod(mod);
  return std::move(loader).finish();
}

}  // namespace tidepool::sql
