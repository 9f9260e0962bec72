// Compiles random systems with the compiler that TIDEPOOL_CXX names, optimised and for every vector target,
// and checks each against the interpreter on each target that this processor has.
#include "tests/generated/random_systems.h"

#include <dlfcn.h>
#include <doctest/doctest.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "src/base/files.h"
#include "src/compiler/driver/console.h"
#include "src/compiler/driver/interpreted.h"
#include "src/compiler/emit/emitter.h"
#include "tests/support/targets.h"
#include "tidepool/detail/concat.h"

namespace tidepool::differential {
namespace {

using detail::concat;
using Open = void (*)(const Options&, std::optional<Database>&);

// The exit status that Meson shows as a skip.
constexpr int kSkipped = 77;

constexpr std::string_view kEntryPoint = R"(
#if HWY_ONCE
extern "C" void open_trial(const tidepool::Options& options, std::optional<tidepool::Database>& database) {
  database.emplace(*trial::Database::open(options));
}
#endif
)";

// GCC 12 crashed on these for AVX-512.
const std::vector<std::string> kKnownCases = {
    "from A a | set { a.a_long += a.maybe_sbyte ?? 0 }",
    "from A a | set { a.a_double += a.a_bool ? a.a_byte : a.with_byte.it }"};

// The folder is left behind if the compiler fails, to look into.
Open build(const std::string& compiler, const compiler::Compilation& compilation, const std::string& schema,
           std::uint32_t seed) {
  const std::string folder =
      std::filesystem::temp_directory_path() / concat("tidepool-systems-", getpid(), "-", seed);
  const Result<emit::Files> files = emit::generate(compiler::module_of(compilation), {"trial.tide", "trial"});
  REQUIRE(write_file(folder + "/trial.tide", schema).ok());
  REQUIRE(write_file(folder + "/trial.tide.h", files->header).ok());
  REQUIRE(write_file(folder + "/trial.tide.cc", concat(files->source, kEntryPoint)).ok());
  const std::string command = concat(
      "cd '", folder, "' && ", compiler,
      " -std=c++20 -O2 -ffp-contract=off -Wall -Wextra -Werror -fPIC -shared -I. " TIDEPOOL_HEADER_FLAGS
      " trial.tide.cc -o trial.so");
  REQUIRE_MESSAGE(std::system(command.c_str()) == 0, command);
  void* const library = dlopen((folder + "/trial.so").c_str(), RTLD_NOW);
  if (library == nullptr) FAIL(std::string(dlerror()));
  std::filesystem::remove_all(folder);
  return reinterpret_cast<Open>(dlsym(library, "open_trial"));
}

// The digest after each system, each run on the same rows.
std::vector<std::uint64_t> digests_of(const compiler::Compilation& compilation, const RandomSystems& trial,
                                      Database& database) {
  compiler::Console console(compilation, database);
  const auto run = [&](const std::string& statement) {
    const Status status = console.run({statement}).status();
    REQUIRE_MESSAGE(status.ok(), status.message());
  };
  for (const std::string& statement : trial.setup) run(statement);
  run(".snapshot");
  std::vector<std::uint64_t> digests;
  for (std::size_t i = 0; i < trial.systems.size(); ++i) {
    run(".restore");
    run(concat("set { Pick.which = ", i, " }"));
    run(".frames 1");
    digests.push_back(database.digest());
  }
  return digests;
}

void check_trial(const std::string& compiler, std::uint32_t seed, int systems) {
  const RandomSystems trial =
      make_random_systems(seed, systems, seed == 1 ? kKnownCases : std::vector<std::string>());
  sql::Diagnostics diagnostics;
  const auto compilation = compiler::compile("trial.tide", trial.schema, {}, diagnostics);
  REQUIRE_MESSAGE(compilation, diagnostics.render());
  const auto is_vectorised = [](const compiler::Routine& system) {
    return system.explanation.detail.find("; vectorised") != std::string::npos;
  };
  CHECK(std::count_if(compilation->systems.begin(), compilation->systems.end(), is_vectorised) > systems / 4);

  Database interpreted = *compiler::open_interpreted(compilation, {});
  const std::vector<std::uint64_t> expected = digests_of(*compilation, trial, interpreted);
  const Open open = build(compiler, *compilation, trial.schema, seed);
  testing::on_each_target([&](const std::string& target, bool force_scalar) {
    std::optional<Database> generated;
    open({.force_scalar = force_scalar}, generated);
    const std::vector<std::uint64_t> actual = digests_of(*compilation, trial, *generated);
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK_MESSAGE(actual[i] == expected[i], "seed ", seed, " on ", target, ": ", trial.systems[i]);
  });
}

TEST_CASE("random systems compile, and match the interpreter") {
  const char* const named = std::getenv("TIDEPOOL_CXX");
  const std::string compiler = named != nullptr ? named : "c++";
  if (std::system(concat(compiler, " --version >/dev/null 2>&1").c_str()) != 0) {
    std::printf("skipped: %s is not installed\n", compiler.c_str());
    std::exit(kSkipped);
  }
  if (std::getenv("TIDEPOOL_LONG") == nullptr) return check_trial(compiler, 1, 20);
  // TIDEPOOL_SEED runs one trial again.
  const char* const only = std::getenv("TIDEPOOL_SEED");
  if (only != nullptr)
    return check_trial(compiler, static_cast<std::uint32_t>(std::strtoul(only, nullptr, 10)), 80);
  for (std::uint32_t seed = 1; seed <= 12; ++seed) check_trial(compiler, seed, 80);
}

}  // namespace
}  // namespace tidepool::differential
