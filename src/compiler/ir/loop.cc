// Walks and tidies loop programs.
#include "src/compiler/ir/loop.h"

#include <set>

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

std::optional<VariableId> written_variable(const Statement& statement) {
  if (const auto* declare = std::get_if<Declare>(&statement.node)) return declare->variable;
  if (const auto* assign = std::get_if<Assign>(&statement.node)) return assign->variable;
  return std::nullopt;
}

bool does_nothing(const Statement& statement, const std::vector<bool>& live) {
  if (const std::optional<VariableId> variable = written_variable(statement)) return !live[*variable];
  const auto* branch = std::get_if<If>(&statement.node);
  return branch != nullptr && branch->then.empty() && branch->otherwise.empty();
}

bool sweep(Block& block, const std::vector<bool>& live) {
  bool changed = false;
  for (Statement& statement : block) {
    for_each_block(statement, [&](Block& inner) { changed |= sweep(inner, live); });
    auto* effect = std::get_if<Effect>(&statement.node);
    if (effect != nullptr && effect->result && !live[*effect->result]) effect->result.reset();
  }
  return std::erase_if(block, [&](const Statement& statement) { return does_nothing(statement, live); }) >
             0 ||
         changed;
}

// The variables that something other than a dead variable's value reads.
std::vector<bool> live_variables(const Program& program) {
  std::vector<std::vector<VariableId>> feeds(program.variables.size());
  std::vector<VariableId> pending;
  for_each_statement(program.body, [&](const Statement& statement) {
    const std::optional<VariableId> written = written_variable(statement);
    std::vector<VariableId>& reads = written ? feeds[*written] : pending;
    for_each_expr(statement, [&](const Expr& expr) {
      for_each_node(expr, [&](const Node& node) {
        if (node.op == Op::variable) reads.push_back(static_cast<VariableId>(node.number));
      });
    });
  });
  std::vector<bool> live(program.variables.size());
  while (!pending.empty()) {
    const VariableId variable = pending.back();
    pending.pop_back();
    if (live[variable]) continue;
    live[variable] = true;
    pending.insert(pending.end(), feeds[variable].begin(), feeds[variable].end());
  }
  return live;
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

void for_each_inner_block(Statement& statement, const std::function<void(Block&)>& visit) {
  for_each_block(statement, visit);
}

void for_each_node(const Expr& expr, const std::function<void(const Node&)>& visit) {
  visit(*expr);
  if (expr->cell.extra) for_each_node(expr->cell.extra, visit);
  for (const Expr& operand : expr->operands) for_each_node(operand, visit);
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
      },
      [](const auto&) {}};
  match(
      statement.node, [&](const Declare& node) { visit(node.value); },
      [&](const Assign& node) { visit(node.value); }, [&](const MakeText& node) { each(node.operands); },
      [&](const Store& node) {
        each({node.cell.extra, node.value});
      },
      [&](const If& node) { visit(node.condition); }, [&](const Find& node) { each({node.key}); },
      [&](const Loop& node) { std::visit(each_in_source, node.source); },
      [&](const Reset& node) { each({node.keep}); }, [&](const Append& node) { each({node.key}); },
      [&](const FindOrAppend& node) {
        each({node.hash, node.matches, node.place});
      },
      [&](const Admit& node) { visit(node.before); }, [&](const Yield& node) { each_field(node.fields); },
      [&](const Call& node) { each_field(node.fields); },
      [&](const Effect& node) {
        each({node.target, node.origin});
        each_field(node.fields);
        each_field(node.captures);
      },
      [](const auto&) {});
}

bool is_guarded(const Catalog& catalog, const Row& row, const Cell& cell) {
  return row.of == Row::Of::table && detail::is_guarded(catalog.tables[row.source], cell.column);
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
      [](const Loop& node) {
        const auto* counter = std::get_if<Counter>(&node.source);
        return counter != nullptr ? Answer(counter->variable) : Answer();
      },
      [](const auto&) { return Answer(); });
}

void remove_dead_code(Program& program) {
  while (sweep(program.body, live_variables(program))) {
  }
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
    const TypeKind kind = record.columns[i].type.kind;
    if (kind == TypeKind::string || kind == TypeKind::binary) offsets.push_back(record.offsets[i]);
  }
  return offsets;
}

}  // namespace tidepool::loop
