// Loop distribution. Each try_*() either adds a statement to the batch's steps, or leaves it to go by row.
#include "src/compiler/passes/batch_split.h"

#include <algorithm>

#include "src/compiler/passes/batch_values.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

/// Collects the statements that go by row.
class RowSteps {
 public:
  /// `stores_before` is how many steps of Batches::after come from earlier statements.
  void add(Statement statement, const Guard& guard, std::size_t stores_before) {
    statements_.push_back({std::move(statement), &guard, stores_before});
    guards_.push_back(&guard);
  }
  bool empty() const { return statements_.empty(); }

  void move_into(Batches& plan) {
    std::optional<std::size_t> progress;
    for (auto& [statement, guard, stores_before] : statements_) {
      if (plan.by_row.empty() || plan.by_row.back().guard != guard->holds) {
        plan.by_row.push_back({guard->holds});
        progress.reset();
      }
      Block& body = plan.by_row.back().body;
      if (plan.progress && std::exchange(progress, stores_before) != stores_before)
        body.push_back(
            {Assign{*plan.progress, integer(Kind::uint32, static_cast<std::int64_t>(stores_before))}});
      body.push_back(std::move(statement));
    }
    plan.visits = boolean(false);
    const std::set<const Guard*> all(guards_.begin(), guards_.end());
    std::set<const Guard*> seen;
    for (const Guard* guard : guards_) {
      const Guard* outer = guard->outer;
      while (outer != nullptr && !all.contains(outer)) outer = outer->outer;
      if (outer == nullptr && seen.insert(guard).second) plan.visits = either(plan.visits, guard->holds);
    }
  }

 private:
  std::vector<std::tuple<Statement, const Guard*, std::size_t>> statements_;
  std::vector<const Guard*> guards_;
};

/// A value on its way from a total back into it: the total itself, or `op(total, term)`.
struct Update {
  Expr total;
  /// How many statements had written the total when it was read.
  std::size_t version = 0;
  Op op = Op::constant;
  Expr term = nullptr;
};

/// The statements that write a scalar which several rows may reach.
struct Writers {
  std::size_t count = 0;
  /// Set while all are this operation on integers, whose order makes no difference.
  std::optional<Op> commuting;
};

// The fields that a row must have, if that is all that `matches` asks.
bool read_key(const Expr& matches, RowId row, std::vector<Field>& key) {
  const std::vector<Expr>& parts = matches->operands;
  if (matches->op == Op::logical_and) return read_key(parts[0], row, key) && read_key(parts[1], row, key);
  if (matches->op != Op::equal || parts[0]->op != Op::load || parts[0]->number != row ||
      is_float(parts[0]->kind))
    return is_true(matches);
  key.push_back({parts[0]->cell, parts[1]});
  return true;
}

// The Fail in `if (a + b overflows) fail`, where `next` assigns or stores that sum. Otherwise null. A message
// cannot have the total, which a batch does not know for each row.
const Statement* overflow_check(const Statement& statement, const Statement& next) {
  const auto* check = std::get_if<If>(&statement.node);
  const Expr sum = match(
      next.node, [](const Assign& node) { return node.value; }, [](const Store& node) { return node.value; },
      [](const auto&) { return Expr(); });
  const bool checks_sum = check != nullptr && sum && sum->op == Op::add &&
                          check->condition->op == Op::add_overflows &&
                          check->condition->operands == sum->operands;
  if (!checks_sum || !only_fails(*check) || !check->otherwise.empty()) return nullptr;
  return std::get<Fail>(check->then[0].node).values.empty() ? check->then.data() : nullptr;
}

class Splitter {
 public:
  Splitter(const Catalog& catalog, Program& program, const Summary& summary, BatchPlaces& places)
      : catalog_(catalog),
        program_(program),
        summary_(summary),
        places_(places),
        values_(program, places, plan_.ahead),
        can_exit_(summary.does(Action::Kind::exit)) {}

  Batches split(const Loop& loop) && {
    for (const RowId row : rows_of(loop)) {
      batch_rows_.insert(row);
      if (program_.rows[row].of == Row::Of::buffer && is_changed(row)) places_.keep_by_row(buffer_of(row));
    }
    add(loop.body, guards_.emplace_back(Guard{boolean(true)}), true);
    const bool outlives_failure = can_exit_ || !summary_.stores.empty();
    if (outlives_failure && !plan_.after.empty() && !rows_.empty())
      plan_.progress = static_cast<VariableId>(values_.new_variable("progress", Kind::uint32, true)->number);
    rows_.move_into(plan_);
    const auto lags = [&](VariableId variable) { return program_.variables[variable].may_lag; };
    plan_.starts_small = can_exit_ || std::any_of(summary_.carried.begin(), summary_.carried.end(), lags);
    return std::move(plan_);
  }

 private:
  Place buffer_of(RowId row) const { return Place::buffer(program_.rows[row].source); }
  bool is_changed(RowId buffer_row) const { return places_.is_written(buffer_of(buffer_row)); }
  bool is_on_disk(RowId row) const {
    return catalog_.tables[program_.rows[row].source].residency == Residency::disk;
  }

  // `ends_body` says that nothing in the loop's body comes after the block.
  void add(const Block& block, const Guard& guard, bool ends_body) {
    for (std::size_t i = 0; i < block.size(); ++i) {
      const bool is_last = i + 1 == block.size();
      if (const Statement* fail = is_last ? nullptr : overflow_check(block[i], block[i + 1]);
          fail != nullptr && try_checked_sum(block[i + 1], *fail, guard)) {
        ++i;
        continue;
      }
      const bool is_batched = match(
          block[i].node, [&](const If& node) { return try_branch(node, guard, ends_body && is_last); },
          [&](const Loop& node) { return ends_body && is_last && try_expand(node, guard); },
          [&](const auto& node) { return this->try_step(node, guard); });
      if (!is_batched) add_by_row(block[i], guard);
    }
  }

  void add_by_row(Statement statement, const Guard& guard) {
    const auto rewrite = [&](Expr& expr) { expr = values_.for_row(expr, guard); };
    const auto rewrite_all = [&](std::vector<Field>& fields) {
      for (Field& field : fields) rewrite(field.value);
    };
    match(
        statement.node, [&](Declare& node) { rewrite(node.value); },
        [&](Assign& node) { rewrite(node.value); }, [&](Store& node) { rewrite(node.value); },
        [&](If& node) { rewrite(node.condition); }, [&](Find& node) { rewrite(node.key); },
        [&](Append& node) { rewrite(node.key); }, [&](Yield& node) { rewrite_all(node.fields); },
        [&](Call& node) { rewrite_all(node.fields); },
        [&](Effect& node) {
          rewrite(node.target);
          rewrite_all(node.fields);
          rewrite_all(node.captures);
        },
        [](auto&) {});
    Block block;
    block.push_back(std::move(statement));
    places_.keep_by_row(block, [&](const Node& load) { return values_.is_stale(load); });
    for_each_node(block, [&](const Node& node) {
      const auto update =
          node.op == Op::variable ? updates_.find(static_cast<VariableId>(node.number)) : updates_.end();
      if (update != updates_.end()) places_.keep_by_row(values_.scalar_of(*update->second.total).first);
    });
    rows_.add(std::move(block[0]), guard, plan_.after.size());
  }

  template <class Other>
  static bool try_step(const Other& /*node*/, const Guard& /*guard*/) {
    return false;
  }

  bool try_step(const Declare& node, const Guard& guard) {
    const Place place = Place::variable(node.variable);
    const bool is_mutable = program_.variables[node.variable].is_mutable;
    if (places_.is_by_row(place)) return false;
    if (!values_.can_batch(node.value)) {
      std::optional<Update> update = is_mutable ? std::nullopt : update_of(node.value, guard);
      if (!update) return false;
      values_.withhold(node.variable);
      updates_[node.variable] = *std::move(update);
      return true;
    }
    Expr value = values_.batched(node.value, guard);
    if (is_mutable) {
      places_.claim(place);
      values_.start_local(node.variable, std::move(value), guard);
    } else {
      plan_.ahead.push_back({guard.holds, Declare{node.variable, std::move(value)}});
    }
    return true;
  }

  bool try_step(const Assign& node, const Guard& guard) {
    const Place place = Place::variable(node.variable);
    if (places_.is_written(place)) return try_total(node.value, {place, 0}, 0, guard);
    return values_.can_batch(node.value) && !places_.is_by_row(place) &&
           values_.assign_local(node.variable, values_.batched(node.value, guard), guard);
  }

  bool try_step(const Store& node, const Guard& guard) {
    const Scalar cell = values_.scalar_of(node.row, node.cell);
    const bool is_of_table = cell.first.of == Place::Of::column;
    if (node.cell.extra || is_guarded(catalog_, program_.rows[node.row], node.cell) ||
        (is_of_table && node.value->kind == Kind::text) || !places_.claim(cell.first))
      return false;
    if (!values_.can_batch(node.value)) return try_total(node.value, cell, node.row, guard);
    if (!batch_rows_.contains(node.row)) return false;
    const Store store{node.row, node.cell, values_.batched(node.value, guard)};
    if (!is_of_table) {
      const auto is_new = new_rows_.find(node.row);
      if (is_new == new_rows_.end() || !guard.is_within(is_new->second) || writers_[cell].count != 0)
        return false;
      plan_.ahead.push_back({guard.holds, store});
      return true;
    }
    if (places_.is_private(cell.first)) {
      values_.forward(cell, store.value, guard);
    } else if (!add_writer(cell, std::nullopt)) {
      return false;
    }
    plan_.after.push_back({guard.holds, store});
    return true;
  }

  bool try_step(const Find& node, const Guard& guard) {
    const bool is_of_table = program_.rows[node.row].of == Row::Of::table;
    if (!node.key || !values_.can_batch(node.key) ||
        (is_of_table ? is_on_disk(node.row) : is_changed(node.row)) || !places_.claim(Place::row(node.row)))
      return false;
    plan_.ahead.push_back({guard.holds, Find{node.row, node.by, values_.batched(node.key, guard)}});
    batch_rows_.insert(node.row);
    if (!summary_.own_rows.contains(node.row)) values_.note_scattered(node.row);
    return true;
  }

  // Rows are added ahead of the row part, so nothing there may end the loop with the buffer still to be read.
  // Nor may it do what would outlive a failure, since the buffer can run out of memory first.
  bool claim_buffer(RowId row) {
    const bool is_safe = !can_exit_ && summary_.stores.empty() && !summary_.does(Action::Kind::record) &&
                         !summary_.does(Action::Kind::call);
    return is_safe && filled_.insert(buffer_of(row)).second && places_.claim(buffer_of(row)) &&
           places_.claim(Place::row(row));
  }

  bool try_step(const Append& node, const Guard& guard) {
    if (node.as == Append::As::candidate || (node.key && !values_.can_batch(node.key)) ||
        !claim_buffer(node.row))
      return false;
    plan_.ahead.push_back(
        {guard.holds, Append{node.row, node.as, node.key ? values_.batched(node.key, guard) : nullptr}});
    batch_rows_.insert(node.row);
    new_rows_[node.row] = &guard;
    return true;
  }

  bool try_step(const FindOrAppend& node, const Guard& guard) {
    Group group{node.row, node.hash, node.place};
    if (!read_key(node.matches, node.row, group.key)) return false;
    std::vector<Expr*> inputs = {&group.hash};
    if (group.place) inputs.push_back(&group.place);
    for (Field& field : group.key) inputs.push_back(&field.value);
    const auto can_batch = [&](const Expr* input) { return values_.can_batch(*input); };
    if (!std::all_of(inputs.begin(), inputs.end(), can_batch) || !claim_buffer(node.row)) return false;
    for (Expr* input : inputs) *input = values_.batched(*input, guard);
    const Guard& is_new = guards_.emplace_back(Guard{values_.new_variable("is_new", Kind::boolean), &guard});
    group.is_new = static_cast<VariableId>(is_new.holds->number);
    plan_.ahead.push_back({guard.holds, std::move(group)});
    batch_rows_.insert(node.row);
    new_rows_[node.row] = &is_new;
    add(node.initialise, is_new, false);
    return true;
  }

  const Guard& narrow(const Guard& outer, Expr condition, const Guard* opposite = nullptr) {
    Expr holds = values_.declare(std::move(condition), outer, opposite != nullptr ? "otherwise" : "then");
    return guards_.emplace_back(Guard{std::move(holds), &outer, opposite});
  }

  bool try_branch(const If& node, const Guard& guard, bool ends_body) {
    if (!values_.can_batch(node.condition)) {
      // The batch can still test the first of several conditions.
      if (node.condition->op != Op::logical_and || !node.otherwise.empty()) return false;
      const std::vector<Expr>& parts = node.condition->operands;
      return try_branch({parts[0], {{If{parts[1], node.then}}}}, guard, ends_body);
    }
    const Guard& then = narrow(guard, values_.batched(node.condition, guard));
    add(node.then, then, ends_body && node.otherwise.empty());
    if (!node.otherwise.empty()) add(node.otherwise, narrow(guard, negation(then.holds), &then), ends_body);
    return true;
  }

  // Inner loops.

  // An outer row comes once for each of its pairs, so it must have done nothing yet and store nothing later.
  bool may_expand() const {
    const auto is_own = [](const CellAccess& store) { return store.owner == Owner::own || store.is_guarded; };
    return rows_.empty() && plan_.after.empty() && filled_.empty() && updates_.empty() && !can_exit_ &&
           !summary_.does(Action::Kind::skip_group) &&
           std::none_of(summary_.stores.begin(), summary_.stores.end(), is_own);
  }

  bool try_expand(const Loop& node, const Guard& guard) {
    Expand expand;
    Expr* key = nullptr;
    if (const auto* chain = std::get_if<HashedRows>(&node.source);
        chain != nullptr && !is_changed(chain->row))
      key = &expand.source.emplace<HashedRows>(*chain).hash;
    if (const auto* probe = std::get_if<IndexRows>(&node.source);
        probe != nullptr && !is_on_disk(probe->row) && probe->equal.size() == 1 && !probe->lower &&
        !probe->upper)
      key = expand.source.emplace<IndexRows>(*probe).equal.data();
    if (key == nullptr || node.drives || !values_.can_batch(*key) || !may_expand()) return false;
    const RowId row = rows_of(node)[0];
    if (!places_.claim(Place::row(row))) return false;
    *key = values_.batched(*key, guard);
    plan_.ahead.push_back({guard.holds, std::move(expand)});
    batch_rows_.insert(row);
    values_.note_scattered(row);
    add(node.body, guards_.emplace_back(Guard{boolean(true)}), true);
    return true;
  }

  // Totals.

  bool may_be_total(const Node& node) const {
    if (node.op != Op::variable && node.op != Op::load) return false;
    const Place place = values_.scalar_of(node).first;
    if (!places_.is_written(place) || places_.is_by_row(place) || places_.is_private(place)) return false;
    if (node.op == Op::variable) return !program_.variables[node.number].may_lag;
    const auto row = static_cast<RowId>(node.number);
    return !node.cell.extra && !places_.is_by_row(Place::row(row)) &&
           (place.of == Place::Of::column || new_rows_.contains(row));
  }

  std::optional<Update> update_of(const Expr& expr, const Guard& guard) {
    if (const auto known =
            expr->op == Op::variable ? updates_.find(static_cast<VariableId>(expr->number)) : updates_.end();
        known != updates_.end())
      return known->second;
    if (may_be_total(*expr)) {
      const Scalar total = values_.scalar_of(*expr);
      places_.claim(total.first);
      return Update{expr, writers_[total].count};
    }
    const bool gathers = expr->op == Op::add || expr->op == Op::subtract || expr->op == Op::lesser ||
                         expr->op == Op::greater_of;
    if (!gathers || !values_.can_batch(expr->operands[1])) return std::nullopt;
    const std::optional<Update> read = update_of(expr->operands[0], guard);
    if (!read || read->term) return std::nullopt;
    return Update{read->total, read->version, expr->op, values_.batched(expr->operands[1], guard)};
  }

  // A step does all rows before the next step does any, so two may share a scalar only if they commute.
  bool add_writer(Scalar scalar, std::optional<Op> commuting) {
    Writers& writers = writers_[scalar];
    if (writers.count != 0 && (!commuting || writers.commuting != commuting)) return false;
    writers = {writers.count + 1, commuting};
    return true;
  }

  // For `target = value`. `row` is the target's, if it is a cell.
  std::optional<Accumulate> total_of(const Expr& value, Scalar target, RowId row, const Guard& guard,
                                     bool is_checked) {
    const std::optional<Update> update = update_of(value, guard);
    if (!update || !update->term || values_.scalar_of(*update->total) != target ||
        (update->total->op == Op::load && update->total->number != row) ||
        update->version != writers_[target].count)
      return std::nullopt;
    const Op family = update->op == Op::subtract ? Op::add : update->op;
    if (!add_writer(target, is_integer(value->kind) && !is_checked ? std::optional(family) : std::nullopt))
      return std::nullopt;
    return Accumulate{update->total, update->op, update->term};
  }

  bool try_total(const Expr& value, Scalar target, RowId row, const Guard& guard) {
    std::optional<Accumulate> step = total_of(value, target, row, guard, false);
    if (!step) return false;
    plan_.after.push_back({guard.holds, *std::move(step)});
    return true;
  }

  // The sum is made ahead, to learn which row fails. So it must be one that a failure discards.
  bool try_checked_sum(const Statement& statement, const Statement& fail, const Guard& guard) {
    const auto* store = std::get_if<Store>(&statement.node);
    const auto* assign = std::get_if<Assign>(&statement.node);
    const Scalar target = store != nullptr ? values_.scalar_of(store->row, store->cell)
                                           : Scalar(Place::variable(assign->variable), 0);
    if (can_exit_ || target.first.of == Place::Of::column) return false;
    std::optional<Accumulate> step = store != nullptr
                                         ? total_of(store->value, target, store->row, guard, true)
                                         : total_of(assign->value, target, 0, guard, true);
    if (!step) return false;
    const Guard& overflows =
        guards_.emplace_back(Guard{values_.new_variable("overflows", Kind::boolean), &guard});
    step->overflowed = static_cast<VariableId>(overflows.holds->number);
    plan_.ahead.push_back({guard.holds, *std::move(step)});
    add_by_row(fail, overflows);
    return true;
  }

  const Catalog& catalog_;
  Program& program_;
  const Summary& summary_;
  BatchPlaces& places_;
  Batches plan_;
  BatchValues values_;
  RowSteps rows_;
  bool can_exit_;
  std::deque<Guard> guards_;
  /// The rows that the batch has a lane of each, and those of them that it adds, with where they are new.
  std::set<RowId> batch_rows_;
  std::map<RowId, const Guard*> new_rows_;
  /// The buffers that it adds them to.
  std::set<Place> filled_;
  std::map<VariableId, Update> updates_;
  std::map<Scalar, Writers> writers_;
};

}  // namespace

std::optional<Batches> split_for_batches(const Catalog& catalog, Program& program, const Loop& loop,
                                         const Summary& summary) {
  BatchPlaces places(catalog, program, summary);
  const std::size_t variables = program.variables.size();
  // Each attempt that fails leaves more to the rows. Few loops need more than three, and the limit keeps the
  // time in proportion to the body.
  constexpr int kMostAttempts = 32;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    Batches plan = Splitter(catalog, program, summary, places).split(loop);
    if (places.settle()) return plan;
    program.variables.resize(variables);
  }
  return std::nullopt;
}

}  // namespace tidepool::loop
