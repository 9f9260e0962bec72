// The rules of the Arena that both hand-written arms share: seats, dice and the events between frames.
#pragma once

#include <cstdint>
#include <vector>

#include "bench/arena/arm.h"
#include "tidepool/random.h"

namespace bench {

inline constexpr float kStep = 1.0F / 60;
inline constexpr int kFullHealth = 30;
inline constexpr int kFuseTicks = 90;

struct Motion {
  Point at;
  Point velocity;
};

inline bool touching(Point a, Point b) { return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) <= 25; }

inline Motion aimed(Point from, Point to) {
  return {from, {(to.x - from.x) * 0.75F, (to.y - from.y) * 0.75F}};
}

/// `World` has the storage, and `Ref` refers to one of its units.
template <class World, class Ref>
class HandWrittenArm : public Arm {
 public:
  HandWrittenArm(const Workload& workload, Ref nobody) : Arm(workload), shots_(workload.shots_per_tick) {
    for (int player = 0; player <= kPlayers; ++player) levels_.push_back(level_of(player));
    for (int seat = 1; seat <= workload.units; ++seat) {
      seats_.push_back({nobody, (seat - 1) % kPlayers + 1, static_cast<std::uint32_t>(seat) * 2654435761U});
      vacated_.push_back(seat);
    }
  }

 protected:
  // A death is found where the wound is dealt, so these arms never scan for the fallen.
  void start_frame() {
    for (const Arrival& arrival : arrivals_) seats_[arrival.seat - 1].unit = arrival.unit;
    arrivals_.clear();
    refilling_.swap(vacated_);
    vacated_.clear();
    for (const Impact& impact : impacts_) {
      if (const int seat = world().wound(impact.victim, impact.power); seat != 0) {
        vacated_.push_back(seat);
        ++tally_.deaths;
      }
    }
    impacts_.clear();
    for (const int seat : refilling_) {
      const auto roll = [&] { return tidepool::rand_float(tidepool::draw(seats_[seat - 1].dice)); };
      const Motion motion{{roll() * 1000, roll() * 1000}, {roll() * 40 - 20, roll() * 40 - 20}};
      arrivals_.push_back({seat, world().spawn(seat, motion)});
    }
  }

  void take_turns() {
    const auto count = static_cast<int>(seats_.size());
    for (int shot = 0; shot < shots_; ++shot) {
      Seat& mine = seats_[turn_];
      turn_ = turn_ + 1 == count ? 0 : turn_ + 1;
      if (!world().is_alive(mine.unit)) continue;
      const Ref victim = seats_[tidepool::rand_int(tidepool::draw(mine.dice), count)].unit;
      if (!world().is_alive(victim)) continue;
      world().launch(victim, levels_[mine.player],
                     aimed(world().position(mine.unit), world().position(victim)));
      ++tally_.fired;
    }
  }

  /// Returns whether the bolt is spent.
  bool settle(int fuse, Ref victim, const Point& at, const int& power) {
    if (fuse == 0) [[unlikely]] {
      ++tally_.expired;
    } else if (!world().is_alive(victim)) [[unlikely]] {
      ++tally_.lost;
    } else if (touching(world().position(victim), at)) [[unlikely]] {
      ++tally_.hits;
      impacts_.push_back({victim, power});
    } else {
      return false;
    }
    return true;
  }

  const Outcome& tally() const { return tally_; }
  static void count_unit(Outcome& outcome, int health, Point at) {
    ++outcome.units;
    outcome.health += health;
    outcome.position += static_cast<std::int64_t>(at.x * 16) + static_cast<std::int64_t>(at.y * 16);
  }

 private:
  struct Seat {
    Ref unit;
    int player;
    std::uint32_t dice;
  };
  struct Impact {
    Ref victim;
    int power;
  };
  struct Arrival {
    int seat;
    Ref unit;
  };

  World& world() { return static_cast<World&>(*this); }

  int shots_;
  int turn_ = 0;
  Outcome tally_;
  std::vector<int> levels_;
  std::vector<Seat> seats_;
  std::vector<int> vacated_;
  std::vector<int> refilling_;
  std::vector<Impact> impacts_;
  std::vector<Arrival> arrivals_;
};

}  // namespace bench
