// Takes each kind of input as far into the engine as it will go, under limits that keep a run short.
#include "tests/fuzz/targets.h"

#include <xxhash.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "src/compiler/driver/console.h"
#include "src/compiler/driver/explaining.h"
#include "src/compiler/driver/interpreted.h"
#include "src/compiler/emit/emitter.h"
#include "tests/tools/lsp_client.h"
#include "tidepool/recording.h"
#include "tidepool/statistics.h"

namespace tidepool::fuzz {
namespace {

using Compiled = std::shared_ptr<const compiler::Compilation>;

constexpr RunLimits kLimits = {.work = 20'000, .memory = 4 << 20};

void promise(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", what);
  std::abort();
}

Compiled compile(std::string_view text) {
  sql::Diagnostics diagnostics;
  std::optional<sql::Schema> bound = sql::compile_schema("fuzz.tide", std::string(text), {}, diagnostics);
  compiler::Settings settings;
  settings.rules.verify();
  Compiled compilation = bound ? compiler::compile(*std::move(bound), settings, diagnostics) : nullptr;
  promise(!diagnostics.render(false).empty() || compilation, "a schema that is refused has a diagnostic");
  return compilation;
}

const Compiled& world() {
  static const Compiled compilation =
      compile(*compiler::read_source(TIDEPOOL_SOURCE_DIR "/tests/fuzz/world.tide"));
  promise(compilation != nullptr, "world.tide compiles");
  return compilation;
}

class Game {
 public:
  explicit Game(Compiled compilation)
      : compilation_(std::move(compilation)),
        database_(compiler::open_interpreted(
            compilation_, {.memory_limit = 64 << 20, .log = [](LogLevel, std::string_view) {}}, &budget_)) {}

  bool is_open() const { return database_.status().ok(); }
  Database& database() { return *database_; }
  bool step() { return database_->frame().step().ok(); }

  /// Dot lines are left out, since they name files.
  bool run(const std::string& text) {
    if (compiler::trimmed(text).starts_with('.')) return false;
    const Result<planner::Explanation> plan =
        compiler::explain(*compilation_, compiler::live_statistics(*database_), {text});
    promise(!plan || !planner::to_text(*plan, true).empty(), "a plan can be printed");
    compiler::Console console(*compilation_, *database_);
    console.set_limits(kLimits);
    const Status status = console.run({text}).status();
    promise(status.ok() || !status.message().empty(), "a failure has a message");
    return status.ok();
  }

 private:
  Compiled compilation_;
  interpret::Budget budget_{kLimits, {}};
  Result<Database> database_;
};

std::size_t rows_in(const Database& database) {
  std::size_t rows = 0;
  for (const MemoryReport::Part& table : database.memory_report().tables) rows += table.rows;
  return rows;
}

std::vector<std::uint8_t> with_checksum(std::string_view input) {
  std::vector<std::uint8_t> bytes(input.begin(), input.end());
  if (bytes.size() >= sizeof(std::uint64_t)) {
    const std::size_t covered = bytes.size() - sizeof(std::uint64_t);
    const std::uint64_t checksum = XXH3_64bits(bytes.data(), covered);
    std::memcpy(&bytes[covered], &checksum, sizeof checksum);
  }
  return bytes;
}

}  // namespace

bool run_schema(std::string_view input) {
  constexpr std::string_view kPrompt = "\n> ";
  const Compiled compilation = compile(input.substr(0, std::min(input.find("\n---"), input.find(kPrompt))));
  if (!compilation) return false;
  promise(emit::generate(compiler::module_of(*compilation), {"fuzz.tide", "fuzz"}).status().ok(),
          "what compiles can be generated");
  Game game(compilation);
  if (!game.is_open()) return false;
  game.step();
  for (const auto* routines : {&compilation->commands, &compilation->queries}) {
    for (const compiler::Routine& routine : *routines) game.run(routine.program.name + "()");
  }
  constexpr int kMostStatements = 8;
  std::size_t start = 0;
  for (int count = 0;
       count < kMostStatements && (start = input.find(kPrompt, start)) != std::string_view::npos; ++count) {
    start += kPrompt.size();
    game.run(std::string(input.substr(start, input.find('\n', start) - start)));
  }
  return game.step();
}

bool run_editor(std::string_view input) {
  // An import would name a file.
  if (input.find("import") != std::string_view::npos) return false;
  lsp::Client client(TIDEPOOL_SOURCE_DIR "/tests/fuzz/inputs/editor/open.tide");
  client.type(std::string(input));
  bool accepted = true;
  for (const char* method : {"completion", "hover", "definition", "references", "documentSymbol", "rename"}) {
    client.last = nullptr;
    accepted &= !client.ask(method, {{"newName", "renamed"}}).is_string();
    promise(client.last.contains("id"), "each request is answered");
  }
  return accepted;
}

bool run_sql(std::string_view input) {
  Game game(world());
  promise(game.run("enlist()") && game.step(), "the world starts");
  bool accepted = true;
  for (const sql::ScriptStatement& statement : sql::split_script(input)) accepted &= game.run(statement.text);
  return game.step() && accepted;
}

namespace {

bool run_sheet(std::string_view input, const char* name) {
  Game game(world());
  Database& database = game.database();
  bool accepted = false;
  for (const char* table : {"Item", "Unit", "Setting"}) {
    const std::pair before(database.digest(), rows_in(database));
    const bool loaded = load_sheets(database, {{table, name, std::string(input)}}).ok();
    promise(loaded || before == std::pair(database.digest(), rows_in(database)),
            "a failed load changes nothing");
    accepted |= loaded;
  }
  return accepted;
}

}  // namespace

bool run_csv(std::string_view input) { return run_sheet(input, "fuzz.csv"); }
bool run_json(std::string_view input) { return run_sheet(input, "fuzz.json"); }

bool run_snapshot(std::string_view input) {
  Game game(world());
  Database& database = game.database();
  const Result<Snapshot> snapshot = database.decode(with_checksum(input), {.allow_data_loss = true});
  if (!snapshot || !database.restore(*snapshot)) return false;
  game.step();
  game.step();
  const std::uint64_t digest = database.digest();
  const Result<std::vector<std::uint8_t>> encoded = database.encode(*database.snapshot());
  const Result<Snapshot> again = encoded ? database.decode(*encoded) : encoded.status();
  if (again.status().code() == Code::out_of_memory) return true;
  promise(again && database.restore(*again) && database.digest() == digest,
          "what was encoded decodes the same");
  const Status loaded = database.save_world("fuzz") ? database.load_world("fuzz") : Status();
  promise((loaded || loaded.code() == Code::out_of_memory) && database.digest() == digest,
          "what was saved loads the same");
  return true;
}

bool run_scene(std::string_view input) {
  Game game(world());
  Database& database = game.database();
  promise(game.step(), "the world starts");
  const std::uint64_t digest = database.digest();
  const bool loaded = database.decode_scene(with_checksum(input), {1}, {.allow_data_loss = true}).ok();
  promise(loaded || database.digest() == digest, "a failed load changes nothing");
  game.step();
  return loaded && database.unload_scene({1});
}

bool run_recording(std::string_view input) {
  constexpr std::size_t kMostFrames = 8;
  const Result<Recording> recording = Recording::decode(with_checksum(input));
  if (!recording) return false;
  Game game(world());
  bool accepted = true;
  for (std::size_t position = 0; position < std::min(recording->size(), kMostFrames); ++position)
    accepted &= recording->replay(game.database(), position).ok();
  promise(game.database().snapshot().status().code() != Code::refused, "a replay leaves no frame open");
  return accepted;
}

bool run_statistics(std::string_view input) {
  const Result<Statistics> recorded = Statistics::parse(input);
  if (!recorded) return false;
  const Result<Statistics> again = Statistics::parse(recorded->to_text());
  promise(again && again->to_text() == recorded->to_text(), "what was written reads the same");
  std::vector<std::string> misfits;
  const planner::Statistics fitted =
      planner::Statistics::from_recording(world()->catalog(), *recorded, misfits);
  sql::Diagnostics diagnostics;
  promise(compiler::compile(world()->schema, {}, diagnostics, &fitted) != nullptr,
          "any statistics give a plan");
  return true;
}

}  // namespace tidepool::fuzz
