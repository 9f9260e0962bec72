// The inner loops have no branches, so the compiler can vectorise those whose sums allow it.
#include "bench/neighbours/by_hand.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace bench {
namespace {

struct Run {
  std::uint32_t begin;
  std::uint32_t end;
};

// The lowest and highest cell, with an empty one to spare at each end.
std::array<int, 2> span_of(const std::vector<float>& values, float scale) {
  int low = INT32_MAX;
  int high = INT32_MIN;
  for (const float value : values) {
    const auto cell = static_cast<int>(std::floor(value * scale));
    low = std::min(low, cell);
    high = std::max(high, cell);
  }
  return {low - 1, high + 1};
}

}  // namespace

void HandGrid::rebuild(const Swarm& swarm, bool with_velocities) {
  const std::size_t count = swarm.x.size();
  const float scale = 1 / reach_;
  const auto [left, right] = span_of(swarm.x, scale);
  const auto [top, bottom] = span_of(swarm.y, scale);
  const std::uint32_t columns = columns_ = right - left + 1;
  starts_.assign(std::size_t{columns} * (bottom - top + 1) + 2, 0);
  for (auto* values : {&sorted_.x, &sorted_.y, &sorted_.vx, &sorted_.vy}) values->resize(count);
  cells_.resize(count);
  members_.resize(count);
  for (std::size_t i = 0; i < count; ++i) {
    cells_[i] = (static_cast<int>(std::floor(swarm.y[i] * scale)) - top) * columns +
                (static_cast<int>(std::floor(swarm.x[i] * scale)) - left);
  }
  for (const std::uint32_t cell : cells_) ++starts_[cell + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (std::uint32_t i = 0; i < count; ++i) {
    const std::uint32_t place = starts_[cells_[i] + 1]++;
    members_[place] = i;
    sorted_.x[place] = swarm.x[i];
    sorted_.y[place] = swarm.y[i];
    if (!with_velocities) continue;
    sorted_.vx[place] = swarm.vx[i];
    sorted_.vy[place] = swarm.vy[i];
  }
}

template <class Visit>
void HandGrid::each_member(Visit visit) const {
  for (std::uint32_t place = 0; place < members_.size(); ++place) {
    const std::uint32_t* around = starts_.data() + cells_[members_[place]];
    const auto run = [](const std::uint32_t* middle) { return Run{middle[-1], middle[2]}; };
    visit(place, std::array{run(around - columns_), run(around), run(around + columns_)});
  }
}

void HandGrid::flock(Swarm& swarm) {
  rebuild(swarm, true);
  each_member([&](std::uint32_t a, const std::array<Run, 3>& runs) {
    const float x = sorted_.x[a];
    const float y = sorted_.y[a];
    std::array<double, 4> sums{};
    int count = 0;
    for (const Run run : runs) {
      for (std::uint32_t b = run.begin; b < run.end; ++b) {
        const int near = static_cast<int>(sorted_.x[b] >= x - reach_) &
                         static_cast<int>(sorted_.x[b] <= x + reach_) &
                         static_cast<int>(sorted_.y[b] >= y - reach_) &
                         static_cast<int>(sorted_.y[b] <= y + reach_) & static_cast<int>(a != b);
        const std::array<double, 4> values = {sorted_.x[b], sorted_.y[b], sorted_.vx[b], sorted_.vy[b]};
        for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[i] * near;
        count += near;
      }
    }
    if (count == 0) return;
    const auto mean = [&](std::size_t sum) { return static_cast<float>(sums[sum] / count); };
    swarm.vx[members_[a]] = sorted_.vx[a] + (mean(2) - sorted_.vx[a]) * 0.1F + (mean(0) - x) * 0.01F;
    swarm.vy[members_[a]] = sorted_.vy[a] + (mean(3) - sorted_.vy[a]) * 0.1F + (mean(1) - y) * 0.01F;
  });
}

void HandGrid::count_neighbours(Swarm& swarm) {
  rebuild(swarm, false);
  each_member([&](std::uint32_t a, const std::array<Run, 3>& runs) {
    int count = 0;
    for (const Run run : runs) {
      for (std::uint32_t b = run.begin; b < run.end; ++b) {
        const float across = sorted_.x[b] - sorted_.x[a];
        const float down = sorted_.y[b] - sorted_.y[a];
        count += across * across + down * down <= reach_ * reach_ ? 1 : 0;
      }
    }
    swarm.crowd[members_[a]] = count;
  });
}

void HandGrid::find_nearest(Swarm& swarm) {
  rebuild(swarm, false);
  each_member([&](std::uint32_t a, const std::array<Run, 3>& runs) {
    float gap = INFINITY;
    const auto search = [&](Run run) {
      for (std::uint32_t b = run.begin; b < run.end; ++b) {
        const float across = sorted_.x[b] - sorted_.x[a];
        const float down = sorted_.y[b] - sorted_.y[a];
        gap = std::min(gap, b != a ? across * across + down * down : INFINITY);
      }
    };
    for (const Run run : runs) search(run);
    if (gap > reach_ * reach_) search({0, static_cast<std::uint32_t>(members_.size())});
    swarm.gap[members_[a]] = gap;
  });
}

void HandGrid::move(Swarm& swarm, float dt) {
  for (std::size_t i = 0; i < swarm.x.size(); ++i) {
    swarm.x[i] += swarm.vx[i] * dt;
    swarm.y[i] += swarm.vy[i] * dt;
  }
}

}  // namespace bench
