// Pins the public API: surface.txt has a line for each declaration outside `detail` and private sections.
// After a deliberate change, run this with TIDEPOOL_RECORD=1 and review the difference.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "src/compiler/driver/compilation.h"
#include "src/compiler/emit/names.h"

namespace tidepool::testing {
namespace {

using Tokens = std::vector<std::string>;

bool is_word_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

// Of the preprocessor's lines, only the name of a macro is kept, as a declaration.
Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  for (std::size_t at = 0, end = 1; at < text.size(); at = end, end = at + 1) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("//") || rest[0] == '#') {
      end = text.find('\n', at);
      while (text[end - 1] == '\\') end = text.find('\n', end + 1);
      if (rest.starts_with("#define"))
        tokens.insert(tokens.end(), {std::string(rest.substr(0, rest.find_first_of(" \n(", 8))), ";"});
    } else if (rest.starts_with("/*")) {
      end = text.find("*/", at) + 2;
    } else if (rest[0] != ' ' && rest[0] != '\n') {
      if (rest[0] == '"') end = text.find('"', end) + 1;
      if (rest.starts_with("::")) ++end;
      while (is_word_letter(rest[0]) && (is_word_letter(text[end]) || text[end] == '\'')) ++end;
      tokens.emplace_back(text.substr(at, end - at));
    }
  }
  return tokens;
}

class SurfaceReader {
 public:
  explicit SurfaceReader(std::string_view header) : tokens_(tokens_of(header)) { read_scope("", true); }

  Tokens lines;

 private:
  static std::string spell(const Tokens& tokens) {
    std::string text;
    for (const std::string& token : tokens) {
      const bool is_word = is_word_letter(token[0]);
      const bool is_apart =
          !text.empty() &&
          (text.back() == ',' ||
           (is_word && (is_word_letter(text.back()) ||
                        std::string_view(">&*)").find(text.back()) != std::string_view::npos)));
      text += (is_apart ? " " : "") + token;
    }
    return text;
  }

  // Those up to the bracket that closes the one just taken, with it.
  Tokens take_rest(const std::string& open, const std::string& close) {
    Tokens taken;
    for (int depth = 1; depth > 0; ++next_) {
      depth += tokens_.at(next_) == open ? 1 : tokens_[next_] == close ? -1 : 0;
      taken.push_back(tokens_[next_]);
    }
    return taken;
  }

  // The keyword that makes `head` start a scope, past any template parameters.
  static Tokens::const_iterator scope_keyword(const Tokens& head) {
    int depth = 0;
    return std::find_if(head.begin(), head.end(), [&](const std::string& token) {
      depth += token == "<" ? 1 : token == ">" ? -1 : 0;
      return depth == 0 && (token == "namespace" || token == "extern" || token == "class" ||
                            token == "struct" || token == "enum");
    });
  }

  // Reads what follows a `{`. Returns whether that ended the declaration.
  bool read_braces(Tokens& head, bool is_function, const std::string& scope, bool is_public) {
    const auto keyword = scope_keyword(head);
    if (keyword != head.end() && (*keyword == "namespace" || *keyword == "extern")) {
      read_scope(scope, is_public, head.back() == "detail" || !is_public);
      head.clear();
    } else if (keyword != head.end() && *keyword != "enum") {
      if (is_public) lines.push_back(scope + spell(head));
      const std::string name = *std::find_if(
          keyword + 1, head.cend(), [](const std::string& token) { return std::isupper(token[0]) != 0; });
      read_scope(scope + name + ": ", *keyword == "struct", !is_public);
      head.clear();
      while (tokens_.at(next_) != ";") ++next_;
    } else if (const Tokens body = take_rest("{", "}"); !is_function || head.back() == "=") {
      head.emplace_back("{");
      head.insert(head.end(), body.begin(), body.end());
      return false;
    }
    return true;
  }

  void read_scope(const std::string& scope, bool is_public, bool is_hidden = false) {
    Tokens head;
    // Once a function's parameters have been read, and once its member initialisers have begun.
    bool is_function = false;
    bool is_initialising = false;
    while (next_ < tokens_.size()) {
      const std::string token = tokens_[next_++];
      if (token == "}") return;
      if (token == "public" && head.empty()) is_public = true;
      if ((token == "private" || token == "protected") && head.empty()) is_public = false;
      if (head.empty() && next_ < tokens_.size() && tokens_[next_] == ":") {
        ++next_;
      } else if (token == "{" && is_initialising && is_word_letter(tokens_[next_ - 2][0])) {
        take_rest("{", "}");
      } else if (token == ";" ||
                 (token == "{" && read_braces(head, is_function, scope, is_public && !is_hidden))) {
        if (is_public && !is_hidden && !head.empty()) lines.push_back(scope + spell(head));
        head.clear();
        is_function = is_initialising = false;
      } else if (token != "{") {
        is_initialising |= is_function && token == ":";
        Tokens group = token == "(" ? take_rest("(", ")") : Tokens();
        group.insert(group.begin(), token);
        if (!is_initialising) head.insert(head.end(), group.begin(), group.end());
        is_function |= token == "(";
      }
    }
  }

  Tokens tokens_;
  std::size_t next_ = 0;
};

std::map<std::string, std::string> public_headers() {
  std::map<std::string, std::string> headers;
  for (const auto& file : std::filesystem::directory_iterator(TIDEPOOL_SOURCE_DIR "/include/tidepool")) {
    if (file.is_regular_file())
      headers[file.path().filename().string()] = *compiler::read_source(file.path().string());
  }
  return headers;
}

TEST_CASE("the public surface is the one on record") {
  const std::string path = TIDEPOOL_SOURCE_DIR "/tests/api/surface.txt";
  std::string actual;
  for (const auto& [name, text] : public_headers()) {
    for (const std::string& line : SurfaceReader(text).lines)
      actual.append(name).append(": ").append(line) += '\n';
  }
  if (std::getenv("TIDEPOOL_RECORD") != nullptr) std::ofstream(path, std::ios::binary) << actual;
  const std::string recorded = *compiler::read_source(path);
  const auto differs = std::mismatch(actual.begin(), actual.end(), recorded.begin(), recorded.end()).first;
  const std::size_t line = actual.rfind('\n', differs - actual.begin()) + 1;
  CHECK_MESSAGE((actual == recorded),
                "if that is meant, run with TIDEPOOL_RECORD=1. It differs from: ", actual.substr(line, 200));
}

TEST_CASE(
    "no routine of a schema can hide a method that Database was released with, and no other is renamed") {
  const Tokens released = {"adopt_thread",  "backup",    "catalog",       "clone",
                           "decode",        "destroy",   "destroy_many",  "digest",
                           "each",          "encode",    "flush",         "frame",
                           "in_scene",      "is_alive",  "memory_report", "migration_report",
                           "move_to_scene", "observe",   "open",          "reset_frame_state",
                           "resolve",       "restore",   "scene_of",      "scenes",
                           "singleton",     "snapshot",  "spawn",         "spawn_many",
                           "statistics",    "subscribe", "table",         "transaction",
                           "unload_scene"};
  std::size_t renamed = 0;
  std::set<std::string> methods;
  for (const std::string& line : SurfaceReader(public_headers()["database.h"]).lines) {
    // A result's type may have brackets of its own.
    constexpr std::string_view kDeduced = "decltype(auto)";
    const std::size_t deduced = line.find(kDeduced);
    const std::size_t end = line.find('(', deduced != std::string::npos ? deduced + kDeduced.size() : 0);
    if (!line.starts_with("Database: ") || end == std::string::npos) continue;
    const std::size_t start = line.rfind(' ', end) + 1;
    methods.insert(line.substr(start, end - start));
  }
  methods.erase("Database");
  for (const std::string& method : methods) {
    const bool is_released = std::ranges::binary_search(released, method);
    CHECK(emit::cpp_name(method, emit::NameScope::database) == method + (is_released ? "_" : ""));
    renamed += is_released ? 1 : 0;
  }
  CHECK(renamed == released.size());
}

}  // namespace
}  // namespace tidepool::testing
