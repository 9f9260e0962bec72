// Turns a kind, a size or one of TIDEPOOL_LOOP_FUNCTIONS that is known at run time into C++ types, so that
// each instruction and batch primitive is one template.
#pragma once

#include <string_view>
#include <type_traits>

#include "src/compiler/ir/loop_expr.h"
#include "tidepool/detail/cells.h"
#include "tidepool/detail/operations.h"

namespace tidepool::interpret {

/// Calls `use` with a value of the C++ type that holds `kind`.
template <class Use>
auto with_type(loop::Kind kind, Use use) {
  switch (kind) {
    case loop::Kind::boolean: return use(bool{});
    case loop::Kind::int8: return use(std::int8_t{});
    case loop::Kind::uint8: return use(std::uint8_t{});
    case loop::Kind::int16: return use(std::int16_t{});
    case loop::Kind::uint16: return use(std::uint16_t{});
    case loop::Kind::int32: return use(std::int32_t{});
    case loop::Kind::uint32: return use(std::uint32_t{});
    case loop::Kind::int64: return use(std::int64_t{});
    case loop::Kind::uint64: return use(std::uint64_t{});
    case loop::Kind::float32: return use(float{});
    case loop::Kind::float64: return use(double{});
    case loop::Kind::text: break;
  }
  return use(std::string_view{});
}

/// The same for code that only moves a value of this size.
template <class Use>
auto with_size(std::uint32_t size, Use use) {
  switch (size) {
    case 1: return use(std::uint8_t{});
    case 2: return use(std::uint16_t{});
    case 4: return use(std::uint32_t{});
    case 8: return use(std::uint64_t{});
    default: return use(detail::TextCell{});
  }
}

template <class... Ts>
struct Operands {};

/// The third column of TIDEPOOL_LOOP_FUNCTIONS.
namespace takes {

template <class T>
constexpr bool kIsWideNumber = std::is_arithmetic_v<T> && sizeof(T) >= 4;

struct Numbers {
  template <class T>
  static constexpr bool kHas = kIsWideNumber<T>;
};
struct Integers {
  template <class T>
  static constexpr bool kHas = kIsWideNumber<T>&& std::is_integral_v<T>;
};
struct Floats {
  template <class T>
  static constexpr bool kHas = std::is_floating_point_v<T>;
};
struct Everything {
  template <class T>
  static constexpr bool kHas = true;
};
/// The function is no template, so its declaration gives the types.
struct Fixed {
  template <class Value, class... Ts>
  Operands<Ts...> operator()(Value (*function)(Ts...)) const;
};

}  // namespace takes

template <loop::Op kOp>
struct Function;

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define TIDEPOOL_FUNCTION(name, operands, kinds)                                \
  template <>                                                                   \
  struct Function<loop::Op::name> {                                             \
    using Takes = takes::kinds;                                                 \
    static constexpr int kOperands = operands;                                  \
    static auto call(auto... values) { return detail::op::name(values...); }    \
    template <class Reader>                                                     \
    static auto declared(Reader reader) -> decltype(reader(&detail::op::name)); \
  };
// NOLINTEND(bugprone-macro-parentheses)
TIDEPOOL_LOOP_FUNCTIONS(TIDEPOOL_FUNCTION)
#undef TIDEPOOL_FUNCTION

template <class To>
struct Conversion {
  static To call(auto value) { return detail::op::convert<To>(value); }
};

template <class F, class... Ts>
using ResultOf = decltype(F::call(Ts{}...));

template <class Answer, class F, class Use>
Answer with_operands(loop::Kind kind, Use use) {
  if constexpr (std::is_same_v<typename F::Takes, takes::Fixed>) {
    return use(F{}, decltype(F::declared(takes::Fixed{})){});
  } else {
    return with_type(kind, [&]<class T>(T) -> Answer {
      if constexpr (!F::Takes::template kHas<T>) {
        return {};
      } else if constexpr (F::kOperands == 1) {
        return use(F{}, Operands<T>{});
      } else if constexpr (F::kOperands == 2) {
        return use(F{}, Operands<T, T>{});
      } else {
        return use(F{}, Operands<T, T, T>{});
      }
    });
  }
}

/// Calls `use(F{}, Operands<...>{})`, where F::call() computes `op`: a function whose first operand has the
/// kind `from`, or a conversion from that kind to `to`.
template <class Answer, class Use>
Answer with_function(loop::Op op, loop::Kind from, loop::Kind to, Use use) {
  switch (op) {
#define TIDEPOOL_CASE(name, operands, kinds) \
  case loop::Op::name: return with_operands<Answer, Function<loop::Op::name>>(from, use);
    TIDEPOOL_LOOP_FUNCTIONS(TIDEPOOL_CASE)
#undef TIDEPOOL_CASE
    default: break;
  }
  return with_type(from, [&]<class From>(From) {
    return with_type(to, [&]<class To>(To) -> Answer {
      if constexpr (std::is_arithmetic_v<From> && std::is_arithmetic_v<To>) {
        return use(Conversion<To>{}, Operands<From>{});
      } else {
        return {};
      }
    });
  });
}

}  // namespace tidepool::interpret
