// Keeps what a cursor points to while it is open: its keys, and the work that SQLite may do for it.
#include "src/compiler/interpret/cursors.h"

namespace tidepool::interpret {
namespace {

constexpr std::size_t kStepsInADiskRead = 32;

detail::Pushdown::Comparison comparison_of(loop::Op op) {
  using Comparison = detail::Pushdown::Comparison;
  switch (op) {
    case loop::Op::less: return Comparison::less;
    case loop::Op::less_equal: return Comparison::less_equal;
    case loop::Op::greater: return Comparison::greater;
    case loop::Op::greater_equal: return Comparison::greater_equal;
    default: return Comparison::equal;
  }
}

// The members point at each other, so it never moves.
struct Opening {
  Opening(Context& context, loop::RowId row, const std::vector<loop::Hint>& hints)
      : cursor(context.cursor_of(row)), is_on_disk(context.table_of(row).residency == Residency::disk) {
    if (!is_on_disk) return;
    columns = loop::columns_needed(context.catalog, context.program, row);
    for (const loop::Hint& hint : hints) {
      conditions.push_back({hint.column, comparison_of(hint.comparison)});
      condition_values.push_back({hint.value->kind, context.values.value(hint.value)});
    }
    pushdown = {columns, conditions};
  }

  const detail::Pushdown* hints(const std::byte* frame) {
    for (std::size_t i = 0; i < conditions.size(); ++i)
      conditions[i].value = key_part(condition_values[i].kind, frame + condition_values[i].slot);
    return &pushdown;
  }

  Cursor& cursor;
  bool is_on_disk;
  std::vector<ColumnIndex> columns;
  std::vector<detail::Pushdown::Condition> conditions;
  std::vector<KeyInFrame> condition_values;
  detail::Pushdown pushdown;
  std::optional<RangeInFrame> range;
};

void open_on_all(Running at) {
  auto& opening = at.details<Opening>();
  opening.cursor.emplace(at.machine.world->saved(at.self.number), opening.hints(at.frame));
}

bool open_on_range(Running at) {
  auto& opening = at.details<Opening>();
  opening.cursor.emplace(at.machine.world->saved(at.self.number), opening.range->read(at.frame),
                         opening.hints(at.frame));
  return at.machine.spend(opening.is_on_disk ? kStepsInADiskRead : 1);
}

bool open_on_id(Running at) {
  auto& opening = at.details<Opening>();
  opening.cursor.emplace(at.machine.world->saved(at.self.number), at.operand<std::int64_t>(0),
                         opening.hints(at.frame));
  return at.machine.spend(kStepsInADiskRead);
}

void add_opening(Context& context, Instruction::Handler handler, loop::RowId row, const Opening& opening,
                 Slot id = 0) {
  context.out.add({.handler = handler,
                   .operands = {id},
                   .number = context.program.rows[row].source,
                   .details = &opening});
}

}  // namespace

detail::KeyPart key_part(loop::Kind kind, const std::byte* value) {
  switch (kind) {
    case loop::Kind::int64: return read_value<std::int64_t>(value);
    case loop::Kind::uint64: return read_value<std::uint64_t>(value);
    case loop::Kind::float64: return read_value<double>(value);
    default: return read_value<std::string_view>(value);
  }
}

RangeInFrame::RangeInFrame(Context& context, const loop::IndexRows& source) {
  const auto add_key = [&](const loop::Expr& key) {
    values_.push_back({key->kind, context.values.value(key)});
  };
  for (const loop::Expr& key : source.equal) add_key(key);
  if (source.lower) add_key(source.lower->value);
  if (source.upper) add_key(source.upper->value);
  keys_.resize(values_.size());
  range_ = {
      .index = source.index, .equal = {keys_.data(), source.equal.size()}, .descending = source.descending};
  if (source.lower) range_.lower = {&keys_[source.equal.size()], source.lower->inclusive};
  if (source.upper) range_.upper = {&keys_.back(), source.upper->inclusive};
}

const detail::KeyRange& RangeInFrame::read(const std::byte* frame) {
  for (std::size_t i = 0; i < keys_.size(); ++i)
    keys_[i] = key_part(values_[i].kind, frame + values_[i].slot);
  return range_;
}

void open_cursor(Context& context, const loop::AllRows& source) {
  auto& opening = context.out.keep<Opening>(context, source.row, source.hints);
  opening.pushdown.descending = source.descending;
  add_opening(context, always<open_on_all>, source.row, opening);
}

void open_cursor(Context& context, const loop::IndexRows& source) {
  auto& opening = context.out.keep<Opening>(context, source.row, source.hints);
  opening.range.emplace(context, source);
  add_opening(context, checked<open_on_range>, source.row, opening);
}

void open_cursor(Context& context, loop::RowId row, Slot id) {
  add_opening(context, checked<open_on_id>, row,
              context.out.keep<Opening>(context, row, std::vector<loop::Hint>()), id);
}

}  // namespace tidepool::interpret
