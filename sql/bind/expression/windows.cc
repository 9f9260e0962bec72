// The window functions, and the windows that their calls share.
#include "sql/bind/expression/windows.h"

#include "sql/bind/expression/conversions.h"
#include "sql/bind/expression/inlining.h"
#include "sql/bind/sql/terms.h"

namespace tidepool::sql {
namespace {

constexpr WindowInfo kWindowFunctions[] = {
    {"row_number", WindowFunction::row_number, 0, 0},
    {"rank", WindowFunction::rank, 0, 0},
    {"dense_rank", WindowFunction::dense_rank, 0, 0},
    {"lag", WindowFunction::lag, 1, 3},
    {"lead", WindowFunction::lead, 1, 3},
    {"first_value", WindowFunction::first_value, 1, 1},
    {"last_value", WindowFunction::last_value, 1, 1},
};

std::optional<Window> bind_over(Binder& binder, const syntax::Over& over) {
  const Override no_windows(binder.windows, nullptr);
  Window window;
  for (const syntax::Expr& term : over.partition) {
    Bound key = binder.bind(term);
    if (!key) return std::nullopt;
    window.keys.push_back(*std::move(key));
  }
  for (const syntax::OrderTerm& term : over.order) {
    if (!add_sort_keys(binder, binder.bind(term.value), term, window.order)) return std::nullopt;
  }
  return window;
}

// The window that `expr` is over. Null after an error.
Window* find_window(Binder& binder, const syntax::Expr& expr) {
  Environment& environment = binder.environment;
  const syntax::Call& call = *expr.as<syntax::Call>();
  if (binder.windows == nullptr || (environment.is_sql && !call.over)) {
    environment.fail(Problem::misplaced_function, expr.span,
                     concat("the window function ", quote(call.function.text), " cannot be used here"),
                     environment.is_sql
                         ? "it takes OVER (...), and belongs in the columns or ORDER BY of a SELECT"
                         : "it belongs in a `derive`, and not inside another window function");
    return nullptr;
  }
  std::vector<Windows::Entry>& entries = binder.windows->entries;
  for (Windows::Entry& entry : entries) {
    if (!call.over || is_same_window(*entry.over, *call.over)) return &entry.window;
  }
  std::optional<Window> window = binder.count_step(expr.span) ? bind_over(binder, *call.over) : std::nullopt;
  if (!window) return nullptr;
  entries.push_back({call.over.get(), *std::move(window)});
  return &entries.back().window;
}

WindowFrame frame_of(const Window& window, WindowFunction function, const syntax::Expr& expr) {
  const syntax::Over* over = expr.as<syntax::Call>()->over.get();
  if (over == nullptr)
    return {.unit = WindowFrame::Unit::rows, .end = window.order.empty() ? std::nullopt : std::optional(0.0)};
  const bool has_frame = function == WindowFunction::aggregate || function == WindowFunction::first_value ||
                         function == WindowFunction::last_value;
  return has_frame ? over->frame : WindowFrame();
}

Bound add_call(Binder& binder, Window& window, WindowCall call, const syntax::Expr& expr) {
  Environment& environment = binder.environment;
  call.frame = frame_of(window, call.function, expr);
  if (call.frame.unit == WindowFrame::Unit::range) {
    const Type key =
        expr.as<syntax::Call>()->over->order.size() == 1 ? window.order.back().value.type : kString;
    if (!key.is_float() && (!key.is_integer() || key.kind == TypeKind::uint64))
      return environment.fail(Problem::invalid_operands, expr.span,
                              "a RANGE with a distance needs one ORDER BY term, an integer or a float",
                              "CAST the term, or use ROWS or GROUPS");
  }
  if (call.frame.slides() && (call.call.distinct || call.call.function == AggregateFunction::count_distinct ||
                              shows_order(call.call.function)))
    return environment.refuse(expr.span, "DISTINCT, `list` and `group_concat` over a sliding frame",
                              "use a subquery");
  window.calls.push_back(std::move(call));
  return binder.read(window.calls.back().call.variable, expr.span);
}

// Binds `(value, offset, fallback)`, of which the last two may be left out, and gives the result's type.
std::optional<Type> bind_arguments(Binder& binder, const WindowInfo& function, const syntax::Expr& expr,
                                   WindowCall& call) {
  const Override no_windows(binder.windows, nullptr);
  if (function.function == WindowFunction::ntile) {
    call.offset = binder.bind_as(expr.operands[0], kLong);
    return call.offset ? std::optional(kLong) : std::nullopt;
  }
  Bound& value = call.call.argument = binder.bind(expr.operands[0]);
  if (!value) return std::nullopt;
  const syntax::Over* over = expr.as<syntax::Call>()->over.get();
  if (function.most == 1) return nullable_if(over != nullptr && over->frame.slides(), value->type);
  call.offset = expr.operands.size() > 1 ? binder.bind_as(expr.operands[1], kLong)
                                         : make_integer({false, 1}, kLong, expr.span);
  if (!call.offset) return std::nullopt;
  if (expr.operands.size() < 3) return nullable_if(true, value->type);
  Bound fallback = binder.bind_beside(value->type, expr.operands[2]);
  if (!fallback) return std::nullopt;
  std::vector<Expr> choices = operands_of(*std::move(value), *std::move(fallback));
  const std::optional<Type> type = find_common_type(binder, choices, quote(function.name), expr.span);
  if (!type) return std::nullopt;
  widen_all(binder, choices, *type);
  value = std::move(choices[0]);
  call.fallback = std::move(choices[1]);
  return type->with_null(value->type.nullable || call.fallback->type.nullable);
}

}  // namespace

const WindowInfo* find_window_function(std::string_view name) {
  for (const WindowInfo& function : kWindowFunctions) {
    if (function.name == name) return &function;
  }
  return nullptr;
}

bool is_running(const Binder& binder, const syntax::Call& call) {
  if (binder.environment.is_sql) return call.over != nullptr;
  if (binder.windows == nullptr) return false;
  const Window& window = binder.windows->entries.front().window;
  return !window.keys.empty() || !window.order.empty();
}

Bound bind_window_call(Binder& binder, const WindowInfo& function, const syntax::Expr& call) {
  Window* window = find_window(binder, call);
  if (window == nullptr || !check_argument_count(binder.environment, call, function.least, function.most))
    return std::nullopt;
  WindowCall bound{function.function};
  const std::optional<Type> type =
      call.operands.empty() ? kLong : bind_arguments(binder, function, call, bound);
  if (!type) return std::nullopt;
  bound.call.variable = binder.add_variable(std::string(function.name), *type);
  return add_call(binder, *window, std::move(bound), call);
}

Bound bind_running_aggregate(Binder& binder, const AggregateInfo& aggregate, const syntax::Expr& call) {
  Window* window = find_window(binder, call);
  std::optional<AggregateCall> bound =
      window != nullptr ? make_aggregate_call(binder, aggregate, call) : std::nullopt;
  if (!bound) return std::nullopt;
  Bound value =
      add_call(binder, *window, {.function = WindowFunction::aggregate, .call = *std::move(bound)}, call);
  return value ? finish_call(binder, aggregate, call, *std::move(value)) : std::nullopt;
}

}  // namespace tidepool::sql
