// The files that an editor has open or near at hand, and what the compiler makes of them.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/compiler/driver/compilation.h"

namespace tidepool::lsp {

/// Texts by their paths.
using Texts = std::map<std::string, std::string>;

/// One schema, errors or not.
struct Analysis {
  sql::Diagnostics diagnostics;
  sql::Occurrences occurrences;
  /// Null if it has errors.
  std::shared_ptr<const compiler::Compilation> compilation;

  const sql::Sources& sources() const { return *diagnostics.sources(); }
  std::optional<std::uint32_t> find_file(const std::string& path) const;
};

/// A file, in the schema that it is part of.
struct Document {
  const Analysis& analysis;
  std::uint32_t file = 0;
};

/// An imported file often means nothing alone, so each is compiled from a *root*: a file that leads to it by
/// imports, and that nothing imports.
class Workspace {
 public:
  /// Looks for schemas in it, and below.
  void add_folder(const std::string& folder);
  /// The editor's text takes the place of the file's, until it is closed.
  void edit(const std::string& path, std::string text);
  void close(const std::string& path);
  /// For a file that may have changed on disk.
  void refresh(const std::string& path);

  const Texts& open_texts() const { return open_; }
  std::vector<std::string> known_files() const;
  Result<std::string> read(const std::string& path) const;

  /// The nearest comes first, and there is at least one.
  std::vector<std::string> roots_of(const std::string& path) const;
  /// These two last until the next change.
  const Analysis& analyse(const std::string& root);
  Document document(const std::string& path);
  /// Only binds, with `drafts` in place of those files. `occurrences` may be null.
  std::optional<sql::Schema> bind(const std::string& root, const Texts& drafts, sql::Diagnostics& diagnostics,
                                  sql::Occurrences* occurrences) const;

 private:
  void look_in(const std::string& folder, int levels);

  Texts open_;
  std::map<std::string, std::vector<std::string>> imports_;
  std::map<std::string, Analysis> analyses_;
};

}  // namespace tidepool::lsp
