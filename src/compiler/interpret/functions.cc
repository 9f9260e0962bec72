// Makes instructions and batch primitives of the definitions in `detail::op`.
#include "src/compiler/interpret/functions.h"

#include <tuple>

#include "src/compiler/interpret/signatures.h"

namespace tidepool::interpret {
namespace {

template <class F, class Positions, class... Ts>
struct Applied;

template <class F, std::size_t... kPositions, class... Ts>
struct Applied<F, std::index_sequence<kPositions...>, Ts...> {
  using Value = ResultOf<F, Ts...>;

  static Value value(Running at) { return F::call(at.operand<Ts>(kPositions)...); }
  static void compute(Running at) { at.give(value(at)); }

  static bool by_lane(const Step& step, Batch& batch) {
    const std::tuple operands{Values<Ts>(*step.operands[kPositions])...};
    const Results<Value> results(*step.result);
    for (const std::uint32_t lane : batch.lanes_of(*step.guard))
      results.set(lane, F::call(std::get<kPositions>(operands)[lane]...));
    return true;
  }

  static ScalarForms forms() {
    ScalarForms result{.compute = always<compute>};
    if constexpr (std::is_same_v<Value, bool>)
      result.jump = {jump_when<value, false>, jump_when<value, true>};
    // A batch holds narrower numbers as int32.
    if constexpr (((sizeof(Ts) >= 4) && ...)) result.by_lane = by_lane;
    return result;
  }
};

}  // namespace

ScalarForms scalar_forms(loop::Op op, loop::Kind from, loop::Kind to) {
  return with_function<ScalarForms>(op, from, to, []<class F, class... Ts>(F, Operands<Ts...>) {
    return Applied<F, std::index_sequence_for<Ts...>, Ts...>::forms();
  });
}

}  // namespace tidepool::interpret
