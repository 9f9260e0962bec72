// The contenders in the frame benchmarks, and the workloads that they all build from.
#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <vector>

#include "tidepool/random.h"

namespace bench::frames {

class Arm {
 public:
  Arm() = default;
  Arm(const Arm&) = delete;
  Arm& operator=(const Arm&) = delete;
  virtual ~Arm() = default;

  virtual void run() = 0;
  /// A checksum of what the runs so far have done. Arms that have run as often must agree.
  virtual std::uint64_t answer() = 0;
};

using ArmPointer = std::unique_ptr<Arm>;

inline constexpr float kStep = 1.0F / 60;
inline constexpr int kRows = 100'000;

struct Vec3 {
  float x = 0;
  float y = 0;
  float z = 0;
};

/// Sums of these do not depend on the order of the rows.
inline std::uint64_t checksum(Vec3 value) {
  const auto bits = [](float part) { return std::uint64_t{std::bit_cast<std::uint32_t>(part)}; };
  return bits(value.x) * 3 + bits(value.y) * 5 + bits(value.z) * 7;
}

inline Vec3 position_of(int entity) {
  return {static_cast<float>(entity % 1000), static_cast<float>(entity % 77), 1};
}
inline Vec3 velocity_of(int entity) {
  return {static_cast<float>(entity % 7) - 3, 2, static_cast<float>(entity % 5)};
}
inline float pace_of(int entity) { return static_cast<float>(entity % 4 + 1) / 2; }

/// Every entity has a position. `tables` says how many of position, velocity and pace it has.
struct Shape {
  int entity = 0;
  int tables = 1;
};

struct Move {
  /// The system joins this many.
  int tables = 2;
  /// One for each entity, in order, and then the attaching and detaching that follows.
  std::vector<Shape> spawns;
  std::vector<Shape> changes;
};

struct Tree {
  /// For each node in the order of its making, its parent's position or -1.
  std::vector<int> parents;
};

/// EnTT's forms of iteration, and of making and ending entities.
enum class Form : std::uint8_t { view, group, one_by_one, ranges, checked, unchecked };

ArmPointer tidepool_move(const Move& move);
ArmPointer tidepool_create(Form form);
ArmPointer tidepool_attach(Form form);
ArmPointer tidepool_reads(const std::vector<int>& order);
ArmPointer tidepool_tree(const Tree& tree);
ArmPointer tidepool_heavy(std::uint32_t workers);
ArmPointer tidepool_fusion(int rows, bool fuse);
inline constexpr int kIdleSystems = 200;
ArmPointer tidepool_idle();

ArmPointer arrays_move(const Move& move);
ArmPointer arrays_tree(const Tree& tree);

// These are null if the build has no EnTT.
ArmPointer entt_move(const Move& move, Form form);
ArmPointer entt_create(Form form);
ArmPointer entt_attach(Form form);
ArmPointer entt_reads(const std::vector<int>& order, Form form);

}  // namespace bench::frames
