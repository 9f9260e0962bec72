// Replays the fuzzers' seeds, and the inputs that once broke something. Those named `refused-*` must be
// refused, and the rest accepted.
#include <doctest/doctest.h>

#include <filesystem>

#include "src/base/files.h"
#include "tests/fuzz/targets.h"

namespace tidepool::fuzz {
namespace {

TEST_CASE("each kept input is accepted or refused as its name says") {
  const std::filesystem::path inputs = TIDEPOOL_SOURCE_DIR "/tests/fuzz/inputs";
  for (const Target& target : kTargets) {
    for (const auto& file : std::filesystem::directory_iterator(inputs / target.name)) {
      const std::string path = file.path().string();
      CAPTURE(path);
      CHECK(target.run(*read_file(path)) != file.path().filename().string().starts_with("refused-"));
    }
  }
}

}  // namespace
}  // namespace tidepool::fuzz
