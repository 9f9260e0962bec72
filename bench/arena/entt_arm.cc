// The Arena on EnTT, in its fastest form: small components in owning groups, and storages held by reference.
#include "bench/arena/by_hand.h"

#if __has_include(<entt/entt.hpp>)
#include <entt/entt.hpp>

namespace bench {
namespace {

struct Position : Point {};
struct Velocity : Point {};
struct Seated {
  int seat;
};
struct Health {
  int points;
};
struct BoltPosition : Point {};
struct BoltVelocity : Point {};
struct Bolt {
  entt::entity victim;
  int power;
  int fuse;
};

void advance(Point& at, const Point& velocity) {
  at = {at.x + velocity.x * kStep, at.y + velocity.y * kStep};
}

class EnttArm : public HandWrittenArm<EnttArm, entt::entity> {
 public:
  explicit EnttArm(const Workload& workload) : HandWrittenArm(workload, entt::null) {}

  // Left to itself, GCC calls the sparse sets' lookups out of line.
  [[gnu::flatten]] void run_frame() override {
    const auto bodies = registry_.group<Position, Velocity, Seated>();
    const auto bolts = registry_.group<BoltPosition, BoltVelocity, Bolt>();
    start_frame();
    take_turns();
    bolts.each([this](entt::entity entity, BoltPosition& at, const BoltVelocity& velocity, Bolt& bolt) {
      if (settle(bolt.fuse--, bolt.victim, at, bolt.power)) spent_.push_back(entity);
      advance(at, velocity);
    });
    for (const entt::entity entity : spent_) registry_.destroy(entity);
    spent_.clear();
    for (const auto& [bolt, motion] : launched_) {
      const entt::entity entity = registry_.create();
      registry_.emplace<BoltPosition>(entity, BoltPosition{motion.at});
      registry_.emplace<BoltVelocity>(entity, BoltVelocity{motion.velocity});
      registry_.emplace<Bolt>(entity, bolt);
    }
    launched_.clear();
    bodies.each([](Position& at, const Velocity& velocity, const Seated&) { advance(at, velocity); });
    bodies.each([points = screen().data()](const Position& at, const Velocity&, const Seated& seated) {
      points[seated.seat] = at;
    });
  }

  Outcome outcome() override {
    Outcome result = tally();
    registry_.view<Health, Position>().each(
        [&](const Health& health, const Position& at) { count_unit(result, health.points, at); });
    return result;
  }

  bool is_alive(entt::entity unit) const { return positions_.contains(unit); }
  Point position(entt::entity unit) const { return positions_.get(unit); }

  /// Returns the unit's seat if this kills it, and otherwise 0.
  int wound(entt::entity unit, int power) {
    if (!health_.contains(unit) || (health_.get(unit).points -= power) > 0) return 0;
    const int seat = registry_.get<Seated>(unit).seat;
    registry_.destroy(unit);
    return seat;
  }

  entt::entity spawn(int seat, const Motion& motion) {
    const entt::entity unit = registry_.create();
    health_.emplace(unit, Health{kFullHealth});
    positions_.emplace(unit, Position{motion.at});
    registry_.emplace<Velocity>(unit, Velocity{motion.velocity});
    registry_.emplace<Seated>(unit, Seated{seat});
    return unit;
  }

  void launch(entt::entity victim, int power, const Motion& motion) {
    launched_.push_back({{victim, power, kFuseTicks}, motion});
  }

 private:
  entt::registry registry_;
  entt::storage_for_t<Position>& positions_ = registry_.storage<Position>();
  entt::storage_for_t<Health>& health_ = registry_.storage<Health>();
  std::vector<entt::entity> spent_;
  std::vector<std::pair<Bolt, Motion>> launched_;
};

}  // namespace

std::unique_ptr<Arm> make_entt_arm(const Workload& workload) { return std::make_unique<EnttArm>(workload); }

}  // namespace bench

#else

std::unique_ptr<bench::Arm> bench::make_entt_arm(const Workload& /*workload*/) { return nullptr; }

#endif
