// The passes `batch` and `small_loops`: which loops the interpreter runs on many rows at a time, and from how
// many rows on.
#include "src/compiler/passes/batch_split.h"
#include "src/compiler/passes/each_pass.h"
#include "tidepool/detail/overloaded.h"

namespace tidepool::loop {
namespace {

// A loop with batches is compiled twice, and so are the loops inside it. These bound the nodes that it may
// come to, and those of them that are second copies already.
constexpr std::size_t kMostBatchedNodes = 20'000;
constexpr std::size_t kMostCopiedNodes = 1'000;

// A step costs about as much as this many instructions do, however few rows it has.
constexpr std::uint32_t kFewestBatchedRows = 12;

struct CodeSize {
  std::size_t nodes = 0;
  std::size_t copies = 0;
};

// Whether its rows are all known when it starts.
bool has_listed_rows(const Catalog& catalog, const Program& program, const Loop& loop) {
  const auto table_of = [&](RowId row) -> const TableInfo& {
    return catalog.tables[program.rows[row].source];
  };
  return match(
      loop.source, [](const HashedRows&) { return false; },
      [](const Counter& source) { return !source.claims_stripes; },
      [&](const IndexRows& source) {
        return table_of(source.row).kind == TableKind::ephemeral && !skips_groups(loop);
      },
      [&](const AllRows& source) {
        return program.rows[source.row].of != Row::Of::table ||
               (table_of(source.row).residency != Residency::disk && !source.descending);
      },
      [](const auto&) { return true; });
}

// Whether the batch spares the rows more instructions than they need to fetch its values.
bool pays(const Batches& plan) {
  if (!is_true(plan.visits) || !plan.after.empty()) return true;
  int spared = 0;
  for (const BatchStep& step : plan.ahead) {
    const auto* declare = std::get_if<Declare>(&step.node);
    if (declare == nullptr) return true;
    for_each_node(declare->value, [&](const Node& node) { spared += node.operands.empty() ? 0 : 1; });
    spared -= declare->value->operands.empty() ? 0 : 1;
  }
  return spared > 2;
}

std::optional<Refusal::Reason> add_batches(const Catalog& catalog, Program& program, Loop& loop,
                                           CodeSize size) {
  using Reason = Refusal::Reason;
  if (!has_listed_rows(catalog, program, loop)) return Reason::rows_not_listed;
  if (size.nodes > kMostBatchedNodes || size.copies > kMostCopiedNodes) return Reason::too_large;
  const Summary summary = summarise(catalog, program, loop);
  if (summary.does(Action::Kind::meter)) return Reason::is_metered;
  if (summary.does(Action::Kind::save)) return Reason::changes_save;
  const std::size_t variables = program.variables.size();
  std::optional<Batches> plan = split_for_batches(catalog, program, loop, summary);
  if (!plan || !pays(*plan)) {
    program.variables.resize(variables);
    return Reason::all_by_row;
  }
  loop.batches = std::make_shared<Batches>(*std::move(plan));
  return std::nullopt;
}

// Inner loops go first, since the part of an outer one that goes by row has a copy of them.
void add_batches(const Catalog& catalog, Program& program, Block& block, CodeSize& total) {
  for (Statement& statement : block) {
    CodeSize size{1};
    for_each_expr(statement,
                  [&](const Expr& expr) { for_each_node(expr, [&](const Node&) { ++size.nodes; }); });
    edit_each_inner_block(statement, [&](Block& inner) { add_batches(catalog, program, inner, size); });
    if (auto* loop = std::get_if<Loop>(&statement.node)) {
      if (const std::optional<Refusal::Reason> reason = add_batches(catalog, program, *loop, size)) {
        loop->not_batched = {*reason};
      } else {
        size = {2 * size.nodes, size.copies + size.nodes};
      }
    }
    total = {total.nodes + size.nodes, total.copies + size.copies};
  }
}

}  // namespace

void batch_loops(const Catalog& catalog, Program& program) {
  CodeSize size;
  add_batches(catalog, program, program.body, size);
}

void keep_small_loops_by_row(const Catalog& /*catalog*/, Program& program) {
  edit_each_statement(program.body, [](Statement& statement) {
    if (const auto* loop = std::get_if<Loop>(&statement.node); loop != nullptr && loop->batches)
      loop->batches->fewest_rows = kFewestBatchedRows;
  });
}

}  // namespace tidepool::loop
