// Calls a step's functions, and notes the rows on which they fault.
#include "src/runtime/views/step.h"

#include <algorithm>

#include "tidepool/detail/world.h"

namespace tidepool::detail {

IncrementalOperator::IncrementalOperator(const StepSetting& setting)
    : world_(setting.world),
      code_(setting.code),
      inputs_(setting.inputs),
      output_(setting.output),
      makers_(setting.makers),
      faults_(world_.memory(), world_.catalog()),
      arguments_(std::max(code_.output.argument_bytes, code_.test.argument_bytes)) {}

void IncrementalOperator::gather(const ViewFunction& function, std::uint32_t left, std::uint32_t right) {
  for (const ViewFunction::Argument& argument : function.arguments) {
    const StepRows& input = *inputs_[argument.side];
    const std::uint32_t slot = argument.side == 0 ? left : right;
    const std::size_t size = input.shape().cells[argument.column].size;
    if (slot != kNoSlot) {
      copy_cell(place_of(argument), input.cell(slot, argument.column), size);
    } else {
      std::memset(place_of(argument), 0, size);
    }
  }
}

Status IncrementalOperator::produce(std::int64_t id) {
  bool has_row = false;
  bool has_room = true;
  const auto keep = [&](const RecordBytes& row) {
    has_row = true;
    has_room = output_.put(id, row.data);
  };
  if (Status status = code_.output.run(code_.output.context, arguments_.data(), RowSink<RecordBytes>(&keep));
      !status)
    return note_fault(id, std::move(status));
  faults_.remove(id);
  if (!has_row) output_.remove(id);
  return has_room ? Status() : out_of_memory();
}

Status IncrementalOperator::note_fault(std::int64_t id, Status cause) {
  if (cause.code() == Code::out_of_memory) return cause;
  output_.remove(id);
  return faults_.add(id, cause) ? Status() : out_of_memory();
}

void IncrementalOperator::remove_all() {
  output_.remove_all();
  faults_.clear();
}

std::string IncrementalOperator::describe_input(std::size_t side, std::uint32_t slot) const {
  return makers_[side]->describe(inputs_[side]->id_at(slot));
}

Result<bool> IncrementalOperator::passes(const ViewFunction& test) {
  bool holds = false;
  const auto note = [&holds](const RecordBytes& /*row*/) { holds = true; };
  TIDEPOOL_TRY(test.run(test.context, arguments_.data(), RowSink<RecordBytes>(&note)));
  return holds;
}

Status IncrementalOperator::out_of_memory() const { return world_.memory().exhausted("its rows"); }

}  // namespace tidepool::detail
