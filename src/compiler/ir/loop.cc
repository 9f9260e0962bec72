// Walks loop programs, and answers plain questions about them.
#include "src/compiler/ir/loop.h"

#include <algorithm>
#include <set>
#include <utility>

#include "src/base/strings.h"
#include "src/compiler/ir/op_traits.h"
#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/table.h"

namespace tidepool::loop {
namespace {

template <class AnyStatement, class Visit>
void for_each_block(AnyStatement& statement, Visit visit) {
  if (auto* branch = std::get_if<If>(&statement.node)) {
    visit(branch->then);
    visit(branch->otherwise);
  }
  if (auto* section = std::get_if<Section>(&statement.node)) visit(section->body);
  if (auto* loop = std::get_if<Loop>(&statement.node)) visit(loop->body);
  if (auto* probe = std::get_if<FindOrAppend>(&statement.node)) visit(probe->initialise);
}

}  // namespace

Record Record::of(const Catalog& catalog, std::vector<Column> columns) {
  std::vector<Type> types;
  types.reserve(columns.size());
  for (const Column& column : columns) types.push_back(column.type);
  detail::StructLayout layout = detail::lay_out_struct(catalog, types);
  return {std::move(columns), std::move(layout.offsets), layout.extent.size};
}

void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit) {
  for (const Statement& statement : block) {
    visit(statement);
    for_each_block(statement, [&](const Block& inner) { for_each_statement(inner, visit); });
  }
}

void edit_each_statement(Block& block, const std::function<void(Statement&)>& visit) {
  for (Statement& statement : block) {
    visit(statement);
    for_each_block(statement, [&](Block& inner) { edit_each_statement(inner, visit); });
  }
}

void for_each_loop(const Block& block, const std::function<void(const Loop&)>& visit) {
  for_each_statement(block, [&](const Statement& statement) {
    if (const auto* loop = std::get_if<Loop>(&statement.node)) visit(*loop);
  });
}

void edit_each_loop(Block& block, const std::function<void(Loop&)>& visit) {
  edit_each_statement(block, [&](Statement& statement) {
    if (auto* loop = std::get_if<Loop>(&statement.node)) visit(*loop);
  });
}

void for_each_inner_block(const Statement& statement, const std::function<void(const Block&)>& visit) {
  for_each_block(statement, visit);
}

void edit_each_inner_block(Statement& statement, const std::function<void(Block&)>& visit) {
  for_each_block(statement, visit);
}

void for_each_node(const Expr& expr, const std::function<void(const Node&)>& visit) {
  visit(*expr);
  if (expr->cell.extra) for_each_node(expr->cell.extra, visit);
  for (const Expr& operand : expr->operands) for_each_node(operand, visit);
}

Expr replaced(const Expr& expr, const std::function<Expr(const Node&)>& replacement) {
  if (Expr other = replacement(*expr)) return other;
  std::vector<Expr> operands;
  operands.reserve(expr->operands.size());
  for (const Expr& operand : expr->operands) operands.push_back(replaced(operand, replacement));
  if (operands == expr->operands) return expr;
  Node node = *expr;
  node.operands = std::move(operands);
  return std::make_shared<const Node>(std::move(node));
}

void for_each_expr(const Statement& statement, const std::function<void(const Expr&)>& visit) {
  const auto each = [&](const std::vector<Expr>& exprs) {
    for (const Expr& expr : exprs) {
      if (expr) visit(expr);
    }
  };
  const auto each_field = [&](const std::vector<Field>& fields) {
    for (const Field& field : fields) each({field.cell.extra, field.value});
  };
  const auto each_hint = [&](const std::vector<Hint>& hints) {
    for (const Hint& hint : hints) visit(hint.value);
  };
  const auto each_in_source = Overloaded{
      [&](const Chunks& source) { each({source.mark}); },
      [&](const Counter& source) { visit(source.count); },
      [&](const HashedRows& source) { visit(source.hash); },
      [&](const BoxRows& source) {
        each(source.low);
        each(source.high);
      },
      [&](const AllRows& source) { each_hint(source.hints); },
      [&](const IndexRows& source) {
        each_hint(source.hints);
        each(source.equal);
        each({source.lower ? source.lower->value : nullptr, source.upper ? source.upper->value : nullptr});
      }};
  match(
      statement.node, [&](const Declare& node) { visit(node.value); },
      [&](const Assign& node) { visit(node.value); },
      [&](const MakeText& node) {
        each({node.first, node.second});
        each_field(node.fields);
      },
      [&](const Fail& node) { each(node.values); },
      [&](const Store& node) {
        each({node.cell.extra, node.value, node.from, node.count});
      },
      [&](const If& node) { visit(node.condition); }, [&](const Find& node) { each({node.key}); },
      [&](const Loop& node) { std::visit(each_in_source, node.source); },
      [&](const Reset& node) { each({node.keep}); }, [&](const Append& node) { each({node.key}); },
      [&](const FindOrAppend& node) {
        each({node.hash, node.matches, node.place});
      },
      [&](const Admit& node) { visit(node.before); }, [&](const Yield& node) { each_field(node.fields); },
      [&](const Call& node) { each_field(node.fields); }, [&](const Tell& node) { visit(node.text); },
      [&](const Effect& node) {
        each({node.target, node.origin});
        each_field(node.fields);
        each_field(node.captures);
      },
      [](const auto&) {});
}

void for_each_node(const Block& block, const std::function<void(const Node&)>& visit) {
  for_each_statement(block, [&](const Statement& statement) {
    for_each_expr(statement, [&](const Expr& expr) { for_each_node(expr, visit); });
  });
}

std::size_t Sweep::copied_inputs() const {
  return std::count_if(inputs.begin(), inputs.end(), [](const Input& input) { return !input.axis; });
}

std::vector<RowId> rows_of(const Loop& loop) {
  return match(
      loop.source, [](const Chunks& source) { return source.rows; },
      [](const Counter&) { return std::vector<RowId>(); },
      [](const auto& source) { return std::vector<RowId>{source.row}; });
}

std::vector<RowId> scanned_rows(const Catalog& catalog, const Program& program, const Loop& loop) {
  if (const auto* chunks = std::get_if<Chunks>(&loop.source)) return chunks->rows;
  const auto* all = std::get_if<AllRows>(&loop.source);
  if (all == nullptr || all->descending || program.rows[all->row].of != Row::Of::table) return {};
  const TableInfo& table = catalog.tables[program.rows[all->row].source];
  if (table.kind != TableKind::persistent || table.residency == Residency::disk) return {};
  return {all->row};
}

const Loop* driver_of(const Program& program) {
  const Loop* last = program.body.empty() ? nullptr : std::get_if<Loop>(&program.body.back().node);
  return last != nullptr && last->drives ? last : nullptr;
}

Loop* driver_of(Program& program) { return const_cast<Loop*>(driver_of(std::as_const(program))); }

bool skips_groups(const Loop& loop) {
  const auto* walk = std::get_if<IndexRows>(&loop.source);
  if (walk == nullptr) return false;
  bool skips = false;
  for_each_statement(loop.body, [&](const Statement& statement) {
    const auto* skip = std::get_if<SkipGroup>(&statement.node);
    skips |= skip != nullptr && skip->row == walk->row;
  });
  return skips;
}

const Sweep* sweep_of(const Loop& loop) {
  const auto* search = std::get_if<BoxRows>(&loop.source);
  return search != nullptr && search->sweep ? &*search->sweep : nullptr;
}

std::string SourceLocation::text() const {
  return detail::concat(file.substr(file.find_last_of("/\\") + 1), ':', line, ':', column);
}

std::string signature_of(const Catalog& catalog, std::string_view name, const Record& arguments,
                         const std::vector<Column>& results) {
  const auto spell = [&](const Column& column) { return catalog.spell(column.type); };
  return detail::concat(name, '(', join_text(arguments.columns, ", ", spell), results.empty() ? ")" : ") -> ",
                        join_text(results, ", ", spell));
}

// A `require` that fails is an answer, and the rest can fail only for want of memory or a disk.
bool locates_failure(const Statement& statement) {
  const auto& node = statement.node;
  if (statement.location.line == 0) return false;
  if (const auto* fail = std::get_if<Fail>(&node))
    return !fail->view && fail->code != Code::requirement_failed;
  return std::holds_alternative<Store>(node) || std::holds_alternative<Effect>(node) ||
         std::holds_alternative<MakeText>(node);
}

bool only_fails(const If& branch) {
  return branch.then.size() == 1 && std::holds_alternative<Fail>(branch.then[0].node);
}

std::optional<Reduction> reduction_of(const Assign& assign) {
  const Node& value = *assign.value;
  const bool reduces = value.op == Op::add || value.op == Op::lesser || value.op == Op::greater_of;
  if (!reduces || !is_integer(value.kind) || value.operands[0]->op != Op::variable ||
      value.operands[0]->number != assign.variable)
    return std::nullopt;
  return Reduction{assign.variable, value.op, value.operands[1]};
}

Filters filters_of(const Loop& loop) {
  Filters filters{.rest = &loop.body};
  while (!filters.rest->empty()) {
    const auto* test = std::get_if<If>(&filters.rest->back().node);
    if (test == nullptr || !test->is_vector_filter) break;
    for (std::size_t i = 0; i + 1 < filters.rest->size(); ++i)
      filters.declarations.push_back(std::get<Declare>((*filters.rest)[i].node));
    filters.conditions.push_back(test->condition);
    filters.rest = &test->then;
  }
  return filters;
}

std::uint32_t widest_value(const Expr& expr, std::uint32_t least) {
  for_each_node(expr, [&](const Node& node) { least = std::max(least, size_of(node.kind)); });
  return least;
}

bool is_dear_on_vectors(const Block& block) {
  constexpr int kMostOperations = 48;
  int operations = 0;
  for_each_node(block, [&](const Node& node) {
    if (node.op != Op::constant && node.op != Op::variable)
      operations += is_costly(node.op) ? kMostOperations : 1;
  });
  return operations >= kMostOperations;
}

bool uses_vectors(const Program& program) {
  bool uses = false;
  for_each_loop(program.body, [&](const Loop& loop) { uses |= loop.vectors || sweep_of(loop) != nullptr; });
  return uses || std::ranges::any_of(program.parts, uses_vectors);
}

void remove_vectors(Loop& loop) {
  loop.vectors.reset();
  for (Block* rest = &loop.body; !rest->empty();) {
    auto* filter = std::get_if<If>(&rest->back().node);
    if (filter == nullptr || !std::exchange(filter->is_vector_filter, false)) return;
    rest = &filter->then;
  }
}

Program without_vectors(Program program) {
  edit_each_loop(program.body, [](Loop& loop) {
    remove_vectors(loop);
    if (auto* search = std::get_if<BoxRows>(&loop.source)) search->sweep.reset();
    if (auto* scan = std::get_if<Chunks>(&loop.source)) scan->cell_order.reset();
  });
  for (Program& part : program.parts) part = without_vectors(std::move(part));
  return program;
}

bool is_guarded(const Catalog& catalog, const Row& row, const Cell& cell) {
  return row.of == Row::Of::table &&
         (cell.type.is_unbounded() || detail::is_guarded(catalog.tables[row.source], cell.column));
}

bool is_staged(const Catalog& catalog, const Program& program, const Store& store) {
  const Type& column = catalog.tables[program.rows[store.row].source].columns[store.cell.column].type;
  return !store.from && (!store.is_first || !store.is_last || store.value->kind == Kind::text ||
                         column.is_composite() || column.nullable);
}

Expr saved_id(const Catalog& catalog, const Program& program, RowId row) {
  const TableInfo& table = catalog.tables[program.rows[row].source];
  return convert(load(row, {*table.id_column, table.columns[*table.id_column].type}), Kind::int64);
}

std::vector<ColumnIndex> columns_needed(const Catalog& catalog, const Program& program, RowId row) {
  const TableInfo& table = catalog.tables[program.rows[row].source];
  std::set<ColumnIndex> columns = {*table.id_column};
  for_each_statement(program.body, [&](const Statement& statement) {
    // An update writes back the columns that it does not change.
    const auto* effect = std::get_if<Effect>(&statement.node);
    const bool rewrites =
        effect != nullptr && effect->action == Effect::Action::save_update && effect->row == row;
    for (ColumnIndex column = 0; rewrites && column < table.columns.size(); ++column) columns.insert(column);
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Node& node) {
        if (node.op == Op::load && node.number == row) columns.insert(node.cell.column);
      });
    });
  });
  return {columns.begin(), columns.end()};
}

std::optional<VariableId> declared_variable(const Statement& statement) {
  using Answer = std::optional<VariableId>;
  return match(
      statement.node, [](const Declare& node) { return Answer(node.variable); },
      [](const MakeText& node) { return Answer(node.variable); },
      [](const Effect& node) { return node.result; },
      [](const Gather& node) { return Answer(node.succeeded); },
      [](const Loop& node) {
        const auto* counter = std::get_if<Counter>(&node.source);
        return counter != nullptr ? Answer(counter->variable) : Answer();
      },
      [](const auto&) { return Answer(); });
}

std::vector<std::uint32_t> handle_offsets_of(const Catalog& catalog, const Record& record) {
  std::vector<std::uint32_t> offsets;
  for (std::size_t i = 0; i < record.columns.size(); ++i) {
    for (const detail::Leaf& part : detail::leaves_of(catalog, record.columns[i].type)) {
      if (part.type.kind == TypeKind::handle) offsets.push_back(record.offsets[i] + part.offset);
    }
  }
  return offsets;
}

std::vector<std::uint32_t> text_offsets_of(const Record& record) {
  std::vector<std::uint32_t> offsets;
  for (std::size_t i = 0; i < record.columns.size(); ++i) {
    if (record.columns[i].type.is_unbounded()) offsets.push_back(record.offsets[i]);
  }
  return offsets;
}

}  // namespace tidepool::loop
