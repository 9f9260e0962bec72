// Compiles random systems with the compiler that TIDEPOOL_CXX names, optimised and for every vector target,
// and checks each against the interpreter on each target that this processor has. It then does the same with
// each pass switched off in turn.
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
#include "src/compiler/ir/print.h"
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

// `compiler` includes its flags. The folder is left behind if it fails, to look into.
Open build(const std::string& compiler, const compiler::Compilation& compilation, const std::string& schema) {
  static int builds = 0;
  const std::string folder =
      std::filesystem::temp_directory_path() / concat("tidepool-systems-", getpid(), "-", ++builds);
  const Result<emit::Files> files = emit::generate(compiler::module_of(compilation), {"trial.tide", "trial"});
  REQUIRE(write_file(folder + "/trial.tide", schema).ok());
  REQUIRE(write_file(folder + "/trial.tide.h", files->header).ok());
  REQUIRE(write_file(folder + "/trial.tide.cc", concat(files->source, kEntryPoint)).ok());
  const std::string command =
      concat("cd '", folder, "' && ", compiler,
             " -std=c++20 -ffp-contract=off -Wall -Wextra -Werror -fPIC -shared -I. '-I" TIDEPOOL_SOURCE_DIR
             "/include' -idirafter '" TIDEPOOL_HIGHWAY_HEADERS "' trial.tide.cc -o trial.so");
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
    // In its first frame, a system sees every tracked row as changed.
    run("from Watched w | filter w.id % 7 == 0 | set { w.x += 1 }");
    run(".frames 1");
    digests.push_back(database.digest());
  }
  return digests;
}

std::shared_ptr<compiler::Compilation> compile_trial(const RandomSystems& trial,
                                                     std::string_view disabled = {}) {
  compiler::Settings settings;
  settings.rules.verify();
  if (!disabled.empty()) REQUIRE(settings.disable(disabled));
  sql::Diagnostics diagnostics;
  auto compilation = compiler::compile("trial.tide", trial.schema, settings, diagnostics);
  REQUIRE_MESSAGE(compilation, diagnostics.render());
  return compilation;
}

std::vector<std::uint64_t> interpreted_digests(const std::shared_ptr<compiler::Compilation>& compilation,
                                               const RandomSystems& trial, const Options& options = {}) {
  Database database = *compiler::open_interpreted(compilation, options);
  return digests_of(*compilation, trial, database);
}

std::vector<std::uint64_t> generated_digests(const compiler::Compilation& compilation,
                                             const RandomSystems& trial, Open open, const Options& options) {
  std::optional<Database> database;
  open(options, database);
  return digests_of(compilation, trial, *database);
}

void check_trial(const std::string& compiler, std::uint32_t seed, int systems) {
  const RandomSystems trial =
      make_random_systems(seed, systems, seed == 1 ? kKnownCases : std::vector<std::string>());
  const auto compilation = compile_trial(trial);
  const auto is_vectorised = [](const compiler::Routine& system) {
    return loop::uses_vectors(system.program);
  };
  CHECK(std::count_if(compilation->systems.begin(), compilation->systems.end(), is_vectorised) > systems / 4);

  const std::vector<std::uint64_t> expected = interpreted_digests(compilation, trial);
  const Open open = build(compiler + " -O2", *compilation, trial.schema);
  testing::on_each_target([&](const std::string& target, bool force_scalar) {
    const std::vector<std::uint64_t> actual =
        generated_digests(*compilation, trial, open, {.force_scalar = force_scalar});
    for (std::size_t i = 0; i < expected.size(); ++i)
      CHECK_MESSAGE(actual[i] == expected[i], "seed ", seed, " on ", target, ": ", trial.systems[i]);
  });
}

// Random systems, each of which some pass changes.
struct Variants {
  std::vector<std::string> bodies;
  std::vector<std::string_view> passes;
};

Variants pick_variants(std::uint32_t seed, std::size_t most_for_each_pass) {
  const RandomSystems pool = make_random_systems(seed, 100, {});
  const auto usual = compile_trial(pool);
  const auto printed = [](const compiler::Compilation& compilation, std::size_t system) {
    return loop::to_text(compilation.catalog(), compilation.systems[system].program);
  };
  Variants variants;
  for (const loop::Pass& pass : loop::all_passes()) {
    // Among so many systems, some scan rewrites each column, so no word is ever quiet.
    if (pass.is_required || pass.name == "quiet_words") continue;
    const auto without = compile_trial(pool, pass.name);
    std::size_t picked = 0;
    for (std::size_t i = 0; i < pool.systems.size() && picked < most_for_each_pass; ++i) {
      if (printed(*usual, i) == printed(*without, i)) continue;
      variants.bodies.push_back(pool.systems[i]);
      variants.passes.push_back(pass.name);
      ++picked;
    }
    if (seed == 1)
      CHECK_MESSAGE(picked > 0, "the generator makes no system that ", std::string(pass.name), " changes");
  }
  return variants;
}

// One schema holds the variants of every pass, each compiled with its own pass off, so that C++ is compiled
// once: unoptimised, and for the best vector target alone.
void check_passes_off(const std::string& compiler, std::uint32_t seed, std::size_t most_for_each_pass) {
  const Variants variants = pick_variants(seed, most_for_each_pass);
  const RandomSystems trial = make_random_systems(seed, 0, variants.bodies);
  const auto usual = compile_trial(trial);
  const auto mixed = std::make_shared<compiler::Compilation>(*usual);
  std::shared_ptr<compiler::Compilation> without;
  for (std::size_t i = 0; i < variants.passes.size(); ++i) {
    if (i == 0 || variants.passes[i] != variants.passes[i - 1])
      without = compile_trial(trial, variants.passes[i]);
    mixed->systems[i] = without->systems[i];
  }
  const std::vector<std::uint64_t> expected = interpreted_digests(usual, trial);
  const auto check = [&](const std::string& back_end, const std::vector<std::uint64_t>& actual) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      CHECK_MESSAGE(actual[i] == expected[i], concat("seed ", seed, " in ", back_end, " with ",
                                                     variants.passes[i], " off: ", trial.systems[i]));
    }
  };
  const Options workers{.workers = 3, .min_rows_per_worker = 1, .adapt_workers = false};
  check("the interpreter", interpreted_digests(mixed, trial, workers));
  const std::string one_target =
      concat(" '-DHWY_DISABLED_TARGETS=(~(", hwy::SupportedAndGeneratedTargets().front(),
             "LL | HWY_SCALAR | HWY_EMU128))'");
  const Open open = build(concat(compiler, " -O0", one_target), *mixed, trial.schema);
  check("vector code", generated_digests(*mixed, trial, open, workers));
  check("scalar code", generated_digests(*mixed, trial, open, {.force_scalar = true}));
}

std::string installed_compiler() {
  const char* const named = std::getenv("TIDEPOOL_CXX");
  std::string compiler = named != nullptr ? named : "c++";
  if (std::system(concat(compiler, " --version >/dev/null 2>&1").c_str()) != 0) {
    std::printf("skipped: %s is not installed\n", compiler.c_str());
    std::exit(kSkipped);
  }
  return compiler;
}

bool is_long() { return std::getenv("TIDEPOOL_LONG") != nullptr; }

// In a long run, TIDEPOOL_SEED runs one trial again.
std::vector<std::uint32_t> seeds() {
  if (!is_long()) return {1};
  if (const char* const only = std::getenv("TIDEPOOL_SEED"))
    return {static_cast<std::uint32_t>(std::strtoul(only, nullptr, 10))};
  return {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
}

TEST_CASE("random systems compile, and match the interpreter") {
  for (const std::uint32_t seed : seeds()) check_trial(installed_compiler(), seed, is_long() ? 80 : 20);
}

TEST_CASE("random systems agree across both back ends with each pass off in turn") {
  for (const std::uint32_t seed : seeds()) check_passes_off(installed_compiler(), seed, is_long() ? 10 : 2);
}

}  // namespace
}  // namespace tidepool::differential
