// The cases on EnTT, each in every form that might be its fastest. Storages are held by reference.
#include "bench/frames/arms.h"

#if __has_include(<entt/entt.hpp>)
#include <entt/entt.hpp>

namespace bench::frames {
namespace {

struct Position : Vec3 {};
struct Velocity : Vec3 {};
struct Pace {
  float factor;
};

void advance(Position& at, const Velocity& velocity, float time) {
  at = {{at.x + velocity.x * time, at.y + velocity.y * time, at.z + velocity.z * time}};
}

class EnttArm : public Arm {
 protected:
  explicit EnttArm(Form chosen) : form(chosen) {}

  void spawn(int entity) {
    positions.emplace(entities.emplace_back(registry.create()), Position{position_of(entity)});
  }

  void reshape(const Shape& shape) {
    const entt::entity entity = entities[shape.entity];
    if (shape.tables < 2) velocities.remove(entity);
    if (shape.tables < 3) paces.remove(entity);
    if (shape.tables >= 2 && !velocities.contains(entity))
      velocities.emplace(entity, Velocity{velocity_of(shape.entity)});
    if (shape.tables >= 3 && !paces.contains(entity)) paces.emplace(entity, pace_of(shape.entity));
  }

  template <class Storage>
  static std::uint64_t sum_of(const Storage& storage) {
    std::uint64_t sum = 0;
    for (const Vec3& value : storage) sum += checksum(value);
    return sum;
  }

  Form form;
  entt::registry registry;
  entt::storage_for_t<Position>& positions = registry.storage<Position>();
  entt::storage_for_t<Velocity>& velocities = registry.storage<Velocity>();
  entt::storage_for_t<Pace>& paces = registry.storage<Pace>();
  std::vector<entt::entity> entities;
};

template <class... Others>
class MoveArm : public EnttArm {
 public:
  MoveArm(const Move& move, Form chosen) : EnttArm(chosen) {
    if (form == Form::group) group_ = registry.group<Position, Velocity, Others...>();
    for (const Shape& shape : move.spawns) {
      spawn(shape.entity);
      reshape(shape);
    }
    for (const Shape& shape : move.changes) reshape(shape);
  }

  [[gnu::flatten]] void run() override {
    const auto move = [](Position& at, const Velocity& velocity, const Others&... pace) {
      advance(at, velocity, (pace.factor * ... * kStep));
    };
    form == Form::group ? group_.each(move) : registry.view<Position, Velocity, Others...>().each(move);
  }
  std::uint64_t answer() override { return sum_of(positions); }

 private:
  decltype(std::declval<entt::registry&>().group<Position, Velocity, Others...>()) group_;
};

class CreateArm : public EnttArm {
 public:
  explicit CreateArm(Form chosen) : EnttArm(chosen) { entities.resize(kRows); }

  [[gnu::flatten]] void run() override {
    create();
    if (form == Form::ranges) return registry.destroy(entities.begin(), entities.end());
    for (const entt::entity entity : entities) registry.destroy(entity);
  }
  std::uint64_t answer() override {
    create();
    const std::uint64_t sum = sum_of(positions) + sum_of(velocities);
    registry.destroy(entities.begin(), entities.end());
    return sum;
  }

 private:
  void create() {
    constexpr Position kPosition{{1, 2, 3}};
    constexpr Velocity kVelocity{{4, 5, 6}};
    if (form == Form::ranges) {
      registry.create(entities.begin(), entities.end());
      positions.insert(entities.begin(), entities.end(), kPosition);
      velocities.insert(entities.begin(), entities.end(), kVelocity);
      return;
    }
    for (entt::entity& entity : entities) {
      entity = registry.create();
      positions.emplace(entity, kPosition);
      velocities.emplace(entity, kVelocity);
    }
  }
};

class AttachArm : public EnttArm {
 public:
  explicit AttachArm(Form chosen) : EnttArm(chosen) {
    for (int entity = 0; entity < kRows; ++entity) spawn(entity);
  }

  [[gnu::flatten]] void run() override {
    attach();
    if (form == Form::ranges) return velocities.erase(entities.begin(), entities.end());
    for (const entt::entity entity : entities) velocities.erase(entity);
  }
  std::uint64_t answer() override {
    attach();
    const std::uint64_t sum = sum_of(velocities);
    velocities.clear();
    return sum;
  }

 private:
  void attach() {
    constexpr Velocity kVelocity{{4, 5, 6}};
    if (form == Form::ranges) {
      velocities.insert(entities.begin(), entities.end(), kVelocity);
      return;
    }
    for (const entt::entity entity : entities) velocities.emplace(entity, kVelocity);
  }
};

class ReadsArm : public EnttArm {
 public:
  ReadsArm(const std::vector<int>& order, Form chosen) : EnttArm(chosen) {
    for (int entity = 0; entity < kRows; ++entity) spawn(entity);
    for (const int entity : order) wanted_.push_back(entities[entity]);
  }

  [[gnu::flatten]] void run() override {
    std::uint64_t sum = 0;
    if (form == Form::unchecked) {
      for (const entt::entity entity : wanted_) sum += std::bit_cast<std::uint32_t>(positions.get(entity).x);
    } else {
      for (const entt::entity entity : wanted_) {
        if (positions.contains(entity)) sum += std::bit_cast<std::uint32_t>(positions.get(entity).x);
      }
    }
    sum_ += sum;
  }
  std::uint64_t answer() override { return sum_; }

 private:
  std::vector<entt::entity> wanted_;
  std::uint64_t sum_ = 0;
};

}  // namespace

ArmPointer entt_move(const Move& move, Form form) {
  if (move.tables == 2) return std::make_unique<MoveArm<>>(move, form);
  return std::make_unique<MoveArm<Pace>>(move, form);
}
ArmPointer entt_create(Form form) { return std::make_unique<CreateArm>(form); }
ArmPointer entt_attach(Form form) { return std::make_unique<AttachArm>(form); }
ArmPointer entt_reads(const std::vector<int>& order, Form form) {
  return std::make_unique<ReadsArm>(order, form);
}

}  // namespace bench::frames

#else

namespace bench::frames {

ArmPointer entt_move(const Move& /*move*/, Form /*form*/) { return nullptr; }
ArmPointer entt_create(Form /*form*/) { return nullptr; }
ArmPointer entt_attach(Form /*form*/) { return nullptr; }
ArmPointer entt_reads(const std::vector<int>& /*order*/, Form /*form*/) { return nullptr; }

}  // namespace bench::frames

#endif
