// Shields the database's arithmetic from the floating-point mode that the host has chosen.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tidepool::detail {

/// While one exists, its thread rounds to nearest, keeps denormals and traps on nothing. Each way into the
/// database that computes with floats makes one. Where that is the mode already, it costs one register read.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (was_changed_) [[unlikely]]
      put_back();
  }

  /// For use under one of these, after a call of the host's code, which may have left another mode behind.
  static void enforce();
  /// A compiler moves arithmetic on local values across a change of mode. After this it must assume that
  /// `value` has been read and written, so what uses it comes later and what made it came earlier.
  static void pin(void* value);

 private:
  static constexpr std::size_t kEnvironmentBytes = 64;

  void put_back();

  bool was_changed_ = false;
  /// The host's control register and std::fenv_t. They are set only if the mode was changed.
  std::uint64_t control_;
  alignas(std::uint64_t) std::byte environment_[kEnvironmentBytes];
};

}  // namespace tidepool::detail
