// One small function for each operation and operand type, made from the definitions in `detail::op`.
#include "src/compiler/interpret/machine.h"
#include "tidepool/detail/operations.h"

namespace tidepool::interpret {
namespace {

namespace op = detail::op;

template <class T>
constexpr bool kIsWideNumber = std::is_arithmetic_v<T> && sizeof(T) >= 4;

struct Numbers {
  template <class T>
  static constexpr bool kTakes = kIsWideNumber<T>;
};
struct Integers {
  template <class T>
  static constexpr bool kTakes = kIsWideNumber<T>&& std::is_integral_v<T>;
};
struct Floats {
  template <class T>
  static constexpr bool kTakes = std::is_floating_point_v<T>;
};
struct Everything {
  template <class T>
  static constexpr bool kTakes = true;
};
struct Fixed;

template <class Operation, class... Operands, std::size_t... kPositions>
Slot call(const Term& term, Machine& machine, std::index_sequence<kPositions...> /*positions*/) {
  return Slot::of(Operation{}((*term.operands[kPositions])(machine).template as<Operands>()...));
}

template <class Operation, class... Operands>
Slot evaluate(const Term& term, Machine& machine) {
  return call<Operation, Operands...>(term, machine, std::index_sequence_for<Operands...>());
}

template <class Operation, class Result, class... Operands>
Term::Function with_signature(Result (* /*function*/)(Operands...)) {
  return &evaluate<Operation, Operands...>;
}

// `pointer` is the function's address if it has a fixed signature, and null if it is a template.
template <class Kinds, int kOperands, class Operation, class Pointer>
Term::Function instantiate(loop::Kind kind, Operation /*operation*/, [[maybe_unused]] Pointer pointer) {
  if constexpr (std::is_same_v<Kinds, Fixed>) {
    return with_signature<Operation>(pointer);
  } else {
    return with_type(kind, []<class T>(T) -> Term::Function {
      if constexpr (!Kinds::template kTakes<T>) {
        return nullptr;
      } else if constexpr (kOperands == 1) {
        return &evaluate<Operation, T>;
      } else {
        return &evaluate<Operation, T, T>;
      }
    });
  }
}

template <class To>
struct Convert {
  template <class From>
  To operator()(From value) const {
    return op::convert<To>(value);
  }
};

Term::Function find_conversion(loop::Kind from, loop::Kind to) {
  return with_type(from, [to]<class From>(From) {
    return with_type(to, []<class To>(To) -> Term::Function {
      if constexpr (std::is_arithmetic_v<From> && std::is_arithmetic_v<To>)
        return &evaluate<Convert<To>, From>;
      return nullptr;
    });
  });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and types.
#define TIDEPOOL_ADDRESS_Fixed(name) &op::name
#define TIDEPOOL_ADDRESS_Numbers(name) nullptr
#define TIDEPOOL_ADDRESS_Integers(name) nullptr
#define TIDEPOOL_ADDRESS_Floats(name) nullptr
#define TIDEPOOL_ADDRESS_Everything(name) nullptr
#define TIDEPOOL_CASE(name, operands, kinds) \
  case loop::Op::name:                       \
    return instantiate<kinds, operands>(     \
        operand, [](auto... values) { return op::name(values...); }, TIDEPOOL_ADDRESS_##kinds(name));
// NOLINTEND(bugprone-macro-parentheses)

Term::Function find_function(loop::Op function, loop::Kind operand, loop::Kind result) {
  switch (function) {
    TIDEPOOL_LOOP_FUNCTIONS(TIDEPOOL_CASE)
    default: return find_conversion(operand, result);
  }
}

}  // namespace tidepool::interpret
