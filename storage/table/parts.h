// Encoded frame state as named runs of bytes, and the reading and writing of what is in them.
#pragma once

#include <bit>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>

#include "tidepool/detail/cells.h"
#include "tidepool/status.h"

namespace tidepool::detail {

static_assert(std::endian::native == std::endian::little, "values are written as they lie in memory");

/// Gets each part as it is made. The bytes last until it returns.
using PartSink = std::function<Status(std::string_view name, std::uint32_t number, std::string_view bytes)>;

/// A part keeps its name and number from one save to the next, so only those that differ need be written.
class Parts {
 public:
  using Numbered = std::map<std::uint32_t, std::string_view>;

  Parts() = default;
  Parts(Parts&&) = default;
  Parts& operator=(Parts&&) = default;

  /// The bytes must outlive this.
  void add(std::string_view name, std::uint32_t number, std::string_view bytes) {
    parts_[std::string(name)][number] = bytes;
  }
  void keep(std::string_view name, std::uint32_t number, std::string bytes) {
    add(name, number, kept_.emplace_back(std::move(bytes)));
  }
  /// A sink that keeps a copy of each part.
  PartSink keeper() {
    return [this](std::string_view name, std::uint32_t number, std::string_view bytes) {
      return keep(name, number, std::string(bytes)), Status();
    };
  }

  const Numbered& all(std::string_view name) const {
    const auto found = parts_.find(name);
    return found != parts_.end() ? found->second : none_;
  }
  /// Empty if there is none.
  std::string_view find(std::string_view name, std::uint32_t number = 0) const {
    const Numbered& numbered = all(name);
    const auto found = numbered.find(number);
    return found != numbered.end() ? found->second : std::string_view();
  }

  Status send_to(const PartSink& sink) const {
    for (const auto& [name, numbered] : parts_) {
      for (const auto& [number, bytes] : numbered) TIDEPOOL_TRY(sink(name, number, bytes));
    }
    return {};
  }

 private:
  std::map<std::string, Numbered, std::less<>> parts_;
  std::deque<std::string> kept_;
  Numbered none_;
};

inline const std::byte* bytes_of(std::string_view text) {
  return reinterpret_cast<const std::byte*>(text.data());
}

inline void put_bytes(std::string& out, const void* bytes, std::size_t size) {
  out.append(static_cast<const char*>(bytes), size);
}
template <class... Values>
void put_values(std::string& out, Values... values) {
  (put_bytes(out, &values, sizeof(values)), ...);
}
inline void put_count(std::string& out, std::size_t count) {
  put_values(out, static_cast<std::uint32_t>(count));
}
inline void put_text(std::string& out, std::string_view text) {
  put_count(out, text.size());
  out += text;
}

/// Reads bytes that may be anything. After a failure it gives zeros, and its user stops at the next test.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : rest_(bytes) {}

  bool expect(bool holds) { return is_sound_ = is_sound_ && holds; }
  bool is_sound() const { return is_sound_; }
  bool has_more() const { return is_sound_ && !rest_.empty(); }
  /// Whether all was read, and was as expected.
  bool is_done() const { return is_sound_ && rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view take_bytes(std::uint64_t size) {
    if (!expect(size <= rest_.size())) return {};
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }
  template <class Value>
  Value take() {
    const std::string_view bytes = take_bytes(sizeof(Value));
    return is_sound_ ? load<Value>(bytes_of(bytes)) : Value{};
  }
  bool take_flag() { return take<std::uint8_t>() != 0; }
  std::uint32_t take_count() { return take<std::uint32_t>(); }
  std::string_view take_text() { return take_bytes(take_count()); }

 private:
  std::string_view rest_;
  bool is_sound_ = true;
};

}  // namespace tidepool::detail
