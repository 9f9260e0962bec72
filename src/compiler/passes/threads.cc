// The safety analysis for threads and fusion.
#include "src/compiler/passes/threads.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <tuple>

#include "src/base/removals.h"
#include "src/compiler/passes/sweeps.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

using detail::concat;
using detail::Sharing;

constexpr std::string_view kUnknown = "it has a step that is not known to be safe on a worker";

// One scalar of a table: its column, and its offset in the column's value.
using Place = std::tuple<TableIndex, ColumnIndex, std::uint32_t>;
using TableColumn = std::pair<TableIndex, ColumnIndex>;

// Keeps the first reason that it is given.
struct FirstReason {
  std::string reason;

  void operator()(std::string_view found) {
    if (reason.empty()) reason = found;
  }
};

class ThreadAnalysis {
 public:
  ThreadAnalysis(const Catalog& catalog, const Program& program) : catalog_(catalog), program_(program) {}

  ThreadPlan plan() && {
    sharing_.can_fault = false;
    for_each_statement(program_.body, [&](const Statement& statement) { count_uses(statement); });
    check_outline();
    for_each_statement(program_.body, [&](const Statement& statement) {
      std::visit([&](const auto& node) { this->check(node); }, statement.node);
      for_each_expr(statement,
                    [&](const Expr& expr) { for_each_node(expr, [&](const Node& node) { note(node); }); });
    });
    check_stores();
    for (const SweepPlan& sweep : plan_sweeps(catalog_, program_)) {
      if (sweep.carried() != 0) not_sliced_("it gathers values before its first row");
    }
    not_sliced_(not_moved_.reason);

    not_fused_(not_sliced_.reason);
    sharing_.unfused = not_fused_.reason;
    sharing_.threads = !not_moved_.reason.empty()    ? Sharing::Threads::owner
                       : !not_sliced_.reason.empty() ? Sharing::Threads::one
                                                     : Sharing::Threads::many;
    if (sharing_.threads == Sharing::Threads::many) return {std::move(sharing_), "parallel"};
    sharing_.counters.clear();
    return {std::move(sharing_), "serial: " + not_sliced_.reason};
  }

 private:
  const TableInfo& table_of(RowId row) const { return catalog_.tables[program_.rows[row].source]; }
  bool is_of_table(RowId row) const { return program_.rows[row].of == Row::Of::table; }
  bool is_singleton(RowId row) const {
    return is_of_table(row) && table_of(row).kind == TableKind::singleton;
  }
  Place place_of(RowId row, const Cell& cell) const {
    return {program_.rows[row].source, cell.column, cell.offset};
  }
  std::string name_of(TableColumn column) const {
    const TableInfo& table = catalog_.tables[column.first];
    return concat(table.name, ".", table.columns[column.second].name);
  }

  void count_uses(const Statement& statement) {
    const auto* declare = std::get_if<Declare>(&statement.node);
    if (declare != nullptr && !program_.variables[declare->variable].is_mutable)
      values_[declare->variable] = declare->value;
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Node& node) {
        if (node.op == Op::variable) ++uses_[static_cast<VariableId>(node.number)];
      });
    });
  }

  // Each slice runs what comes before the driver again, so that may only compute and check.
  void check_outline() {
    driver_ = program_.body.empty() ? nullptr : std::get_if<Loop>(&program_.body.back().node);
    if (driver_ == nullptr || !driver_->drives) return not_sliced_("it has no single scan to divide");
    bool is_pure = true;
    for (const Statement& statement : std::span(program_.body).first(program_.body.size() - 1)) {
      const auto* test = std::get_if<If>(&statement.node);
      const bool only_fails = test != nullptr && test->otherwise.empty() && test->then.size() == 1 &&
                              std::holds_alternative<Fail>(test->then[0].node);
      is_pure &= only_fails || std::holds_alternative<Declare>(statement.node);
    }
    if (!is_pure) not_sliced_("it gathers values before its first row");
    for_each_statement(driver_->body, [&](const Statement& statement) {
      if (const std::optional<VariableId> variable = declared_variable(statement)) locals_.insert(*variable);
      if (const auto* section = std::get_if<Section>(&statement.node)) labels_.insert(section->label);
      if (const auto* reset = std::get_if<Reset>(&statement.node)) row_buffers_.insert(reset->buffer);
    });
    const auto* rows = std::get_if<AllRows>(&driver_->source);
    if (const auto* chunks = std::get_if<Chunks>(&driver_->source)) {
      own_.insert(chunks->rows.begin(), chunks->rows.end());
      for (const RowId row : chunks->rows) sharing_.driver.push_back(program_.rows[row].source);
    } else if (std::holds_alternative<Counter>(driver_->source) ||
               (rows != nullptr && is_of_table(rows->row) && table_of(rows->row).kind == TableKind::event)) {
      sharing_.has_positions = is_pure;
      not_fused_("it does not scan chunks");
    } else {
      not_sliced_("its driver is not a scan of chunks, events or numbers");
    }
  }

  void note(const Node& node) {
    const auto row = static_cast<RowId>(node.number);
    if (node.op == Op::load && is_of_table(row)) {
      if (is_singleton(row)) ++loads_[place_of(row, node.cell)];
      if (is_singleton(row) && node.cell.extra) picked_.insert({program_.rows[row].source, node.cell.column});
      if (!own_.contains(row)) read_elsewhere_.insert({program_.rows[row].source, node.cell.column});
    }
    constexpr std::array kLeaves = {Op::constant,   Op::variable, Op::load,       Op::found,      Op::row_id,
                                    Op::row_handle, Op::frame,    Op::table_size, Op::view_failed};
    if (node.op == Op::changed || node.op == Op::added) not_moved_("it watches for changes");
    if (node.op < Op::convert && std::count(kLeaves.begin(), kLeaves.end(), node.op) == 0)
      not_moved_(kUnknown);
  }

  template <class Other>
  void check(const Other& /*node*/) {
    constexpr bool kIsPlain =
        std::is_same_v<Other, Declare> || std::is_same_v<Other, If> || std::is_same_v<Other, Section>;
    constexpr bool kUsesScratch = std::is_same_v<Other, Reset> || std::is_same_v<Other, ReleaseText> ||
                                  std::is_same_v<Other, SkipGroup>;
    if (kUsesScratch) not_fused_("it uses scratch memory");
    if (!kIsPlain && !kUsesScratch) not_moved_(kUnknown);
  }

  void check(const Assign& node) {
    if (!locals_.contains(node.variable)) not_sliced_("it carries a value from row to row");
  }
  void check(const Leave& node) {
    if (!labels_.contains(node.label)) not_sliced_("a row can end its scan");
  }
  void check(const Touch& node) {
    not_moved_(node.marks ? "it stores to a tracked table" : "it moves rows in a grid");
  }
  void check(const WatchDisabled& /*node*/) { not_moved_("it watches for changes"); }
  void check(const Fail& /*node*/) { note_fault(); }
  void check(const MakeText& /*node*/) { note_fault(); }
  void check(const Append& node) { check_scratch(node.row); }
  void check(const FindOrAppend& node) { check_scratch(node.row); }
  void check(const Admit& node) { check_scratch(node.first); }
  void check(const Sort& node) { check(Reset{node.buffer}); }

  void note_fault() {
    sharing_.can_fault = true;
    not_fused_("it can fault");
  }

  void check_scratch(RowId row) {
    not_fused_("it uses scratch memory");
    if (!row_buffers_.contains(program_.rows[row].source)) not_sliced_("it carries a value from row to row");
  }

  void check(const Effect& node) {
    using Action = Effect::Action;
    constexpr std::array kRecorded = {Action::send_event, Action::insert,     Action::upsert,
                                      Action::merge,      Action::delete_row, Action::delete_entity,
                                      Action::enable,     Action::disable};
    if (std::count(kRecorded.begin(), kRecorded.end(), node.action) == 0) not_moved_(kUnknown);
    not_fused_("it records effects or sends events");
  }

  void check(const Find& node) {
    if (node.by != Find::By::id && node.by != Find::By::handle && node.by != Find::By::worst)
      not_moved_(kUnknown);
    if (!is_of_table(node.row)) return;
    // No two of the driver's rows have one id, so no two slices reach the same row this way.
    const Node& key = *through_variables(node.key);
    const bool has_own_id = key.op == Op::row_id && own_.contains(static_cast<RowId>(key.number));
    if (has_own_id && table_of(node.row).kind == TableKind::ephemeral) {
      own_.insert(node.row);
    } else {
      not_fused_("it looks up other rows");
    }
  }

  void check(const Loop& node) {
    if (&node != driver_ && !std::holds_alternative<Counter>(node.source))
      not_fused_("it loops over other rows");
    match(
        node.source, [](const Chunks&) {}, [](const Counter&) {}, [](const HashedRows&) {},
        [&](const AllRows& source) {
          if (!is_of_table(source.row)) return;
          if (table_of(source.row).kind == TableKind::persistent) {
            sharing_.scans.push_back(program_.rows[source.row].source);
          } else if (detail::holds_removals(catalog_, program_.rows[source.row].source)) {
            not_moved_("it watches for changes");
          } else if (&node != driver_) {
            not_moved_("it reads events other than as its driver");
          }
        },
        [&](const IndexRows& source) {
          const TableInfo& table = table_of(source.row);
          if (table.kind == TableKind::persistent) return;
          const IndexKind kind = table.indexes[source.index].kind;
          if (kind != IndexKind::lookup && kind != IndexKind::bucketed) not_moved_(kUnknown);
          sharing_.probes.push_back({program_.rows[source.row].source, source.index});
        },
        [&](const BoxRows& source) {
          sharing_.grids.push_back({program_.rows[source.row].source, source.grid});
        },
        [&](const auto&) { not_moved_(kUnknown); });
  }

  void check(const Store& node) {
    if (!is_of_table(node.row)) return check_scratch(node.row);
    const TableColumn column{program_.rows[node.row].source, node.cell.column};
    if (is_guarded(catalog_, program_.rows[node.row], node.cell)) {
      sharing_.can_fault = true;
      return not_moved_(concat("the engine must see each store to ", name_of(column)));
    }
    if (own_.contains(node.row)) {
      stored_.insert(column);
    } else if (!is_singleton(node.row)) {
      not_sliced_(concat("two rows may store to the same ", name_of(column)));
    } else if (!node.cell.extra && is_integer(node.value->kind) && adds_to(node.value, node)) {
      Sum& sum = sums_[place_of(node.row, node.cell)];
      sum = {sum.stores + 1, size_of(node.value->kind)};
      not_fused_("it adds to a singleton");
    } else {
      not_sliced_(concat("it stores to ", name_of(column), ", and not as an integer sum"));
    }
  }

  const Expr& through_variables(const Expr& expr) const {
    const auto value =
        expr->op == Op::variable ? values_.find(static_cast<VariableId>(expr->number)) : values_.end();
    return value != values_.end() ? through_variables(value->second) : expr;
  }

  // Whether `value` is the stored cell plus or minus other terms, and is used for nothing else.
  bool adds_to(const Expr& value, const Store& store) const {
    if (!is_integer(value->kind) || size_of(value->kind) < size_of(store.value->kind)) return false;
    const auto number = static_cast<std::uint32_t>(value->number);
    switch (value->op) {
      case Op::load:
        return is_singleton(number) && !value->cell.extra &&
               place_of(number, value->cell) == place_of(store.row, store.cell);
      case Op::variable:
        return values_.contains(number) && uses_.at(number) == 1 && is_fresh(number, store) &&
               adds_to(values_.at(number), store);
      case Op::add: return adds_to(value->operands[0], store) || adds_to(value->operands[1], store);
      case Op::subtract:
      case Op::convert: return adds_to(value->operands[0], store);
      default: return false;
    }
  }

  // Whether the variable is declared in the store's own block, with no other store to the cell between them.
  bool is_fresh(VariableId variable, const Store& store) const {
    bool found = false;
    const auto search = [&](const Block& block) {
      bool declared = false;
      for (const Statement& statement : block) {
        const auto* other = std::get_if<Store>(&statement.node);
        found |= declared && other == &store;
        const bool is_harmless =
            std::holds_alternative<Declare>(statement.node) ||
            (other != nullptr && !(is_singleton(other->row) &&
                                   place_of(other->row, other->cell) == place_of(store.row, store.cell)));
        declared = declared_variable(statement) == variable || (declared && is_harmless);
      }
    };
    for_each_statement(program_.body, [&](const Statement& statement) {
      if (const auto* loop = std::get_if<Loop>(&statement.node)) search(loop->body);
      if (const auto* branch = std::get_if<If>(&statement.node))
        search(branch->then), search(branch->otherwise);
    });
    return found;
  }

  void check_stores() {
    for (const TableColumn& column : stored_) {
      if (read_elsewhere_.contains(column))
        not_sliced_(concat("a row may read another's new ", name_of(column)));
    }
    for (const auto& [place, sum] : sums_) {
      const auto [table, column, offset] = place;
      if (loads_[place] != sum.stores || picked_.contains({table, column}))
        not_sliced_(concat("it reads ", name_of({table, column}), " while it adds to it"));
      const detail::TableLayout layout = detail::lay_out_table(catalog_, catalog_.tables[table]);
      sharing_.counters.push_back({table, layout.columns[column].record_offset + offset, sum.size});
    }
  }

  struct Sum {
    std::size_t stores = 0;
    std::uint32_t size = 0;
  };

  const Catalog& catalog_;
  const Program& program_;
  const Loop* driver_ = nullptr;
  Sharing sharing_;
  FirstReason not_moved_;
  FirstReason not_sliced_;
  FirstReason not_fused_;

  std::map<VariableId, Expr> values_;
  std::map<VariableId, std::size_t> uses_;
  /// What begins afresh with each of the driver's rows.
  std::set<VariableId> locals_;
  std::set<LabelId> labels_;
  std::set<BufferId> row_buffers_;
  /// The rows that have the driver's id.
  std::set<RowId> own_;
  std::set<TableColumn> stored_;
  std::set<TableColumn> read_elsewhere_;
  /// For singletons: each scalar's loads and sums, and the arrays whose element is picked at run time.
  std::map<Place, std::size_t> loads_;
  std::map<Place, Sum> sums_;
  std::set<TableColumn> picked_;
};

}  // namespace

ThreadPlan plan_threads(const Catalog& catalog, const Program& system) {
  return ThreadAnalysis(catalog, system).plan();
}

}  // namespace tidepool::loop
