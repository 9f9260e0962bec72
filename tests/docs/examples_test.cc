// Keeps the manual honest: each C++ example is taken from a file that the build compiles, a page's
// other schema examples compile together, and each link leads somewhere.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "src/base/files.h"
#include "src/compiler/driver/compilation.h"

namespace tidepool {
namespace {

namespace fs = std::filesystem;

const fs::path kRoot = TIDEPOOL_SOURCE_DIR;

std::string text_of(const fs::path& path) { return *read_file(path.string()); }

std::string without_spaces(std::string text) {
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
  return text;
}

std::vector<fs::path> pages() {
  std::vector<fs::path> found = {kRoot / "README.md", kRoot / "third_party/README.md"};
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(kRoot / "docs")) {
    if (entry.path().extension() == ".md") found.push_back(entry.path());
  }
  return found;
}

std::vector<std::string> examples_in(const fs::path& page, const std::string& language) {
  std::vector<std::string> examples;
  std::istringstream lines(text_of(page));
  bool inside = false;
  for (std::string line; std::getline(lines, line);) {
    if (inside && line != "```") {
      examples.back() += line + "\n";
    } else if ((inside = line == "```" + language)) {
      examples.emplace_back();
    }
  }
  return examples;
}

bool is_excerpt(const std::string& example) {
  static const std::string sources = [] {
    std::string all;
    for (const char* folder : {"examples", "tests"}) {
      for (const fs::directory_entry& entry : fs::recursive_directory_iterator(kRoot / folder)) {
        if (entry.is_regular_file()) all += without_spaces(text_of(entry.path()));
      }
    }
    return all;
  }();
  return sources.find(without_spaces(example)) != std::string::npos;
}

TEST_CASE("the examples are real code") {
  std::size_t count = 0;
  for (const fs::path& page : pages()) {
    CAPTURE(page);
    for (const char* language : {"cpp", "c", "cmake", "meson"}) {
      for (const std::string& example : examples_in(page, language)) {
        CHECK_MESSAGE(is_excerpt(example), example);
        ++count;
      }
    }
    // The language's pages are one schema, which tests/sql/docs_test.cc compiles.
    if (page.parent_path().filename() == "language") continue;
    std::string schema;
    for (const std::string& example : examples_in(page, "tide")) {
      if (!is_excerpt(example)) schema += example;
    }
    sql::Diagnostics diagnostics;
    CHECK_MESSAGE(compiler::compile("examples", schema, {}, diagnostics), diagnostics.render());
  }
  CHECK(count > 0);
}

TEST_CASE("links lead to files, and the README lists every page") {
  for (const fs::path& page : pages()) {
    const std::string text = text_of(page);
    for (std::size_t at = text.find("]("); at != std::string::npos; at = text.find("](", at + 1)) {
      const std::string target = text.substr(at + 2, text.find_first_of(")#", at) - at - 2);
      const bool is_link = target.find_first_of(" :") == std::string::npos;
      if (is_link)
        CHECK_MESSAGE(fs::exists(page.parent_path() / target), page.string(), " links to ", target);
    }
    const std::string link = "(" + fs::relative(page, kRoot).generic_string() + ")";
    if (page.parent_path() != kRoot && page.parent_path().filename() != "language")
      CHECK_MESSAGE(text_of(kRoot / "README.md").find(link) != std::string::npos, link);
  }
}

}  // namespace
}  // namespace tidepool
