// What each statement and annotation requires.
#include "src/compiler/ir/verify.h"

#include <algorithm>
#include <bit>

#include "src/compiler/ir/batches.h"
#include "src/compiler/ir/scope_check.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

template <class Items, class Test>
bool each_passes(const Items& items, Test test) {
  return std::all_of(items.begin(), items.end(), test);
}

// Whether each statement, however deep, is of one of these types.
template <class... Allowed>
bool has_only(const Block& block) {
  bool only = true;
  for_each_statement(block, [&](const Statement& statement) {
    only &= (std::holds_alternative<Allowed>(statement.node) || ...);
  });
  return only;
}

// Each check returns false once a rule is broken, and the rest are then skipped.
class Verifier {
 public:
  Verifier(const Catalog& catalog, const Program& program)
      : catalog_(catalog), program_(program), scope_(catalog, program) {}

  Status run() && {
    if (scope_.broken_rule().empty() && check(program_.body) && check_sharing()) return {};
    return {Code::compile,
            detail::concat("in the loop program of `", program_.name, "`, ", scope_.broken_rule())};
  }

 private:
  using Use = Buffer::Use;

  bool require(bool holds, std::string_view rule) { return scope_.require(holds, rule); }

  template <class Body>
  bool nested(const Body& body) {
    bool holds = false;
    scope_.nested([&] { holds = body(); });
    return holds;
  }

  bool check(const Block& block) {
    return nested([&] {
      return each_passes(block, [&](const Statement& statement) {
        return std::visit([this](const auto& node) { return this->check(node); }, statement.node);
      });
    });
  }

  bool optional(const Expr& expr, Kind kind) { return !expr || scope_.check(expr, kind); }
  bool all(const std::vector<Expr>& exprs, Kind kind) {
    return each_passes(exprs, [&](const Expr& expr) { return scope_.check(expr, kind); });
  }
  bool check(const std::vector<Field>& fields, std::size_t columns) {
    return each_passes(fields, [&](const Field& field) {
      return require(field.cell.column < columns, "a record has no such column") &&
             optional(field.cell.extra, Kind::int64) && scope_.check(field.value, kind_of(field.cell.type));
    });
  }

  // Null unless the row, which must exist, is of a table.
  const TableInfo* table_of(RowId row) const {
    return program_.rows[row].of == Row::Of::table ? &catalog_.tables[program_.rows[row].source] : nullptr;
  }
  bool is_of(RowId row, TableKind kind) const {
    return table_of(row) != nullptr && table_of(row)->kind == kind;
  }
  bool declare_in_buffer(RowId row, std::initializer_list<Use> uses) {
    return scope_.declare_row(row) &&
           require(table_of(row) == nullptr, "a table's row is used as a buffer's") &&
           scope_.use_buffer(program_.rows[row].source, uses);
  }
  bool declare_in_list(RowId row) {
    return declare_in_buffer(row, {Use::list, Use::hash_table, Use::best_rows});
  }
  bool declare_in_table(RowId row) {
    return scope_.declare_row(row) &&
           require(table_of(row) != nullptr, "a buffer's row is used as a table's");
  }

  bool check(const Declare& node) {
    return scope_.check(node.value) && scope_.declare_variable(node.variable, node.value->kind);
  }
  bool check(const Assign& node) {
    return scope_.use_variable(node.variable) &&
           require(program_.variables[node.variable].is_mutable, "a constant variable is assigned") &&
           scope_.check(node.value, program_.variables[node.variable].kind);
  }
  bool check(const MakeText& node) {
    return require(!node.second == (node.size != 0) && program_.makes_text, "text is made wrongly") &&
           scope_.check(node.first, Kind::text) && optional(node.second, Kind::text) &&
           check(node.fields, 1) && scope_.declare_variable(node.variable, Kind::text);
  }
  bool check(const ReleaseText& /*node*/) {
    return require(program_.makes_text, "text is released but never made");
  }
  bool check(const Store& node) {
    return scope_.check_cell(node.row, node.cell) && scope_.check(node.value, kind_of(node.cell.type)) &&
           optional(node.from, Kind::int64) && optional(node.count, Kind::int64) &&
           require(!node.from == !node.count && (!node.from || node.cell.type.is_unbounded()),
                   "a splice has half a range, or is of what has a fixed size") &&
           require(
               !is_of(node.row, TableKind::persistent) && program_.rows[node.row].of != Row::Of::arguments,
               "a store is to a persistent row or an argument");
  }

  bool check(const If& node) {
    const auto is_sum = [](const Statement& statement) {
      const auto* assign = std::get_if<Assign>(&statement.node);
      return assign != nullptr && reduction_of(*assign) && assign->value->op == Op::add;
    };
    return scope_.check(node.condition, Kind::boolean) && check(node.then) && check(node.otherwise) &&
           require(!node.is_branch_free || (node.otherwise.empty() && each_passes(node.then, is_sum)),
                   "a branch of masked sums does something else");
  }
  bool check(const Fail& node) {
    if (node.view) return scope_.use_table(*node.view);
    return require(node.code != Code::ok, "a failure has no code") &&
           require(node.values.size() <= 3, "a failure has too many values") && all(node.values, Kind::int64);
  }
  bool is_open(LabelId label) const { return std::count(sections_.begin(), sections_.end(), label) != 0; }
  bool check(const Section& node) {
    if (!require(node.label < program_.labels && !is_open(node.label), "a section's label is not its own"))
      return false;
    sections_.push_back(node.label);
    const bool holds = check(node.body);
    sections_.pop_back();
    return holds;
  }
  bool check(const Leave& node) { return require(is_open(node.label), "a section is left from outside it"); }

  bool check(const Find& node) {
    switch (node.by) {
      case Find::By::worst: return declare_in_buffer(node.row, {Use::best_rows});
      case Find::By::position: return scope_.check(node.key, Kind::int64) && declare_in_list(node.row);
      case Find::By::handle:
        return scope_.check(node.key, Kind::uint64) && declare_in_table(node.row) &&
               require(is_of(node.row, TableKind::ephemeral), "a row that has no handle is found by one");
      case Find::By::id: break;
    }
    return scope_.check(node.key) && scope_.declare_row(node.row) &&
           require(node.key->kind == (is_of(node.row, TableKind::persistent) ? Kind::int64 : Kind::int32),
                   "an id is of the wrong kind") &&
           (table_of(node.row) != nullptr ||
            scope_.use_buffer(program_.rows[node.row].source, {Use::rows_by_id}));
  }

  bool check(const std::vector<Hint>& hints) {
    return each_passes(hints, [&](const Hint& hint) { return scope_.check(hint.value); });
  }
  bool open(const Chunks& source) {
    const auto declare = [&](RowId row) {
      return scope_.declare_row(row) &&
             require(is_of(row, TableKind::ephemeral), "a table that has no chunks is scanned by them");
    };
    return require(!source.rows.empty(), "a scan has no table") && each_passes(source.rows, declare) &&
           optional(source.mark, Kind::boolean) &&
           require(!source.mark || source.mark->op == Op::changed || source.mark->op == Op::added,
                   "a scan's mark is no mark") &&
           require(!(source.in_runs || source.cell_order) || (source.rows.size() == 1 && !source.mark),
                   "a scan in runs or in cell order has a second table or a mark");
  }
  bool open(const AllRows& source) {
    if (!require(source.row < program_.rows.size(), "there is no such row")) return false;
    if (table_of(source.row) == nullptr) return declare_in_list(source.row);
    return check(source.hints) && scope_.declare_row(source.row) &&
           require(!is_of(source.row, TableKind::ephemeral),
                   "an ephemeral table is scanned other than by chunks") &&
           require(!source.descending || is_of(source.row, TableKind::persistent),
                   "events are scanned backwards");
  }
  bool open(const Counter& source) {
    return scope_.check(source.count, Kind::int64) && scope_.declare_variable(source.variable, Kind::int32);
  }
  bool open(const HashedRows& source) {
    return scope_.check(source.hash, Kind::uint64) && declare_in_buffer(source.row, {Use::hash_table});
  }
  bool open(const IndexRows& source) {
    std::vector<Expr> key = source.equal;
    for (const auto& bound : {source.lower, source.upper}) {
      if (bound) key.push_back(bound->value);
    }
    const auto is_part = [&](const Expr& part) {
      return scope_.check(part) && require(size_of(part->kind) >= 8, "a part of a key is not widened");
    };
    if (!each_passes(key, is_part) || !check(source.hints) || !declare_in_table(source.row)) return false;
    const std::vector<IndexInfo>& indexes = table_of(source.row)->indexes;
    return require(
        source.index < indexes.size() && source.equal.size() <= indexes[source.index].columns.size(),
        "a key does not fit its index");
  }
  bool open(const BoxRows& source) {
    if (!all(source.low, Kind::float32) || !all(source.high, Kind::float32) || !declare_in_table(source.row))
      return false;
    const std::vector<GridInfo>& grids = table_of(source.row)->grids;
    return require(source.grid < grids.size() && source.low.size() == grids[source.grid].axes.size() &&
                       source.high.size() == source.low.size(),
                   "a box does not fit its grid") &&
           scope_.use_buffer(source.ids, {Use::list}) &&
           (!source.sweep || nested([&] { return check(*source.sweep); }));
  }

  bool check(const Loop& node) {
    return require(!node.drives || program_.role == Program::Role::system,
                   "a loop drives what is no system") &&
           nested([&] {
             return std::visit([this](const auto& source) { return this->open(source); }, node.source) &&
                    check(node.body) && (!node.batches || nested([&] { return check(*node.batches); })) &&
                    check_filters(node) && (!node.vectors || check_vectors(node));
           });
  }

  bool check(const Batches& plan) {
    const auto is_guard = [&](const Expr& guard) {
      return scope_.check(guard, Kind::boolean) &&
             require(is_true(guard) || guard->op == Op::variable, "a guard is no variable");
    };
    const auto check_any = [this](const auto& node) { return this->check(node); };
    const auto check_step = [&](const BatchStep& step) {
      return is_guard(step.guard) && std::visit(check_any, step.node);
    };
    const auto check_rows = [&](const RowStep& step) {
      return is_guard(step.guard) &&
             each_passes(step.body, [&](const Statement& item) { return std::visit(check_any, item.node); });
    };
    const auto only_stores = [&](const BatchStep& step) {
      const auto* total = std::get_if<Accumulate>(&step.node);
      return require(total != nullptr ? !total->overflowed : std::holds_alternative<Store>(step.node),
                     "a step after a batch's rows does more than store");
    };
    return each_passes(plan.ahead, check_step) && each_passes(plan.after, only_stores) &&
           each_passes(plan.after, check_step) && scope_.check(plan.visits, Kind::boolean) &&
           (!plan.progress || scope_.declare_variable(*plan.progress, Kind::uint32)) &&
           each_passes(plan.by_row, check_rows);
  }
  bool check(const Accumulate& node) {
    return scope_.check(node.total) && scope_.check(node.term, node.total->kind) &&
           require(node.total->op == Op::variable || node.total->op == Op::load,
                   "a total is no variable or cell") &&
           (!node.overflowed || scope_.declare_variable(*node.overflowed, Kind::boolean));
  }
  bool check(const Group& node) {
    return scope_.check(node.hash, Kind::uint64) && optional(node.place, Kind::uint64) &&
           declare_in_buffer(node.row, {Use::hash_table}) &&
           check(node.key, program_.buffers[program_.rows[node.row].source].fields.size()) &&
           scope_.declare_variable(node.is_new, Kind::boolean);
  }
  bool check(const Expand& node) {
    return std::visit([this](const auto& source) { return this->open(source); }, node.source);
  }

  bool check(const Sweep& sweep) {
    const auto is_sum = [&](const Sweep::Sum& sum) {
      return scope_.use_variable(sum.variable) &&
             require(!sum.term || sum.term->kind == Kind::float32 || sum.term->kind == Kind::int32,
                     "a sweep's term is too wide");
    };
    return each_passes(sweep.shadows, [&](RowId row) { return declare_in_buffer(row, {Use::rows_by_id}); }) &&
           each_passes(sweep.inputs,
                       [&](const Sweep::Input& input) { return scope_.check_cell(input.row, input.cell); }) &&
           each_passes(sweep.sums, is_sum) &&
           require(has_only<Declare, Assign, If>(sweep.body), "a sweep does more than sum") &&
           check(sweep.body);
  }

  // Whether filters_of() may be asked.
  bool check_filters(const Loop& node) {
    for (const Block* rest = &node.body; !rest->empty();) {
      const auto* filter = std::get_if<If>(&rest->back().node);
      if (filter == nullptr || !filter->is_vector_filter) break;
      const auto declares = [](const Statement& statement) {
        return std::holds_alternative<Declare>(statement.node);
      };
      if (!require(node.vectors && node.vectors->form == Vectors::Form::filters &&
                       filter->otherwise.empty() && std::all_of(rest->begin(), rest->end() - 1, declares),
                   "a vector filter is not a leading filter of a loop that has them"))
        return false;
      rest = &filter->then;
    }
    return true;
  }

  bool check_vectors(const Loop& node) {
    const Vectors& vectors = *node.vectors;
    if (!require(!scanned_rows(catalog_, program_, node).empty(), "a loop that is no scan uses vectors") ||
        !require(std::has_single_bit(vectors.lane_bytes) && vectors.lane_bytes <= 8,
                 "lanes are not 1, 2, 4 or 8 bytes wide"))
      return false;
    if (vectors.form == Vectors::Form::whole) return check_whole(vectors);
    const std::vector<Declare> leading = filters_of(node).declarations;
    return each_passes(leading, [&](const Declare& declaration) { return check(declaration); }) &&
           each_passes(vectors.pre_filters,
                       [&](const PreFilter& filter) { return nested([&] { return check(filter); }); });
  }

  bool check_whole(const Vectors& vectors) {
    const auto check_any = [this](const Statement& item) {
      return std::visit([this](const auto& node) { return this->check(node); }, item.node);
    };
    const auto check_tail = [&](const ScalarTail& tail) {
      return nested([&] {
        return each_passes(
                   tail.inputs,
                   [&](VariableId id) { return scope_.declare_variable(id, program_.variables[id].kind); }) &&
               check(tail.body);
      });
    };
    return require(has_only<Declare, Assign, If, Find, Store>(vectors.body) && vectors.pre_filters.empty(),
                   "a body on vectors has a statement with no vector form") &&
           each_passes(vectors.before, check_any) && optional(vectors.may_fault, Kind::boolean) &&
           each_passes(vectors.reductions,
                       [&](const Reduction& step) { return scope_.use_variable(step.variable); }) &&
           each_passes(vectors.tails, check_tail) && check(vectors.after) &&
           (!vectors.sample || scope_.declare_variable(*vectors.sample, Kind::int32)) &&
           each_passes(vectors.lookups,
                       [&](const LaneLookup& lookup) { return optional(lookup.sampled_key, Kind::int32); }) &&
           each_passes(vectors.word_tests,
                       [&](const WordTest& word) {
                         return check(Declare{word.variable, word.test}) &&
                                each_passes(word.columns,
                                            [&](const Expr& part) { return scope_.check(part, part->kind); });
                       }) &&
           check(vectors.body);
  }

  bool check(const PreFilter& filter) {
    const auto declare = [&](const PreFilter::Gather& gather) {
      return check(Find{gather.row, Find::By::handle, gather.handle}) &&
             require(gather.handle->op == Op::load, "a gather's handle is no cell");
    };
    return each_passes(filter.gathers, declare) &&
           each_passes(filter.declarations, [&](const Declare& declaration) { return check(declaration); }) &&
           scope_.check(filter.test, Kind::boolean);
  }

  bool check(const SkipGroup& node) {
    return scope_.use_row(node.row) &&
           require(table_of(node.row) != nullptr, "a group is skipped with no cursor");
  }
  bool check(const Reset& node) {
    if (node.keep)
      return scope_.check(node.keep, Kind::int64) && scope_.use_buffer(node.buffer, {Use::best_rows});
    if (node.places != 0) return scope_.use_buffer(node.buffer, {Use::hash_table});
    return scope_.use_buffer(node.buffer, {Use::list, Use::hash_table, Use::integer_set, Use::rows_by_id});
  }
  bool check(const CopyColumn& node) {
    return scope_.use_buffer(node.buffer, {Use::rows_by_id}) && scope_.use_table(node.table);
  }
  bool check(const Append& node) {
    switch (node.as) {
      case Append::As::hashed:
        return scope_.check(node.key, Kind::uint64) && declare_in_buffer(node.row, {Use::hash_table});
      case Append::As::candidate: return declare_in_buffer(node.row, {Use::best_rows});
      case Append::As::shadow:
        return scope_.check(node.key, Kind::int32) && declare_in_buffer(node.row, {Use::rows_by_id});
      case Append::As::member:
        return scope_.check(node.key, Kind::int64) && declare_in_buffer(node.row, {Use::integer_set});
      case Append::As::plain: break;
    }
    return declare_in_buffer(node.row, {Use::list});
  }
  bool check(const FindOrAppend& node) {
    return scope_.check(node.hash, Kind::uint64) && optional(node.place, Kind::uint64) &&
           declare_in_buffer(node.row, {Use::hash_table}) && scope_.check(node.matches, Kind::boolean) &&
           check(node.initialise);
  }
  bool check(const Sort& node) {
    return scope_.use_buffer(node.buffer, {Use::list, Use::best_rows}) &&
           each_passes(node.keys, [&](const Sort::Key& key) {
             const std::vector<Variable>& fields = program_.buffers[node.buffer].fields;
             return require(key.field < fields.size() && !is_float(fields[key.field].kind),
                            "a sort's key is a float or no field");
           });
  }
  bool check(const Admit& node) {
    return nested([&] {
      return declare_in_buffer(node.first, {Use::best_rows}) &&
             declare_in_buffer(node.second, {Use::best_rows}) && scope_.check(node.before, Kind::boolean);
    });
  }

  bool check(const RefreshGrid& node) {
    return scope_.use_table(node.table) &&
           require(node.grid < catalog_.tables[node.table].grids.size(), "there is no such grid");
  }
  bool check(const Touch& node) {
    return scope_.use_table(node.table) &&
           (node.row ? scope_.use_row(*node.row) : require(!node.drivers.empty(), "a touch names no rows"));
  }
  bool check(const WatchDisabled& node) { return scope_.use_table(node.table); }
  bool check(const Gather& node) {
    return require(node.part < program_.parts.size() && program_.parts[node.part].result,
                   "there is no such part") &&
           scope_.use_buffer(node.buffer, {Use::list}) &&
           scope_.declare_variable(node.succeeded, Kind::boolean);
  }
  bool check(const Tell& node) { return scope_.check(node.text, Kind::text); }
  bool check(const Call& node) { return check(node.fields, node.arguments.columns.size()); }
  bool check(const Yield& node) { return check(node.fields, program_.outputs.columns.size()); }
  bool check(const Mark& node) { return require(node.meter < program_.meters, "there is no such meter"); }

  bool check(const Effect& node) {
    if (!scope_.use_table(node.table)) return false;
    const TableInfo& table = catalog_.tables[node.table];
    const bool saves = table.kind == TableKind::persistent;
    const bool merges = node.action == Effect::Action::merge;
    const bool is_aimed = node.action > Effect::Action::insert && node.action <= Effect::Action::clone;
    return require(!is_aimed || (node.target && node.target->kind == Kind::uint64),
                   "a recorded change has no handle for its target") &&
           require(!saves || program_.role == Program::Role::command,
                   "a persistent table is changed outside a command") &&
           (!node.target || scope_.check(node.target)) && optional(node.origin, Kind::int32) &&
           check(node.fields, table.columns.size()) &&
           (node.action != Effect::Action::save_update || scope_.use_row(node.row)) &&
           (!merges || (require(node.merge < program_.merges.size(), "there is no such merge") &&
                        check(node.captures, program_.merges[node.merge].arguments.columns.size()))) &&
           (!node.result || scope_.declare_variable(*node.result, saves ? Kind::int64 : Kind::uint64));
  }

  bool check_sharing() {
    const detail::Sharing& sharing = program_.sharing;
    const bool is_sliced = sharing.threads == detail::Sharing::Threads::many;
    return require(!is_sliced || driver_of(program_) != nullptr, "a system with no driver is sliced") &&
           require(!sharing.may_fuse || (is_sliced && !sharing.driver.empty() && !sharing.can_fault),
                   "a system that cannot go chunk by chunk may be fused");
  }

  const Catalog& catalog_;
  const Program& program_;
  ScopeCheck scope_;
  std::vector<LabelId> sections_;
};

}  // namespace

Status verify(const Catalog& catalog, const Program& program) { return Verifier(catalog, program).run(); }

}  // namespace tidepool::loop
