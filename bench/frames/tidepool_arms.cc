// The cases on Tidepool, built as a game would be. Where a system does the work, a run is a whole frame.
#include "actors.tide.h"
#include "bench/frames/arms.h"
#include "bench/measure.h"
#include "idle.tide.h"
#include "scene.tide.h"

namespace bench::frames {
namespace {

using actors::Pace;
using actors::Position;
using actors::Velocity;

template <class Row>
Row row_of(Vec3 value) {
  return {value.x, value.y, value.z};
}

template <class Row>
std::uint64_t sum_of(const tidepool::Database& db) {
  std::uint64_t sum = 0;
  db.table<Row>().each([&](auto row) { sum += checksum({row.x, row.y, row.z}); });
  return sum;
}

class ActorsArm : public Arm {
 protected:
  void spawn(const Shape& shape) {
    const auto position = row_of<Position>(position_of(shape.entity));
    const auto velocity = row_of<Velocity>(velocity_of(shape.entity));
    entities.push_back(*(shape.tables == 1   ? db.spawn(position)
                         : shape.tables == 2 ? db.spawn(position, velocity)
                                             : db.spawn(position, velocity, Pace{pace_of(shape.entity)})));
  }

  actors::Database db = *actors::Database::open();
  std::vector<tidepool::Handle<actors::Actor>> entities;
};

class MoveArm : public ActorsArm {
 public:
  explicit MoveArm(const Move& move) {
    require(db.frame().set_enabled(move.tables == 2 ? "move_three" : "move_two", false));
    for (const Shape& shape : move.spawns) spawn(shape);
    for (const Shape& shape : move.changes) {
      keep(shape.tables >= 2, shape.entity, row_of<Velocity>(velocity_of(shape.entity)));
      keep(shape.tables >= 3, shape.entity, Pace{pace_of(shape.entity)});
    }
  }

  void run() override { require(db.frame().step()); }
  std::uint64_t answer() override { return sum_of<Position>(db); }

 private:
  template <class Row>
  void keep(bool wanted, int entity, const Row& row) {
    const auto table = db.table<Row>();
    if (table.contains(entities[entity]) != wanted)
      require(wanted ? table.attach(entities[entity], row) : table.detach(entities[entity]));
  }
};

class CreateArm : public ActorsArm {
 public:
  explicit CreateArm(Form form) : form_(form) { entities.resize(kRows); }

  void run() override {
    create();
    destroy();
  }
  std::uint64_t answer() override {
    create();
    const std::uint64_t sum = sum_of<Position>(db) + sum_of<Velocity>(db);
    destroy();
    return sum;
  }

 private:
  void create() {
    if (form_ == Form::ranges) {
      entities = *db.spawn_many(kRows, Position{1, 2, 3}, Velocity{4, 5, 6});
      return;
    }
    for (auto& entity : entities) entity = *db.spawn(Position{1, 2, 3}, Velocity{4, 5, 6});
  }
  void destroy() {
    if (form_ == Form::ranges) return require(db.destroy_many(entities));
    for (const auto entity : entities) require(db.destroy(entity));
  }

  Form form_;
};

class AttachArm : public ActorsArm {
 public:
  explicit AttachArm(Form form) : form_(form) {
    for (int entity = 0; entity < kRows; ++entity) spawn({entity});
  }

  void run() override {
    attach();
    detach();
  }
  std::uint64_t answer() override {
    attach();
    const std::uint64_t sum = sum_of<Velocity>(db);
    detach();
    return sum;
  }

 private:
  void attach() {
    const auto velocities = db.table<Velocity>();
    if (form_ == Form::ranges) return require(velocities.attach_many(entities, Velocity{4, 5, 6}));
    for (const auto entity : entities) require(velocities.attach(entity, {4, 5, 6}));
  }
  void detach() {
    const auto velocities = db.table<Velocity>();
    if (form_ == Form::ranges) return require(velocities.detach_many(entities));
    for (const auto entity : entities) require(velocities.detach(entity));
  }

  Form form_;
};

class ReadsArm : public ActorsArm {
 public:
  explicit ReadsArm(const std::vector<int>& order) {
    for (int entity = 0; entity < kRows; ++entity) spawn({entity});
    for (const int entity : order) wanted_.push_back(entities[entity]);
  }

  void run() override {
    const auto positions = db.table<Position>().reader();
    std::uint64_t sum = 0;
    for (const auto entity : wanted_) {
      if (const auto position = positions.find(entity)) sum += std::bit_cast<std::uint32_t>(position->x);
    }
    sum_ += sum;
  }
  std::uint64_t answer() override { return sum_; }

 private:
  std::vector<tidepool::Handle<actors::Actor>> wanted_;
  std::uint64_t sum_ = 0;
};

template <class Generated>
class FrameArm : public Arm {
 public:
  explicit FrameArm(tidepool::Options options = {}) : db(*Generated::open(std::move(options))) {}

  void run() override { require(db.frame().step()); }
  std::uint64_t answer() override { return db.digest(); }

  Generated db;
};

class TreeArm : public FrameArm<scene::Database> {
 public:
  explicit TreeArm(const Tree& tree) {
    std::vector<decltype(scene::Node::parent)> nodes;
    for (const int parent : tree.parents) {
      const Vec3 local = position_of(static_cast<int>(nodes.size()));
      scene::Node node{.local_x = local.x, .local_y = local.y, .local_z = local.z};
      if (parent >= 0) node.parent = nodes[parent];
      nodes.push_back(*db.spawn(node));
    }
  }

  std::uint64_t answer() override { return sum_of<scene::Node>(db); }
};

}  // namespace

ArmPointer tidepool_move(const Move& move) { return std::make_unique<MoveArm>(move); }
ArmPointer tidepool_create(Form form) { return std::make_unique<CreateArm>(form); }
ArmPointer tidepool_attach(Form form) { return std::make_unique<AttachArm>(form); }
ArmPointer tidepool_reads(const std::vector<int>& order) { return std::make_unique<ReadsArm>(order); }
ArmPointer tidepool_tree(const Tree& tree) { return std::make_unique<TreeArm>(tree); }

ArmPointer tidepool_heavy(std::uint32_t workers) {
  auto arm = std::make_unique<FrameArm<scene::Database>>(tidepool::Options{.workers = workers});
  for (int i = 0; i < kRows; ++i) require(arm->db.spawn(row_of<scene::Glider>(position_of(i))).status());
  return arm;
}

ArmPointer tidepool_fusion(int rows, bool fuse) {
  auto arm = std::make_unique<FrameArm<scene::Database>>(tidepool::Options{.fuse_systems = fuse});
  for (int i = 0; i < rows; ++i)
    require(arm->db.spawn(scene::Mote{position_of(i).x, position_of(i).y, velocity_of(i).x, 0}).status());
  return arm;
}

ArmPointer tidepool_idle() {
  auto arm = std::make_unique<FrameArm<idle::Database>>();
  arm->run();
  // The startup system gave each table its rows, and each of the others must have found them.
  int busy = 0;
  for (const tidepool::SystemReport& system : arm->db.frame().last_report().systems)
    busy += system.phase == tidepool::Phase::update && system.rows > 0 ? 1 : 0;
  if (busy != kIdleSystems) require({tidepool::Code::not_found, "some of the idle systems found no rows"});
  return arm;
}

}  // namespace bench::frames
