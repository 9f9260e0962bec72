// Tells whether two results are the same.
#pragma once

#include <cstdint>
#include <string_view>

#include "tidepool/inline_string.h"
#include "tidepool/nullable.h"

namespace bench {

/// Takes in every value of every row. The order of the rows makes no difference.
class Checksum {
 public:
  /// For a row of a generated query, of up to five columns.
  template <class Row>
  void operator()(const Row& row) {
    if constexpr (requires { Row{{}, {}, {}, {}, {}}; }) {
      const auto& [a, b, c, d, e] = row;
      add(a), add(b), add(c), add(d), add(e);
    } else if constexpr (requires { Row{{}, {}, {}, {}}; }) {
      const auto& [a, b, c, d] = row;
      add(a), add(b), add(c), add(d);
    } else if constexpr (requires { Row{{}, {}, {}}; }) {
      const auto& [a, b, c] = row;
      add(a), add(b), add(c);
    } else if constexpr (requires { Row{{}, {}}; }) {
      const auto& [a, b] = row;
      add(a), add(b);
    } else {
      const auto& [a] = row;
      add(a);
    }
    end_row();
  }

  void add(std::int64_t value) { row_ = (row_ + static_cast<std::uint64_t>(value)) * 0x9E3779B97F4A7C15; }
  void add(int value) { add(std::int64_t{value}); }
  /// To a thousandth, since engines may add floats in different orders.
  void add(double value) { add(static_cast<std::int64_t>(value * 1000 + 0.25)); }
  void add(std::string_view text) {
    add(text.empty() ? 0 : std::ssize(text) + 256 * text.front() + 65536 * text.back());
  }
  template <std::size_t kBytes>
  void add(const tidepool::InlineString<kBytes>& text) {
    add(text.view());
  }
  template <class T>
  void add(const tidepool::Nullable<T>& value) {
    value ? add(*value) : add_null();
  }
  void add_null() { add(std::int64_t{-77}); }
  void end_row() {
    sum_ += row_ ^ row_ >> 29;
    row_ = 0;
    ++rows_;
  }

  std::uint64_t rows() const { return rows_; }
  bool operator==(const Checksum&) const = default;

 private:
  std::uint64_t row_ = 0;
  std::uint64_t sum_ = 0;
  std::uint64_t rows_ = 0;
};

}  // namespace bench
