// What the objects that join a database to other threads have in common.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <string_view>

#include "src/runtime/scheduler/frame_runner.h"
#include "tidepool/detail/concat.h"

namespace tidepool::detail {

/// The thread is checked in every build, since a runner may have the database.
inline Status check_may_attach(const World& world, std::string_view action) {
  TIDEPOOL_TRY(world.check_thread(action));
  return world.may_restructure(action);
}

/// Adds the hook to the frame loop. It is retired when the last copy of the result ends.
template <class Hook>
std::shared_ptr<Hook> attach_hook(World& world, const std::shared_ptr<Hook>& hook) {
  world.runner().hooks().add(hook);
  return std::shared_ptr<Hook>(hook.get(), [hook](Hook* /*same*/) { hook->retire(); });
}

inline Status check_capacity(std::string_view owner, std::size_t capacity) {
  constexpr std::size_t kLargest = 0x7FFFFFFF;
  if (capacity >= 1 && capacity <= kLargest) return {};
  return {Code::invalid_argument, concat("the capacity of ", owner, " must be from 1 to ", kLargest)};
}

/// `count` times `width` zeros, or null. They are not the database's memory, since they may outlast it.
template <class T>
std::unique_ptr<T[]> allocate_zeros(std::size_t count, std::size_t width = 1) {
  if (count > static_cast<std::size_t>(PTRDIFF_MAX) / 2 / sizeof(T) / width) return nullptr;
  return std::unique_ptr<T[]>(new (std::nothrow) T[count * width]());
}

/// Appends an event from outside, and tells any recording. False when out of memory. A batch of these ends
/// with finish_boundary(), which makes them readable.
inline bool append_input(World& world, TableIndex table, const std::byte* record) {
  if (!world.events(table).send(record)) return false;
  world.runner().hooks().on_input(table, record);
  return true;
}

}  // namespace tidepool::detail
