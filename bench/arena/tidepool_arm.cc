// The Arena on Tidepool, built as a game would be: for any processor, with the vector unit chosen at run
// time.
#include <map>

#include "arena.tide.h"
#include "bench/arena/arm.h"
#include "bench/measure.h"

namespace bench {
namespace {

class TidepoolArm : public Arm {
 public:
  TidepoolArm(const Workload& workload, std::uint32_t workers)
      : Arm(workload), db_(*arena::Database::open({.workers = workers})) {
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

  Outcome outcome() override {
    const arena::outcome::Row row = db_.outcome()->front();
    return {row.fired, row.hits, row.expired, row.lost, row.deaths, row.units, *row.health, *row.position};
  }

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
  arena::Database db_;
  std::map<std::string, std::vector<double>> parts_;
};

}  // namespace

std::unique_ptr<Arm> make_tidepool_arm(const Workload& workload, std::uint32_t workers) {
  return std::make_unique<TidepoolArm>(workload, workers);
}

}  // namespace bench
