// The colony's systems as C++, for one creature at a time. They take any rows with the schema's column names,
// so that EnTT and Tidepool's `each` run the same code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "colony.tide.h"
#include "tidepool/random.h"

namespace bench {

class HandWrittenArm {
 public:
  virtual ~HandWrittenArm() = default;
  virtual void run_frame(std::int64_t frame) = 0;
  /// The sum of checksum() over the creatures.
  virtual std::int64_t outcome() = 0;

  colony::Ledger ledger = {};
};

/// The same of Tidepool's tables.
std::int64_t outcome_of(tidepool::Database& database);

/// Each starts from the state of `database`, before anyone has been stung.
std::unique_ptr<HandWrittenArm> make_lambdas_arm(tidepool::Database database);
/// Null without EnTT.
std::unique_ptr<HandWrittenArm> make_entt_arm(tidepool::Database& database);

namespace rules {

using colony::Species;
using colony::Task;

inline constexpr double kSide = 2000;

inline std::int64_t checksum(const auto& c, const auto& p, const auto& n, const auto& h) {
  return c.dice + static_cast<std::int64_t>(p.x * 1024 + p.y) +
         static_cast<std::int64_t>(n.hunger + n.fatigue) + h.points;
}

inline void grow(auto& c, auto& n) {
  c.age += 1;
  n.hunger += c.species == Species::Wasp ? 0.3F : 0.2F;
  n.is_starving = n.hunger > 90;
  if (c.age % 4 == 0 && !c.is_queen) n.fatigue += 0.5F;
}

inline void decide(auto& m, auto& c, const auto& n, const auto& h) {
  if (--m.patience > 0) return;
  const std::uint32_t roll = tidepool::draw(c.dice);
  m.patience = static_cast<std::int16_t>(10 + roll % 30);
  if (h.points * 4 < h.most) {
    m.task = Task::Flee;
    m.is_alert = true;
  } else if (n.hunger > 60) {
    m.task = Task::Forage;
  } else if (n.fatigue > 70) {
    m.task = Task::Sleep;
    m.is_alert = false;
  } else if (c.species == Species::Wasp || roll % 10 == 0) {
    m.task = Task::Guard;
    m.is_alert = true;
  } else {
    m.task = roll % 3 == 0 ? Task::Idle : Task::Build;
  }
}

inline void steer(auto& v, const auto& m, const auto& p, auto& c) {
  if (m.task == Task::Sleep || c.is_queen) {
    v.vx = v.vy = 0;
  } else if (m.task == Task::Flee) {
    v.vx = p.x < kSide / 2 ? -v.top_speed : v.top_speed;
    v.vy *= 0.5;
  } else if (m.task == Task::Forage) {
    const std::uint32_t turn = tidepool::draw(c.dice);
    v.vx = std::clamp(v.vx + turn % 5 - 2, -v.top_speed, +v.top_speed);
    v.vy = std::clamp(v.vy + static_cast<double>(turn / 5 % 5) - 2, -v.top_speed, +v.top_speed);
  } else {
    v.vx = v.vx * 0.9 + (kSide / 2 - p.x) * 0.0001;
    v.vy = v.vy * 0.9 + (kSide / 2 - p.y) * 0.0001;
  }
}

inline void walk(auto& p, auto& v) {
  p.x += v.vx;
  p.y += v.vy;
  if (p.x < 0 || p.x > kSide) {
    p.x = std::clamp(+p.x, 0.0, kSide);
    v.vx = -v.vx;
  } else if (p.y < 0 || p.y > kSide) {
    p.y = std::clamp(+p.y, 0.0, kSide);
    v.vy = -v.vy;
  }
}

inline void work(const auto& m, auto& n, const auto& p, colony::Ledger& ledger) {
  if (m.task == Task::Forage && (static_cast<int>(p.x) + static_cast<int>(p.y)) % 7 == 0) {
    n.hunger = std::max(n.hunger - 25, 0.0F);
    ++ledger.meals;
  } else if (m.task == Task::Build) {
    n.fatigue += 0.25F;
    ledger.stored += m.patience % 3;
  } else if (m.task == Task::Sleep) {
    n.fatigue = std::max(n.fatigue - 2, 0.0F);
  }
}

/// Calls `poison` if the creature is stung.
inline void sting(auto& c, const auto& m, colony::Ledger& ledger, const auto& poison) {
  if (c.species == Species::Wasp || m.is_alert) return;
  const std::uint32_t roll = tidepool::draw(c.dice);
  if (roll % 200 != 0) return;
  poison(colony::Poisoned{.ticks = 20 + static_cast<int>(roll / 200 % 20),
                          .strength = static_cast<std::uint8_t>(1 + roll / 7 % 3)});
  ++ledger.stings;
}

/// Returns whether the creature is cured.
inline bool fester(auto& sick, auto& h, colony::Ledger& ledger) {
  if (--sick.ticks <= 0) return ++ledger.cured, true;
  if (sick.ticks % 2 == 0) h.points -= std::max(sick.strength * 2 - h.armour, 1);
  return false;
}

/// `turn` is the frame's number plus the creature's id.
inline void heal(auto& h, auto& n, std::int64_t turn, colony::Ledger& ledger, const auto& is_poisoned) {
  if (h.points <= 0) {
    h.points = h.most;
    n.hunger = 0;
    ++ledger.revived;
  } else if (n.is_starving) {
    h.points -= 1;
  } else if (h.points < h.most && turn % 8 == 0 && !is_poisoned()) {
    h.points += 1;
  }
}

}  // namespace rules
}  // namespace bench
