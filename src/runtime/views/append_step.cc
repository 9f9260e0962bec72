// `union all` of two inputs. A row's id is twice that which it has in its input, plus 1 in the second.
#include "src/runtime/views/step.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

class AppendStep final : public IncrementalOperator {
 public:
  explicit AppendStep(const StepSetting& setting)
      : IncrementalOperator(setting),
        origins_(world_.memory(), world_.catalog(), {{TypeKind::int64}, {TypeKind::int64}},
                 {{.columns = {0, 1}}}) {}

  Status update() override {
    for (const std::uint32_t side : {0U, 1U}) {
      for (const StepRows::Change& change : inputs_[side]->changes()) {
        const Result<std::int64_t> id =
            id_for(side, inputs_[side]->id_at(change.home()), change.after != kNoSlot);
        if (!id) return id.status();
        if (change.after == kNoSlot) {
          remove(*id);
          continue;
        }
        const StepRows& input = *inputs_[side];
        for (const ViewFunction::Argument& argument : code_.output.arguments)
          copy_cell(place_of(argument), input.cell(change.after, argument.column),
                    input.shape().cells[argument.column].size);
        TIDEPOOL_TRY(produce(*id));
      }
    }
    return {};
  }

  std::string describe(std::int64_t id) override {
    Origin origin{id & 1, id >> 1};
    if (!is_doubled(origin.row))
      origins_.shape.read(origins_.rows.view().find(id), reinterpret_cast<std::byte*>(&origin));
    const auto side = static_cast<std::size_t>(origin.side);
    return describe_input(side, inputs_[side]->slot_of(origin.row));
  }

 private:
  /// A record of `origins_`.
  struct Origin {
    std::int64_t side = 0;
    std::int64_t row = 0;
    std::int64_t id = 0;
  };

  // The doubles of these stay clear of id_from_hash().
  static bool is_doubled(std::int64_t row) { return row > -(std::int64_t{1} << 59); }

  Result<std::int64_t> id_for(std::int64_t side, std::int64_t row, bool stays) {
    if (is_doubled(row) && row < std::int64_t{1} << 62) return 2 * row + side;
    const std::array keys = {origins_.shape.cells[0].key(KeyPart(side)),
                             origins_.shape.cells[1].key(KeyPart(row))};
    Origin origin{side, row,
                  id_from_hash(scramble(scramble(static_cast<std::uint64_t>(row)) +
                                        static_cast<std::uint64_t>(4 * side)))};
    std::uint32_t slot = origins_.rows.index(0).find_end(keys);
    if (slot == kNoSlot) {
      while (origins_.rows.view().slot_of(origin.id) != kNoSlot) --origin.id;
      slot = origins_.rows.stage(reinterpret_cast<const std::byte*>(&origin), covered_);
      if (slot == kNoSlot) return out_of_memory();
      origins_.rows.link(slot);
    }
    const std::int64_t id = origins_.shape.id(origins_.rows.view().at(slot));
    if (!stays) {
      origins_.rows.unlink(slot);
      origins_.rows.discard(slot);
    }
    return id;
  }

  /// Of the rows whose ids are too large to double, and which get a hash instead.
  PrivateTable origins_;
  std::vector<bool> covered_ = {true};
};

}  // namespace

std::unique_ptr<IncrementalOperator> make_append_step(const StepSetting& setting) {
  return std::make_unique<AppendStep>(setting);
}

}  // namespace tidepool::detail
