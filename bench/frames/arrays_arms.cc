// Plain arrays that hold only the rows that a case needs, in the order in which it needs them.
#include <algorithm>
#include <new>
#include <numeric>

#include "bench/frames/arms.h"

namespace bench::frames {
namespace {

template <class T>
struct CacheAligned {
  using value_type = T;  // NOLINT(readability-identifier-naming)
  static constexpr std::align_val_t kLine{64};

  static T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), kLine)); }
  static void deallocate(T* block, std::size_t /*count*/) { ::operator delete(block, kLine); }
  bool operator==(const CacheAligned&) const = default;
};

using Floats = std::vector<float, CacheAligned<float>>;

struct Columns {
  Floats x, y, z;

  void add(Vec3 value) {
    x.push_back(value.x);
    y.push_back(value.y);
    z.push_back(value.z);
  }
};

template <class Time>
void advance(float* __restrict x, float* __restrict y, float* __restrict z, const Columns& velocities,
             Time time) {
  const float* __restrict vx = velocities.x.data();
  const float* __restrict vy = velocities.y.data();
  const float* __restrict vz = velocities.z.data();
  for (std::size_t i = 0, count = velocities.x.size(); i < count; ++i) {
    const float seconds = time(i);
    x[i] += vx[i] * seconds;
    y[i] += vy[i] * seconds;
    z[i] += vz[i] * seconds;
  }
}

class PlainMoveArm : public Arm {
 public:
  explicit PlainMoveArm(const Move& move) : is_paced_(move.tables == 3) {
    for (const Shape& shape : move.spawns) {
      if (shape.tables < move.tables) {
        still_ += checksum(position_of(shape.entity));
        continue;
      }
      positions_.add(position_of(shape.entity));
      velocities_.add(velocity_of(shape.entity));
      paces_.push_back(pace_of(shape.entity));
    }
  }

  void run() override {
    auto& [x, y, z] = positions_;
    if (!is_paced_)
      return advance(x.data(), y.data(), z.data(), velocities_, [](std::size_t) { return kStep; });
    advance(x.data(), y.data(), z.data(), velocities_,
            [paces = paces_.data()](std::size_t i) { return paces[i] * kStep; });
  }

  std::uint64_t answer() override {
    std::uint64_t sum = still_;
    for (std::size_t i = 0; i < paces_.size(); ++i)
      sum += checksum({positions_.x[i], positions_.y[i], positions_.z[i]});
    return sum;
  }

 private:
  bool is_paced_;
  Columns positions_;
  Columns velocities_;
  Floats paces_;
  std::uint64_t still_ = 0;
};

class TreeArm : public Arm {
 public:
  explicit TreeArm(const Tree& tree) : places_(tree.parents.size()) {
    std::vector<int> depths;
    for (const int parent : tree.parents) depths.push_back(parent < 0 ? 0 : depths[parent] + 1);
    std::vector<int> order(depths.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return depths[a] < depths[b]; });
    std::vector<std::uint32_t> ranks(order.size());
    for (const int node : order) {
      ranks[node] = static_cast<std::uint32_t>(locals_.size());
      locals_.push_back(position_of(node));
      parents_.push_back(tree.parents[node] < 0 ? 0 : ranks[tree.parents[node]]);
      roots_ += tree.parents[node] < 0 ? 1 : 0;
    }
  }

  void run() override {
    std::copy_n(locals_.begin(), roots_, places_.begin());
    for (std::size_t i = roots_; i < places_.size(); ++i) {
      const Vec3 parent = places_[parents_[i]];
      places_[i] = {parent.x + locals_[i].x, parent.y + locals_[i].y, parent.z + locals_[i].z};
    }
  }

  std::uint64_t answer() override {
    std::uint64_t sum = 0;
    for (const Vec3& place : places_) sum += checksum(place);
    return sum;
  }

 private:
  std::vector<std::uint32_t> parents_;
  std::vector<Vec3> locals_;
  std::vector<Vec3> places_;
  std::size_t roots_ = 0;
};

}  // namespace

ArmPointer arrays_move(const Move& move) { return std::make_unique<PlainMoveArm>(move); }
ArmPointer arrays_tree(const Tree& tree) { return std::make_unique<TreeArm>(tree); }

}  // namespace bench::frames
