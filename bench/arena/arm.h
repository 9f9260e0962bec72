// One implementation of the Arena, as the benchmark drives it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace bench {

struct Workload {
  int units = 0;
  int shots_per_tick = 0;
};

inline constexpr int kPlayers = 1000;

inline int level_of(int player) { return player % 50 + 1; }

/// The row of the `outcome` query.
struct Outcome {
  std::int64_t fired = 0;
  std::int64_t hits = 0;
  std::int64_t expired = 0;
  std::int64_t lost = 0;
  std::int64_t deaths = 0;
  std::int64_t units = 0;
  std::int64_t health = 0;
  std::int64_t position = 0;

  bool operator==(const Outcome&) const = default;
};

struct Point {
  float x = 0;
  float y = 0;

  bool operator==(const Point&) const = default;
};

class Arm {
 public:
  explicit Arm(const Workload& workload) : screen_(static_cast<std::size_t>(workload.units) + 1) {}
  Arm(const Arm&) = delete;
  Arm& operator=(const Arm&) = delete;
  virtual ~Arm() = default;

  virtual void run_frame() = 0;
  virtual Outcome outcome() = 0;
  /// Called after each timed frame, off the clock. profile() then says where their time went.
  virtual void note_frame() {}
  virtual std::string profile() const { return {}; }

  /// Each seat's last position, from 1. An arm may use element 0 as it likes.
  std::vector<Point>& screen() { return screen_; }

 private:
  std::vector<Point> screen_;
};

std::unique_ptr<Arm> make_tidepool_arm(const Workload& workload, std::uint32_t workers);
/// The same game, written with functions and procedures.
std::unique_ptr<Arm> make_reused_arm(const Workload& workload);
std::unique_ptr<Arm> make_interpreted_arm(const Workload& workload, std::uint32_t workers);
std::unique_ptr<Arm> make_arrays_arm(const Workload& workload);
/// Null if the build has no EnTT.
std::unique_ptr<Arm> make_entt_arm(const Workload& workload);

}  // namespace bench
