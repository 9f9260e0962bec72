// Takes a body statement by statement. A last branch that has no form on vectors is set aside as a tail.
#include "src/compiler/passes/lane_body.h"

#include <algorithm>

#include "src/compiler/passes/lane_cells.h"
#include "src/compiler/passes/lane_keys.h"
#include "src/compiler/passes/lane_ranges.h"
#include "src/compiler/passes/lane_tails.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

// A word of shifted cells may have to be copied, with whatever shares their array.
constexpr std::uint32_t kWidestShiftedStride = 32;
// A gather copies each cell for every row, where a scalar loop reads only those that its branches reach.
constexpr std::size_t kMostGathered = 3;

template <class Sought>
bool has_any(const Block& block) {
  bool found = false;
  for_each_statement(block,
                     [&](const Statement& item) { found |= std::holds_alternative<Sought>(item.node); });
  return found;
}

std::optional<PreFilter> first_test_of(const Block& body) {
  const If* filter = body.empty() ? nullptr : std::get_if<If>(&body.back().node);
  if (filter == nullptr || !filter->otherwise.empty() ||
      (!has_any<Find>(filter->then) && !is_dear_on_vectors(filter->then)))
    return std::nullopt;
  PreFilter test{.test = filter->condition};
  for (const Statement& statement : std::span(body).first(body.size() - 1)) {
    if (!std::holds_alternative<Declare>(statement.node)) return std::nullopt;
    test.declarations.push_back(std::get<Declare>(statement.node));
  }
  return test;
}

// Whether some branch is for nothing but the rows that have found it.
bool is_joined(const Block& body, RowId row) {
  bool is = false;
  for_each_statement(body, [&](const Statement& statement) {
    const auto* branch = std::get_if<If>(&statement.node);
    is |= branch != nullptr && branch->otherwise.empty() && branch->condition->op == Op::found &&
          branch->condition->number == row;
  });
  return is;
}

// A test of a set and a gather by a wide key have no mixed form.
bool is_mostly_narrow(const Vectors& vectors) {
  int lead = 0;
  bool has_form = std::ranges::none_of(
      vectors.lookups, [](const LaneLookup& lookup) { return lookup.key && size_of(lookup.key->kind) == 8; });
  for_each_node(vectors.body, [&](const Node& node) {
    has_form &= node.op != Op::is_member;
    const Kind kind =
        node.kind == Kind::boolean && !node.operands.empty() ? node.operands[0]->kind : node.kind;
    if (node.op != Op::constant && node.op != Op::variable) lead += size_of(kind) == 8 ? -1 : 3;
  });
  return has_form && lead > 0;
}

class LaneBodyBuilder {
 public:
  LaneBodyBuilder(const Catalog& catalog, Program& program, const Loop& scan)
      : catalog_(catalog),
        program_(program),
        scan_(scan),
        is_driver_(scan.drives && std::holds_alternative<Chunks>(scan.source)),
        lanes_(catalog, program, scan),
        turn_(lanes_.summary()),
        ids_(catalog, program, scan, turn_) {}

  LaneBody build() && {
    Block body;
    if (const Obstacle found = add(scan_.body, is_driver_ && can_defer(turn_), body)) return {{}, found};
    // With nothing stored ahead of them, the tails' conditions are better tested as filters.
    if (!vectors_.tails.empty() && !has_any<Store>(body)) return {{}, first_tail_};
    vectors_.body = std::move(body);
    drop_unread_values();
    if (is_driver_ && is_aligned(catalog_, program_, scan_))
      fit_small_lanes(catalog_, program_, ids_, vectors_);
    const bool is_small = vectors_.lane_bytes < 4;
    if (is_small) drop_unread_values();
    if (is_driver_ && !is_small) vectors_.first_test = first_test_of(vectors_.body);
    keep_cells_in_variables(catalog_, program_, vectors_.body);
    for (LaneLookup& lookup : vectors_.lookups) {
      list_inputs(lookup);
      lookup.is_expected = lookup.way != Way::own || is_joined(vectors_.body, lookup.row);
      if (lookup.way == Way::gathered && lookup.inputs.size() > kMostGathered)
        return {{}, Reason::looks_up_rows};
    }
    if (!is_small) fit_widest_value();
    const Obstacle tail = vectors_.tails.empty() ? std::nullopt : first_tail_;
    return {std::move(vectors_), tail};
  }

 private:
  using Reason = Refusal::Reason;
  using Way = LaneLookup::Way;

  Expr read(VariableId id) const { return leaf(Op::variable, program_.variables[id].kind, id); }

  // A count needs no lanes of its width.
  bool counts(const Assign& assign) const {
    return std::ranges::any_of(vectors_.reductions, [&](const Reduction& step) {
      return step.variable == assign.variable && step.counts();
    });
  }

  void fit_widest_value() {
    const auto widen = [&](const Expr& expr) {
      if (expr) vectors_.lane_bytes = widest_value(expr, vectors_.lane_bytes);
    };
    for (const LaneLookup& lookup : vectors_.lookups) {
      widen(lookup.is_wanted);
      widen(lookup.key);
    }
    for_each_statement(vectors_.body, [&](const Statement& statement) {
      const auto* assign = std::get_if<Assign>(&statement.node);
      if (!std::holds_alternative<Find>(statement.node) && (assign == nullptr || !counts(*assign)))
        for_each_expr(statement, widen);
    });
    vectors_.is_mixed = is_driver_ && vectors_.lane_bytes == 8 && is_mostly_narrow(vectors_);
  }

  // `ends_turn` says that nothing follows the block, and that it may have tails.
  Obstacle add(const Block& block, bool ends_turn, Block& out) {
    for (const Statement& statement : block) {
      const bool is_last = ends_turn && &statement == &block.back();
      const std::size_t first_added = out.size();
      const Obstacle found = match(
          statement.node, [&](const Declare& node) { return add(node, out); },
          [&](const Assign& node) { return add(node, out); },
          [&](const Store& node) { return add(node, out); },
          [&](const If& node) { return add(node, is_last, out); },
          [&](const Find& node) { return add(node, out); },
          [](const Fail&) -> Obstacle { return Reason::can_fault; },
          [](const Effect&) -> Obstacle { return Reason::records_effects; },
          [](const Call&) -> Obstacle { return Reason::calls_command; },
          [](const Touch& node) -> Obstacle {
            if (node.watcher == Touch::Watcher::quiet_words) return Reason::stores_outside_row;
            return node.watcher == Touch::Watcher::changes ? Reason::marks_some_rows
                                                           : Reason::touches_each_row;
          },
          [](const MakeText&) -> Obstacle { return Reason::handles_text; },
          [](const Tell&) -> Obstacle { return Reason::handles_text; },
          [](const ReleaseText&) -> Obstacle { return Reason::handles_text; },
          [](const Yield&) -> Obstacle { return Reason::gives_rows; },
          [](const Append&) -> Obstacle { return Reason::keeps_rows; },
          [](const FindOrAppend&) -> Obstacle { return Reason::keeps_rows; },
          [](const Admit&) -> Obstacle { return Reason::keeps_rows; },
          [](const Leave&) -> Obstacle { return Reason::ends_scan; },
          [](const Mark&) -> Obstacle { return Reason::is_metered; },
          // The rest belong to a sub-pipeline.
          [](const auto&) -> Obstacle { return Reason::loops_over_rows; });
      if (found) return found;
      for (std::size_t i = first_added; i < out.size(); ++i) out[i].location = statement.location;
    }
    return std::nullopt;
  }

  // Sums.

  // Whether the loop only adds to this cell of a singleton, and reads it for nothing else.
  bool is_summed(RowId row, const Cell& cell) const {
    const auto is_it = [&](const CellAccess& access) {
      return access.row == row && access.cell.column == cell.column &&
             (access.cell.extra || access.cell.offset == cell.offset);
    };
    const auto is_sum = [&](const CellAccess& store) { return is_it(store) && store.adds; };
    const auto sums = std::ranges::count_if(turn_.stores, is_sum);
    return is_driver_ && sums != 0 && size_of(kind_of(cell.type)) >= 4 &&
           sums == std::ranges::count_if(turn_.stores, is_it) &&
           sums == std::ranges::count_if(turn_.loads, is_it);
  }

  // With each summed cell taken as 0, what is stored to it is the term.
  Expr without_sums(const Expr& expr) const {
    return replaced(expr, [&](const Node& node) -> Expr {
      const auto number = static_cast<std::uint32_t>(node.number);
      if (node.op == Op::load && is_summed(number, node.cell)) return zero(node.kind);
      if (node.op == Op::variable && constant_terms_.contains(number)) return constant_terms_.at(number);
      const Node* first = node.op == Op::add ? node.operands[0].get() : nullptr;
      const bool adds = first != nullptr && first->op == Op::load &&
                        is_summed(static_cast<RowId>(first->number), first->cell);
      return adds ? without_sums(node.operands[1]) : nullptr;
    });
  }

  Obstacle add(const Declare& node, Block& out) {
    const Expr value = without_sums(node.value);
    if (value != node.value && is_constant(value)) constant_terms_[node.variable] = value;
    out.push_back({Declare{node.variable, value}});
    return lanes_.check(value);
  }

  // Any other read of a carried variable is an obstacle of its own.
  Obstacle add(const Assign& node, Block& out) {
    out.push_back({node});
    if (!turn_.carried.contains(node.variable)) return lanes_.check(node.value);
    const std::optional<Reduction> step = reduction_of(node);
    if (!step || std::ranges::count(vectors_.reductions, node.variable, &Reduction::variable) != 0)
      return Reason::carries_value;
    vectors_.reductions.push_back(*step);
    return lanes_.check(step->term);
  }

  Obstacle add_sum(const Store& node, Block& out) {
    const Expr term = without_sums(node.value);
    const TableInfo& table = catalog_.tables[program_.rows[node.row].source];
    const VariableId total = add_variable(program_, table.columns[node.cell.column].name, term->kind, true);
    vectors_.before.push_back({Declare{total, zero(term->kind)}});
    vectors_.after.push_back(
        {Store{node.row, node.cell, apply(Op::add, {load(node.row, node.cell), read(total)})}});
    vectors_.reductions.push_back({total, Op::add, term});
    out.push_back({Assign{total, apply(Op::add, {read(total), term})}});
    return lanes_.check(term);
  }

  Obstacle add(const Store& node, Block& out) {
    if (is_summed(node.row, node.cell)) return add_sum(node, out);
    const LaneLookup* lookup = lookup_of(node.row);
    if (!lanes_.is_scanned(node.row) && (lookup == nullptr || lookup->way != Way::own))
      return Reason::stores_outside_row;
    if (is_guarded(catalog_, program_.rows[node.row], node.cell)) return Reason::stores_indexed;
    out.push_back({node});
    return node.cell.extra ? Reason::picks_element : lanes_.check(node.value);
  }

  // Branches.

  Obstacle add(const If& node, bool ends_turn, Block& out) {
    const Expr doubt =
        is_driver_ && only_fails(node) && node.otherwise.empty() ? ids_.expand(node.condition) : nullptr;
    if (doubt && !reads_id(doubt)) {
      vectors_.may_fault = vectors_.may_fault ? either(vectors_.may_fault, doubt) : doubt;
      return std::nullopt;
    }
    If branch{node.condition};
    Obstacle found = lanes_.check(node.condition);
    if (!found) found = add_side(node.then, ends_turn, branch.then);
    if (!found) found = add_side(node.otherwise, ends_turn, branch.otherwise);
    out.push_back({std::move(branch)});
    return found;
  }

  Obstacle add_side(const Block& side, bool ends_turn, Block& out) {
    if (!ends_turn) return add(side, false, out);
    Vectors before = vectors_;
    const Obstacle found = add(side, true, out);
    if (!found) return std::nullopt;
    vectors_ = std::move(before);
    std::optional<ScalarTail> tail =
        has_any<Fail>(side) ? std::nullopt : as_tail(program_, scan_, ids_, finds_, side);
    if (!tail) return found;
    tail->marker = add_variable(program_, "reached", Kind::boolean);
    out = {{Declare{tail->marker, boolean(true)}}};
    vectors_.tails.push_back(*std::move(tail));
    if (!first_tail_) first_tail_ = found;
    return std::nullopt;
  }

  // Lookups.

  LaneLookup* lookup_of(RowId row) {
    const auto found = std::ranges::find(vectors_.lookups, row, &LaneLookup::row);
    return found != vectors_.lookups.end() ? &*found : nullptr;
  }

  // Whether a word of the table's rows lies side by side, in each column that the loop uses.
  bool can_shift(TableIndex index) const {
    const TableInfo& table = catalog_.tables[index];
    if (table.kind != TableKind::ephemeral || table.layout != Layout::aligned) return false;
    const detail::TableLayout layout = detail::lay_out_table(catalog_, table);
    const auto is_wide = [&](const CellAccess& access) {
      return access.table == index && layout.columns[access.cell.column].stride > kWidestShiftedStride;
    };
    return std::ranges::none_of(turn_.loads, is_wide) && std::ranges::none_of(turn_.stores, is_wide);
  }

  // A shadow goes with the lookup of its row. That of a scanned row is a lookup of its own.
  Obstacle add_shadow(const Find& node, Block& out) {
    const Expr id = split_key(node.key).id;
    const auto row = static_cast<RowId>(id->number);
    LaneLookup* lookup = lookup_of(row);
    if (id->op != Op::row_id || (lookup == nullptr && !lanes_.is_scanned(row)) ||
        program_.buffers[program_.rows[node.row].source].shadow_size > kWidestShiftedStride)
      return Reason::looks_up_rows;
    if (lookup == nullptr) lookup = &vectors_.lookups.emplace_back(LaneLookup{row, Way::own, boolean(true)});
    lookup->finds.push_back({node});
    out.push_back({node});
    return std::nullopt;
  }

  Obstacle add(const Find& node, Block& out) {
    const Row row = program_.rows[node.row];
    if (!is_driver_ || node.by != Find::By::id ||
        (row.of == Row::Of::table && catalog_.tables[row.source].residency == Residency::disk))
      return Reason::looks_up_rows;
    finds_.push_back(node);
    lanes_.gather(node.row);
    if (row.of == Row::Of::shadow) return add_shadow(node, out);

    const bool is_saved = catalog_.tables[row.source].kind == TableKind::persistent;
    const Expr whole = node.key->op == Op::variable ? ids_.expand(node.key) : nullptr;
    GuardedKey key = is_saved ? GuardedKey{boolean(true), node.key} : split_key(whole ? whole : node.key);
    // A key that is only widened is so in its own lane, which keeps the vectors narrow.
    if (is_saved && key.id->op == Op::convert && key.id->operands[0]->kind == Kind::int32)
      key.id = key.id->operands[0];
    LaneLookup lookup{node.row, Way::gathered, key.is_wanted, key.id};
    const Expr of_id = can_shift(row.source) ? ids_.expand(key.id) : nullptr;
    if (of_id && (is_shifted_id(of_id) || may_follow_id(of_id))) {
      lookup.way = turn_.own_rows.contains(node.row) ? Way::own
                   : is_shifted_id(of_id)            ? Way::shifted
                                                     : Way::guessed;
      if (lookup.way != Way::own) lookup.sampled_key = at_sample(program_, vectors_, of_id);
    }
    const auto is_stored = [&](const TableColumn& column) { return column.table == row.source; };
    if (lookup.way == Way::gathered && turn_.own_rows.contains(node.row) &&
        std::ranges::any_of(turn_.stored, is_stored))
      return Reason::looks_up_rows;
    if (lookup.way == Way::own || lookup.way == Way::shifted) {
      lookup.key = nullptr;
    } else {
      lookup.lane_key = add_variable(program_, row.name + "_id", key.id->kind);
      lookup.finds = {{Find{node.row, Find::By::id, convert(read(lookup.lane_key), node.key->kind)}}};
    }
    // Only what is computed on vectors stays in the key.
    out.push_back({Find{node.row, Find::By::id, marker_key(lookup, node.key->kind)}});
    vectors_.lookups.push_back(std::move(lookup));
    const Obstacle found = lanes_.check(key.is_wanted);
    return found ? found : lanes_.check(key.id);
  }

  void list_inputs(LaneLookup& lookup) const {
    const auto note = [&](RowId row, const Cell& cell) {
      const auto finds_it = [&](const Statement& find) { return std::get<Find>(find.node).row == row; };
      const auto is_it = [&](const LaneLookup::Input& input) {
        return input.row == row && is_same_cell(input.cell, cell);
      };
      const bool is_found =
          row == lookup.row ? !lanes_.is_scanned(row) : std::ranges::any_of(lookup.finds, finds_it);
      if (is_found && std::ranges::none_of(lookup.inputs, is_it)) lookup.inputs.push_back({row, cell});
    };
    for_each_node(vectors_.body, [&](const Node& node) {
      if (node.op == Op::load) note(static_cast<RowId>(node.number), node.cell);
    });
    for_each_statement(vectors_.body, [&](const Statement& statement) {
      if (const auto* store = std::get_if<Store>(&statement.node)) note(store->row, store->cell);
    });
  }

  // Those that only fed a shifted key, a test for a fault or a count.
  void drop_unread_values() {
    for (std::size_t dropped = 1; dropped != 0;) {
      std::set<VariableId> wanted;
      for (const ScalarTail& tail : vectors_.tails) {
        wanted.insert(tail.marker);
        wanted.insert(tail.inputs.begin(), tail.inputs.end());
      }
      for_each_node(vectors_.body, [&](const Node& node) {
        if (node.op == Op::variable) wanted.insert(static_cast<VariableId>(node.number));
      });
      const auto drop = [&](Block& block) {
        dropped += std::erase_if(block, [&](const Statement& statement) {
          const auto* declare = std::get_if<Declare>(&statement.node);
          return declare != nullptr && !wanted.contains(declare->variable) &&
                 !program_.variables[declare->variable].is_mutable;
        });
      };
      dropped = std::erase_if(vectors_.word_tests,
                              [&](const WordTest& word) { return !wanted.contains(word.variable); });
      drop(vectors_.body);
      edit_each_statement(vectors_.body,
                          [&](Statement& statement) { edit_each_inner_block(statement, drop); });
    }
  }

  const Catalog& catalog_;
  Program& program_;
  const Loop& scan_;
  bool is_driver_;
  LaneCheck lanes_;
  const Summary& turn_;
  IdFunctions ids_;
  Vectors vectors_{.form = Vectors::Form::whole};
  Obstacle first_tail_;
  /// As the loop has them, in order.
  std::vector<Find> finds_;
  /// The variables that are a summed cell plus a constant.
  std::map<VariableId, Expr> constant_terms_;
};

}  // namespace

LaneBody lane_body_of(const Catalog& catalog, Program& program, const Loop& scan) {
  return LaneBodyBuilder(catalog, program, scan).build();
}

}  // namespace tidepool::loop
