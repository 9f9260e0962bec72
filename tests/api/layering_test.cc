// Each folder includes only from those below it, and each library's headers stay where they are needed.
#include <doctest/doctest.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace tidepool {
namespace {

using Prefixes = std::vector<std::string_view>;

struct Layer {
  std::string_view prefix;
  Prefixes others;
};

// What a folder may include besides itself and `tidepool/`. The first row that matches a file counts.
const Layer kMayUse[] = {
    {"include/", {}},
    {"src/base/", {}},
    {"storage/table/", {"src/base/"}},
    {"storage/ephemeral/", {"src/base/", "storage/table/"}},
    // A commit sends the events of its commands.
    {"storage/persistent/", {"src/base/", "storage/table/", "storage/ephemeral/packed_events.h"}},
    {"src/runtime/", {"src/base/", "storage/"}},
    {"src/import/", {"src/base/", "storage/", "src/runtime/"}},
    {"sql/", {"src/base/"}},
    {"planner/", {"src/base/", "sql/"}},
    {"src/compiler/ir/", {"src/base/"}},
    {"src/compiler/passes/", {"src/base/", "src/compiler/ir/"}},
    {"src/compiler/lower/", {"src/base/", "src/compiler/ir/", "planner/", "sql/"}},
    {"src/compiler/emit/", {"src/base/", "src/compiler/ir/"}},
    {"src/compiler/interpret/", {"src/base/", "src/compiler/ir/", "storage/", "src/runtime/"}},
    {"src/compiler/driver/",
     {"src/base/", "src/compiler/", "src/import/", "src/runtime/", "storage/", "planner/", "sql/"}},
    {"src/c/", {"src/", "storage/", "planner/", "sql/"}},
    {"src/inspector/", {"src/", "storage/", "planner/", "sql/"}},
    {"tools/", {"src/", "storage/", "planner/", "sql/"}},
};

// Where a library's headers may be included.
const Layer kConfined[] = {
    {"sqlite3", {"storage/persistent/"}},
    {"absl/", {"src/", "storage/", "planner/", "sql/", "tools/"}},
    {"xxhash", {"src/", "storage/"}},
    {"utf8proc", {"src/base/"}},
    {"nlohmann/", {"src/import/json/", "src/inspector/", "tools/"}},
    {"httplib.h", {"src/inspector/"}},
    {"windows.h", {"src/base/platform/windows/"}},
    {"unistd.h", {"src/base/platform/posix/"}},
    {"fcntl.h", {"src/base/platform/"}},
    {"sys/", {"src/base/platform/posix/"}},
    {"iconv.h", {"src/base/platform/posix/"}},
    {"hwy/", {"include/tidepool/detail/", "src/", "storage/"}},
};

bool starts_with_any(std::string_view path, const Prefixes& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return path.starts_with(prefix); });
}

// `line` is an #include.
bool may_include(std::string_view file, std::string_view line) {
  const std::size_t open = line.find_first_of("<\"");
  if (open == std::string_view::npos) return true;
  const std::string_view header = line.substr(open + 1);
  if (line[open] == '<') {
    return std::ranges::all_of(kConfined, [&](const Layer& rule) {
      return !header.starts_with(rule.prefix) || starts_with_any(file, rule.others);
    });
  }
  const auto* rule =
      std::ranges::find_if(kMayUse, [&](const Layer& row) { return file.starts_with(row.prefix); });
  return rule != std::end(kMayUse) &&
         (starts_with_any(header, {"tidepool/", rule->prefix}) || starts_with_any(header, rule->others));
}

// The files that may ask which system, processor or compiler it is, or use what only one of them has.
const Prefixes kPlatformLayer = {
    "src/base/platform/", "include/tidepool/c.h", "include/tidepool/detail/compiler.h",
    "include/tidepool/detail/exact_floats.h", "include/tidepool/detail/generated_warnings.h"};

// Text outside ASCII would need MSVC's `/utf-8`.
bool is_portable(std::string_view file, std::string_view line) {
  const Prefixes marks = {"_WIN32",     "_MSC_VER",       "__GNUC__",   "__clang__",   "__linux__",
                          "__wasm__",   "__EMSCRIPTEN__", "__x86_64__", "__aarch64__", "__int128",
                          "__builtin_", "__attribute__",  "[[gnu::",    "#pragma GCC", "#pragma clang"};
  return std::ranges::none_of(line, [](char letter) { return (letter & 0x80) != 0; }) &&
         (starts_with_any(file, kPlatformLayer) || std::ranges::none_of(marks, [&](std::string_view mark) {
            return line.find(mark) != std::string_view::npos;
          }));
}

TEST_CASE("the layering refuses an include that goes up") {
  CHECK(may_include("planner/planner.cc", R"(#include "sql/bound.h")"));
  CHECK_FALSE(is_portable("sql/walk.cc", "#ifdef _WIN32"));
  CHECK_FALSE(may_include("sql/walk.cc", R"(#include "planner/planner.h")"));
  CHECK_FALSE(may_include("src/compiler/emit/api.cc", R"(#include "src/compiler/passes/passes.h")"));
  CHECK_FALSE(may_include("src/new_folder/a.cc", R"(#include "src/base/files.h")"));
  CHECK_FALSE(may_include("include/tidepool/detail/table.h", "#include <absl/numeric/int128.h>"));
}

TEST_CASE("every source file keeps to the layering") {
  const std::filesystem::path root = TIDEPOOL_SOURCE_DIR;
  int includes = 0;
  for (const char* folder : {"include", "planner", "sql", "src", "storage", "tools"}) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(root / folder)) {
      if (entry.path().extension() != ".h" && entry.path().extension() != ".cc") continue;
      const std::string file = entry.path().lexically_relative(root).generic_string();
      std::ifstream text(entry.path());
      for (std::string line; std::getline(text, line);) {
        if (!is_portable(file, line)) FAIL_CHECK(file, ": ", line);
        if (!line.starts_with("#include")) continue;
        ++includes;
        CHECK_MESSAGE(may_include(file, line), file, ": ", line);
      }
    }
  }
  CHECK(includes > 1000);
}

}  // namespace
}  // namespace tidepool
