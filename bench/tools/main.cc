// What the inspector costs a frame, and how long a reload and the language server take on the colony.
#include <httplib.h>

#include <atomic>
#include <filesystem>
#include <thread>

#include "arena.tide.h"
#include "bench/measure.h"
#include "royalty.tide.h"
#include "src/base/files.h"
#include "tidepool/inspector.h"
#include "tidepool/reload.h"
#include "tools/lsp/positions.h"
#include "tools/lsp/server.h"

namespace bench {
namespace {

using tidepool::lsp::Json;

template <class Value>
Value required(tidepool::Result<Value> result) {
  require(result.status());
  return *std::move(result);
}

void expect(bool holds, const std::string& otherwise) {
  if (!holds) require({tidepool::Code::conflict, otherwise});
}

arena::Database start_arena(int units) {
  arena::Database db = required(arena::Database::open());
  for (int id = 1; id <= 1000; ++id)
    required(db.table<arena::Player>().insert({.id = id, .name = "player", .level = id % 50 + 1}));
  db.singleton<arena::Setting>().units = units;
  for (int frame = 0; frame < 120; ++frame) require(db.frame().step());
  return db;
}

// One database plays the same frames with and without it, so that both arms have the same memory.
void measure_idle_inspector() {
  arena::Database db = start_arena(100'000);
  const tidepool::Snapshot start = required(db.snapshot());
  std::array<std::vector<double>, 2> times;
  for (int turn = 0; turn < 60; ++turn) {
    std::optional<tidepool::Inspector> inspector;
    if (turn % 2 == 1) inspector = required(tidepool::Inspector::start(db));
    require(db.restore(start));
    for (int frame = 0; frame < 100; ++frame)
      times[turn % 2].push_back(microseconds_of([&] { require(db.frame().step()); }));
  }
  std::printf("An Arena frame of 100,000 units: %.1f us, and %.4f times that with an idle inspector\n\n",
              median(times[0]), median_ratio(times[1], times[0]));
}

// The game is paused, so all of a pump's time is the inspector's.
void measure_browsing() {
  arena::Database db = start_arena(1'000'000);
  db.frame().pause();
  const tidepool::Inspector inspector = required(tidepool::Inspector::start(db));
  const std::size_t query = inspector.address().find("/?");
  const std::pair<std::string, std::string> requests[] = {
      {"rows", R"({"table": "Body"})"},
      {"rows", R"({"table": "Body", "first": "900000"})"},
      {"rows", R"({"table": "Body", "filter": "seat == 999999"})"},
      {"rows", R"({"table": "Body", "sort": "x"})"},
      {"rows", R"({"table": "Seat", "sort": "id", "descending": true, "skip": 950})"},
      {"points", R"({"x": "Body.x", "y": "Body.y"})"},
      {"entity", R"({"table": "Seat", "id": "500000"})"},
      {"state", "{}"},
      {"frames", "{}"},
      {"schedule", "{}"},
      {"memory", "{}"}};
  std::printf("Browsing a million rows, five times each   longest hold, us   frames\n");
  for (const auto& request : requests) {
    std::atomic<bool> is_done = false;
    std::thread browser([&] {
      httplib::Client client(inspector.address().substr(0, query));
      for (int repeat = 0; repeat < 5; ++repeat) {
        const auto answer = client.Post("/api/" + request.first + inspector.address().substr(query + 1),
                                        request.second, "application/json");
        expect(answer && answer->status == 200, answer ? answer->body : "no answer");
      }
      is_done = true;
    });
    std::vector<double> holds;
    for (; !is_done; std::this_thread::sleep_for(std::chrono::milliseconds(8)))
      holds.push_back(microseconds_of([&] { require(db.frame().pump(0)); }));
    browser.join();
    std::printf("%-8s %-68s %6.0f %5zu\n", request.first.c_str(), request.second.c_str(),
                std::ranges::max(holds), holds.size() / 5);
  }
}

void measure_reload(const std::string& folder) {
  const std::string path = folder + "/pawns.tide";
  const std::string text = required(tidepool::read_file(path));
  std::array<std::vector<double>, 2> times;
  for (int turn = 0; turn < 10; ++turn) {
    royalty::Database db = required(royalty::Database::open({.write_content = true}));
    for (std::size_t edit = 0; edit < times.size(); ++edit) {
      const std::string added = "system extra(phase: startup) { print(\"" + std::to_string(edit) + "\") }\n";
      require(tidepool::write_file(path, text + added));
      times[edit].push_back(microseconds_of([&] {
        expect(required(tidepool::reload(db, folder + "/royalty.tide")).summary().ends_with(" extra"),
               "the edit was not taken");
      }));
    }
  }
  require(tidepool::write_file(path, text));
  std::printf("\nA reload of the colony: %.1f ms the first time, and %.1f ms after that\n",
              median(times[0]) / 1000, median(times[1]) / 1000);
}

// Each request follows an edit, so none finds an analysis ready.
void measure_language_server(const std::string& folder) {
  const std::string text = required(tidepool::read_file(folder + "/jobs.tide"));
  const Json document = {{"uri", tidepool::lsp::uri_of_path(folder + "/jobs.tide")}};
  tidepool::sql::Sources sources;
  const auto offset = static_cast<std::uint32_t>(text.find("h.target") + 2);
  const Json position = tidepool::lsp::range_of(sources, {sources.add("", text, 1), offset, offset})["start"];
  std::string last;
  tidepool::lsp::Server server([&](const std::string& message) { last = message; });
  const Json edit = {
      {"method", "textDocument/didChange"},
      {"params", {{"textDocument", document}, {"contentChanges", Json::array({{{"text", text}}})}}}};
  std::printf("\nThe language server on the colony, after an edit   median ms   longest ms\n");
  for (const std::string method :
       {"hover", "completion", "definition", "references", "rename", "documentSymbol"}) {
    const Json request = {
        {"id", 1},
        {"method", "textDocument/" + method},
        {"params", {{"textDocument", document}, {"position", position}, {"newName", "renamed"}}}};
    std::vector<double> times;
    for (int turn = 0; turn < 20; ++turn) {
      times.push_back(microseconds_of([&] {
        server.receive(edit.dump());
        server.publish();
        server.receive(request.dump());
      }));
      expect(!Json::parse(last).value("result", Json()).empty(), last);
    }
    std::printf("%-50s %9.1f %12.1f\n", method.c_str(), median(times) / 1000, std::ranges::max(times) / 1000);
  }
}

}  // namespace
}  // namespace bench

int main() try {
  const std::filesystem::path folder = std::filesystem::absolute("bench-colony-copy");
  std::filesystem::remove_all(folder);
  std::filesystem::copy(TIDEPOOL_SOURCE_DIR "/examples/colony", folder);
  bench::measure_idle_inspector();
  bench::measure_browsing();
  bench::measure_reload(folder.string());
  bench::measure_language_server(folder.string());
  std::filesystem::remove_all(folder);
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
