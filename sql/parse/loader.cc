// Follows imports depth first.
#include "sql/parse/loader.h"

#include <filesystem>
#include <set>
#include <utility>

#include "sql/parse/lexer.h"
#include "sql/parse/parser.h"
#include "sql/wording.h"

namespace tidepool::sql {
namespace {

std::string normalise(const std::filesystem::path& path) { return path.lexically_normal().generic_string(); }

class Loader {
 public:
  Loader(const FileReader& read_import, Diagnostics& diagnostics)
      : read_import_(read_import), diagnostics_(diagnostics) {}

  void load(const std::string& name, std::string text, std::size_t depth) {
    seen_.insert(normalise(name));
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
    for (syntax::Declaration& declaration : parse_file(diagnostics_, file)) {
      const auto* import = declaration.as<syntax::Import>();
      if (import == nullptr) {
        loaded_.declarations.push_back(std::move(declaration));
        continue;
      }
      loaded_.source += source.substr(copied, declaration.span.begin - copied);
      copied = declaration.span.end;
      follow(normalise(std::filesystem::path(name).parent_path() / import->path), declaration.span,
             depth + 1);
    }
    loaded_.source += source.substr(copied);
    // An imported file may end in a comment, which must not swallow the rest of the importing line.
    if (depth > 0 && !source.ends_with('\n')) loaded_.source += '\n';
  }

  LoadedSchema finish() && { return std::move(loaded_); }

 private:
  void follow(const std::string& path, Span span, std::size_t depth) {
    if (abandoned_ || bytes_ > kSourceBytes.most || !seen_.insert(path).second) return;
    if (!diagnostics_.check_limit(kNesting, depth, span)) {
      abandoned_ = true;
      loaded_.complete = false;
      return;
    }
    Result<std::string> text =
        read_import_ ? read_import_(path) : Status(Code::refused, "imports are not available here");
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
  std::size_t bytes_ = 0;
  bool abandoned_ = false;
};

}  // namespace

LoadedSchema load_schema(std::string file_name, std::string text, const FileReader& read_import,
                         Diagnostics& diagnostics) {
  Loader loader(read_import, diagnostics);
  loader.load(file_name, std::move(text), 0);
  return std::move(loader).finish();
}

}  // namespace tidepool::sql
