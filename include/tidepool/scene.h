// A set of entities that are unloaded together.
#pragma once

#include <compare>
#include <cstdint>

namespace tidepool {

/// Every entity is in one scene. The game chooses the numbers, and a scene exists while it has entities.
struct Scene {
  /// 0 is the default scene.
  std::uint32_t number = 0;

  constexpr auto operator<=>(const Scene&) const = default;
};

}  // namespace tidepool
