// The Arena as a hand-tuned struct of arrays. Units keep their slots, and bolts are packed.
#include <utility>

#include "bench/arena/by_hand.h"

namespace bench {
namespace {

struct Ref {
  std::uint32_t slot = 0;
  std::uint32_t generation = 0;
};

void advance(float* __restrict positions, const float* __restrict velocities, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) positions[i] += velocities[i] * kStep;
}

struct Motions {
  std::vector<float> x, y, vx, vy;

  explicit Motions(std::size_t count) : x(count), y(count), vx(count), vy(count) {}
  Motion get(std::size_t i) const { return {{x[i], y[i]}, {vx[i], vy[i]}}; }
  void set(std::size_t i, const Motion& motion) {
    x[i] = motion.at.x;
    y[i] = motion.at.y;
    vx[i] = motion.velocity.x;
    vy[i] = motion.velocity.y;
  }
  void move(std::size_t count) {
    advance(x.data(), vx.data(), count);
    advance(y.data(), vy.data(), count);
  }
};

class ArraysArm : public HandWrittenArm<ArraysArm, Ref> {
 public:
  explicit ArraysArm(const Workload& workload)
      : HandWrittenArm(workload, {}),
        slots_(static_cast<std::size_t>(workload.units)),
        generations_(slots_, 1),
        health_(slots_),
        seats_(slots_),
        bodies_(slots_),
        victims_(static_cast<std::size_t>(workload.shots_per_tick) * (kFuseTicks + 2)),
        powers_(victims_.size()),
        fuses_(victims_.size()),
        bolts_(victims_.size()) {
    for (auto slot = static_cast<std::uint32_t>(slots_); slot-- > 0;) free_slots_.push_back(slot);
  }

  void run_frame() override {
    start_frame();
    const std::size_t flying = bolt_count_;
    take_turns();
    for (std::size_t i = 0; i < flying; ++i) {
      if (settle(fuses_[i], victims_[i], {bolts_.x[i], bolts_.y[i]}, powers_[i])) spent_.push_back(i);
    }
    bolts_.move(flying);
    int* const fuses = fuses_.data();
    for (std::size_t i = 0; i < flying; ++i) --fuses[i];
    remove_spent();
    bodies_.move(slots_);
    // A free slot has seat 0, so this loop needs no test.
    Point* const points = screen().data();
    for (std::size_t i = 0; i < slots_; ++i) points[seats_[i]] = {bodies_.x[i], bodies_.y[i]};
  }

  Outcome outcome() override {
    Outcome result = tally();
    for (std::size_t i = 0; i < slots_; ++i) {
      if (seats_[i] != 0) count_unit(result, health_[i], bodies_.get(i).at);
    }
    return result;
  }

  bool is_alive(Ref unit) const { return generations_[unit.slot] == unit.generation; }
  Point position(Ref unit) const { return {bodies_.x[unit.slot], bodies_.y[unit.slot]}; }

  /// Returns the unit's seat if this kills it, and otherwise 0.
  int wound(Ref unit, int power) {
    if (!is_alive(unit) || (health_[unit.slot] -= power) > 0) return 0;
    ++generations_[unit.slot];
    free_slots_.push_back(unit.slot);
    return std::exchange(seats_[unit.slot], 0);
  }

  Ref spawn(int seat, const Motion& motion) {
    const std::uint32_t slot = free_slots_.back();
    free_slots_.pop_back();
    health_[slot] = kFullHealth;
    seats_[slot] = seat;
    bodies_.set(slot, motion);
    return {slot, generations_[slot]};
  }

  void launch(Ref victim, int power, const Motion& motion) {
    put_bolt(bolt_count_++, victim, power, kFuseTicks, motion);
  }

 private:
  void put_bolt(std::size_t i, Ref victim, int power, int fuse, const Motion& motion) {
    victims_[i] = victim;
    powers_[i] = power;
    fuses_[i] = fuse;
    bolts_.set(i, motion);
  }

  void remove_spent() {
    for (; !spent_.empty(); spent_.pop_back()) {
      const std::size_t last = --bolt_count_;
      put_bolt(spent_.back(), victims_[last], powers_[last], fuses_[last], bolts_.get(last));
    }
  }

  std::size_t slots_;
  std::vector<std::uint32_t> generations_;
  std::vector<std::uint32_t> free_slots_;
  std::vector<int> health_;
  std::vector<int> seats_;
  Motions bodies_;

  std::size_t bolt_count_ = 0;
  std::vector<Ref> victims_;
  std::vector<int> powers_;
  std::vector<int> fuses_;
  Motions bolts_;
  std::vector<std::size_t> spent_;
};

}  // namespace

std::unique_ptr<Arm> make_arrays_arm(const Workload& workload) {
  return std::make_unique<ArraysArm>(workload);
}

}  // namespace bench
