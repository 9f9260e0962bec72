// The Arena on Tidepool, in generated code or on the interpreter. It is built as a game would be: for any
// processor, with the vector unit chosen at run time.
#include <map>

#include "arena.tide.h"
#include "bench/arena/arm.h"
#include "bench/interpreted.h"
#include "reused.tide.h"
#include "tidepool/prepare.h"

namespace bench {
namespace {

Outcome outcome_of(arena::Database& db) {
  const arena::outcome::Row row = db.outcome()->front();
  return {row.fired, row.hits, row.expired, row.lost, row.deaths, row.units, *row.health, *row.position};
}

Outcome outcome_of(tidepool::Database& db) {
  const tidepool::ResultRows rows = *tidepool::prepare(db, "outcome")->run();
  const auto get = [&](std::size_t column) { return *rows[0].get<std::int64_t>(column); };
  return {get(0), get(1), get(2), get(3), get(4), get(5), get(6), get(7)};
}

template <class Database>
class TidepoolArm : public Arm {
 public:
  TidepoolArm(const Workload& workload, Database database) : Arm(workload), own_(std::move(database)) {
    require(db_.transaction([&]() -> tidepool::Status {
      for (int id = 1; id <= kPlayers; ++id) {
        TIDEPOOL_TRY(
            db_.table<arena::Player>().insert({.id = id, .name = "player", .level = level_of(id)}).status());
      }
      return {};
    }));
    db_.singleton<arena::Setting>() = {workload.units, kPlayers, workload.shots_per_tick};
    require(db_.frame().add_system({.name = "present", .phase = tidepool::Phase::late_update},
                                   [points = screen().data()](tidepool::Read<arena::Body> bodies) {
                                     bodies.parallel_each([points](auto body) {
                                       points[body.seat] = {body.x, body.y};
                                     });
                                   }));
  }

  void run_frame() override { require(db_.frame().step()); }

  Outcome outcome() override { return outcome_of(own_); }

  void note_frame() override {
    const tidepool::FrameReport& report = db_.frame().last_report();
    for (const tidepool::SystemReport& system : report.systems) {
      if (system.runs > 0)
        parts_[std::string(system.name)].push_back(static_cast<double>(system.nanoseconds) / 1000);
    }
    std::uint64_t boundaries = 0;
    for (const tidepool::BoundaryReport& boundary : report.boundaries) boundaries += boundary.nanoseconds;
    parts_["(boundaries)"].push_back(static_cast<double>(boundaries) / 1000);
  }

  std::string profile() const override {
    std::string text;
    for (const auto& [name, samples] : parts_) {
      std::array<char, 32> figure{};
      std::snprintf(figure.data(), figure.size(), " %.1f", median(samples));
      text += (text.empty() ? "" : ", ") + name + figure.data();
    }
    return text;
  }

 private:
  Database own_;
  tidepool::Database& db_ = own_;
  std::map<std::string, std::vector<double>> parts_;
};

}  // namespace

std::unique_ptr<Arm> make_tidepool_arm(const Workload& workload, std::uint32_t workers) {
  return std::make_unique<TidepoolArm<arena::Database>>(workload,
                                                        *arena::Database::open({.workers = workers}));
}

std::unique_ptr<Arm> make_reused_arm(const Workload& workload) {
  return std::make_unique<TidepoolArm<reused::Database>>(workload, *reused::Database::open());
}

std::unique_ptr<Arm> make_interpreted_arm(const Workload& workload, std::uint32_t workers) {
  return std::make_unique<TidepoolArm<tidepool::Database>>(
      workload, open_interpreted("examples/arena/arena.tide", {.workers = workers}));
}

}  // namespace bench
