// The frame state as raw bytes, in this build's own layout.
//
// Each part of the store has one function that walks its state, and an Image does with that what its pass
// says. Saving is `measure` and then `save`. Restoring is `prepare`, which may fail but changes nothing that
// shows, and then `load`, which cannot.
#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "tidepool/detail/memory.h"

namespace tidepool::detail {

class Image {
 public:
  enum class Pass : std::uint8_t { measure, save, prepare, load };

  Image(Pass pass, std::byte* bytes, Memory& memory) : pass_(pass), bytes_(bytes), memory_(memory) {}

  bool is_saving() const { return pass_ <= Pass::save; }
  bool is_preparing() const { return pass_ == Pass::prepare && failure_.ok(); }
  bool is_loading() const { return pass_ == Pass::load; }
  std::size_t size() const { return position_; }
  const Status& status() const { return failure_; }
  void fail(Status status) {
    if (failure_.ok()) failure_ = std::move(status);
  }
  void need(bool has_memory) {
    if (!has_memory) fail(memory_.exhausted("restoring a snapshot"));
  }

  /// `state` is not touched in the passes that copy nothing.
  void bytes(void* state, std::size_t size) {
    if (pass_ == Pass::save && size != 0) std::memcpy(bytes_ + position_, state, size);
    if (pass_ == Pass::load && size != 0) std::memcpy(state, bytes_ + position_, size);
    position_ += size;
  }
  void skip(std::size_t size) { position_ += size; }
  /// Starts what follows on a cache line, as the blocks of a store do.
  void align() { position_ = (position_ + kLine - 1) / kLine * kLine; }
  template <class... Values>
  void values(Values&... state) {
    (bytes(&state, sizeof(state)), ...);
  }

  /// Gives the value that is in the image, in every pass.
  template <class Value>
  Value number(Value current) {
    if (pass_ == Pass::prepare) std::memcpy(&current, bytes_ + position_, sizeof(current));
    values(current);
    return current;
  }

  /// Its capacity comes back too, since some changes count on spare room.
  template <class T>
  void buffer(Buffer<T>& state) {
    const std::size_t capacity = number(state.capacity());
    const std::size_t size = number(state.size());
    if (is_preparing()) need(state.reserve(capacity));
    if (is_loading()) state.truncate(size);
    bytes(state.data(), size * sizeof(T));
  }

  static constexpr std::size_t kLine = 64;
  /// The store is one that no host has lent memory to.
  bool is_spare = false;
  /// Each event table is to have room for this many more, once it is loaded.
  std::size_t spare_events = 0;
  /// And the text heap for values of these sizes, none of which is 0.
  std::vector<std::uint32_t> spare_texts;

 private:
  Pass pass_;
  std::byte* bytes_;
  Memory& memory_;
  std::size_t position_ = 0;
  Status failure_;
};

}  // namespace tidepool::detail
