// Lowers the effects that go through the runtime: events, recorded changes and writes to the save.
#include <algorithm>
#include <array>

#include "src/compiler/lower/clauses/clauses.h"
#include "src/compiler/lower/plans/access_paths.h"
#include "tidepool/detail/command_buffer.h"

namespace tidepool::lower {
namespace {

using Action = loop::Effect::Action;
using planner::Reference;

// Past this many fields of zero, the record is cleared in one step.
constexpr std::ptrdiff_t kMostZeroStores = 4;

Expr constant_at(const std::byte* cell, const Type& type) {
  const Kind kind = loop::kind_of(type);
  if (type.kind == TypeKind::inline_string) return loop::text(std::string(detail::load_inline_text(cell)));
  if (type.kind == TypeKind::guid) return loop::text({reinterpret_cast<const char*>(cell), 16});
  if (kind == Kind::float32) return loop::real(kind, detail::load<float>(cell));
  if (kind == Kind::float64) return loop::real(kind, detail::load<double>(cell));
  std::int64_t bits = 0;
  std::memcpy(&bits, cell, loop::size_of(kind));
  return loop::integer(kind, bits);
}

}  // namespace

Value Lowering::default_of(const ColumnInfo& column) const {
  Value value = out_.zero(column.type);
  if (!column.default_value) return value;
  const std::vector<std::uint8_t>& bytes = *column.default_value;
  if (column.type.is_unbounded()) {
    return Value::scalar(column.type.without_null(), loop::text({bytes.begin(), bytes.end()}))
        .as(column.type.nullable);
  }
  const std::vector<detail::Leaf> leaves = out_.leaves(column.type);
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    value.leaves[i] =
        constant_at(reinterpret_cast<const std::byte*>(bytes.data()) + leaves[i].offset, leaves[i].type);
  }
  return value;
}

loop::Effect Lowering::with_payload(Action action, TableIndex table, const sql::Payload& payload) {
  const TableInfo& info = out_.catalog().tables[table];
  loop::Effect effect{.action = action, .table = table};
  for (ColumnIndex column = 0; column < info.columns.size(); ++column) {
    const std::optional<sql::Expr>& given = payload[column];
    if (info.kind == TableKind::ephemeral && column == info.id_column) {
      if (!given) continue;
      const Expr id = out_.bind(loop::convert(expressions_.value(*given).bare(), Kind::int64), "id");
      out_.fail_with(
          loop::either(compare(Op::less, id, loop::int64(1)),
                       compare(Op::greater, id, loop::int64(INT32_MAX))),
          Code::invalid_argument,
          "an entity's id must be from 1 to 2147483647, and not {}; leave `id` out to have one assigned",
          {id});
      effect.target = loop::convert(id, Kind::int32);
      continue;
    }
    Value value = given ? Value() : default_of(info.columns[column]);
    if (given) out_.storing_to({info, column, nullptr}, [&] { value = expressions_.value(*given); });
    value = value.as(info.columns[column].type.nullable);
    value.type = info.columns[column].type;
    out_.add_fields(column, value, effect.fields);
  }
  const auto is_zero = [](const loop::Field& field) { return loop::is_zero(field.value); };
  effect.zeroed = std::count_if(effect.fields.begin(), effect.fields.end(), is_zero) > kMostZeroStores;
  if (effect.zeroed) std::erase_if(effect.fields, is_zero);
  return effect;
}

void Lowering::apply(const sql::SendEvent& node) {
  out_.add(with_payload(Action::send_event, node.table, node.payload));
}

// A new entity joins the scene of the driver's row.
void Lowering::add_origin(loop::Effect& effect) {
  if (!driver_) return;
  const Value id =
      expressions_.read({Reference::Kind::column, *driver_, *expressions_.table_of(*driver_).id_column});
  effect.origin = loop::convert(id.bare(), Kind::int32);
  effect.origin_table = routine_.symbols.aliases[*driver_].table;
}

void Lowering::apply(const sql::Insert& node) {
  const TableInfo& table = out_.catalog().tables[node.table];
  const bool saved = table.kind == TableKind::persistent;
  const Action action = !saved                           ? Action::insert
                        : node.payload[*table.id_column] ? Action::save_insert
                                                         : Action::save_new;
  loop::Effect effect = with_payload(action, node.table, node.payload);
  add_origin(effect);
  add_with_result(std::move(effect), node.result);
}

void Lowering::add_with_result(loop::Effect effect, std::optional<sql::VariableId> variable) {
  if (!variable) return out_.add(std::move(effect));
  const sql::Variable& declared = routine_.symbols.variables[*variable];
  const loop::VariableId result =
      out_.new_variable(declared.name, declared.type.kind == TypeKind::handle ? Kind::uint64 : Kind::int64);
  effect.result = result;
  out_.add(std::move(effect));
  expressions_.define(*variable, Value::scalar(declared.type, loop::convert(out_.read(result),
                                                                            loop::kind_of(declared.type))));
}

void Lowering::apply(const sql::Upsert& node) {
  if (out_.catalog().tables[node.table].kind == TableKind::persistent) return save_upsert(node);
  loop::Effect effect = with_payload(Action::upsert, node.table, node.payload);
  if (node.target) {
    effect.target = expressions_.value(*node.target).bare();
  } else {
    effect.target = loop::integer(
        Kind::uint64,
        static_cast<std::int64_t>(detail::index_key(detail::Effect::by_key(*node.unique_index))));
    add_origin(effect);
  }
  if (node.merge) add_merge(*node.merge, effect);
  out_.add(std::move(effect));
}

// The merge runs at the boundary, so whatever it reads apart from the existing row is captured now.
void Lowering::add_merge(const sql::Merge& merge, loop::Effect& effect) {
  planner::References reads;
  for (const sql::Assignment& assignment : merge.set.assignments) {
    plans_.definitions.collect(assignment.place, reads);
    plans_.definitions.collect(assignment.value, reads);
  }
  std::erase_if(reads,
                [&](const Reference& read) { return read.is_of_alias() && read.owner == merge.existing; });
  std::vector<Reference> captured(reads.begin(), reads.end());
  for (const Reference& read : reads) {
    if (read.is_of_alias() && !loop::is_true(expressions_.found(read.owner)))
      captured.push_back(Reference::found(read.owner));
  }
  for (std::uint32_t i = 0; i < captured.size(); ++i)
    out_.add_fields(i, expressions_.read(captured[i]), effect.captures);

  Lowering later(out_.catalog(), routine_, plans_, loop::Program::Role::merge);
  later.expressions_.open_row(merge.existing);
  later.expressions_.take_arguments(captured);
  later.out_.protect_text();
  later.apply(merge.set);
  Result<loop::Program> program = later.finish();
  if (!program) {
    failure_ = program.status();
    return;
  }
  effect.action = Action::merge;
  effect.merge = static_cast<std::uint32_t>(out_.program().merges.size());
  out_.program().merges.push_back(std::move(*program));
}

void Lowering::save_upsert(const sql::Upsert& node) {
  const TableInfo& table = out_.catalog().tables[node.table];
  const ColumnIndex id_column = *table.id_column;
  loop::Effect insert = with_payload(node.payload[id_column] ? Action::save_insert : Action::save_new,
                                     node.table, node.payload);
  for (loop::Field& field : insert.fields) field.value = out_.bind(out_.lasting(field.value));
  const auto given = [&](ColumnIndex column) {
    return node.payload[column] ? expressions_.value(*node.payload[column])
                                : default_of(table.columns[column]);
  };

  const loop::RowId row = out_.new_row({.name = "existing", .source = node.table});
  const Expr is_written = node.result ? out_.mutable_variable("is_written", loop::boolean(true)) : nullptr;
  const auto overwrite = [&] {
    if (node.merge) {
      out_.scope().rows[node.merge->existing] = row;
      const Expr updates = node.merge->set.assignments.empty() ? loop::boolean(false)
                           : node.updates ? out_.bind(expressions_.holds(*node.updates), "updates")
                                          : loop::boolean(true);
      if (is_written) out_.assign(is_written, updates);
      return out_.when(updates, [&] { apply(node.merge->set); });
    }
    loop::Effect update = insert;
    update.action = Action::save_update;
    update.row = row;
    if (!node.payload[id_column]) {
      const loop::Cell id{.column = id_column, .type = table.columns[id_column].type};
      std::erase_if(update.fields, [&](const loop::Field& field) { return field.cell.column == id_column; });
      update.fields.push_back({id, loop::load(row, id)});
    }
    out_.add(std::move(update));
  };

  Expr id;
  Expr exists = loop::boolean(true);
  if (node.unique_index) {
    // The id is taken out of the index walk, which a write would disturb.
    loop::IndexRows probe{.row = out_.new_row({.name = "keyed", .source = node.table}),
                          .index = *node.unique_index};
    Expr usable = loop::boolean(true);
    for (const ColumnIndex column : table.indexes[*node.unique_index].columns) {
      const Value part = given(column);
      usable = loop::both(usable, part.present());
      probe.equal.push_back(AccessPaths(pipelines_).key_part(part));
    }
    id = out_.mutable_variable("id", loop::int64(0));
    exists = out_.mutable_variable("exists", loop::boolean(false));
    out_.when(usable, [&] {
      out_.repeat(probe, [&] {
        out_.assign(id, loop::saved_id(out_.catalog(), out_.program(), probe.row));
        out_.assign(exists, loop::boolean(true));
      });
    });
  } else {
    id = loop::convert(given(id_column).bare(), Kind::int64);
  }
  out_.add(loop::Find{row, loop::Find::By::id, id});
  const Expr written_id = node.result ? out_.mutable_variable("written_id", id) : nullptr;
  out_.when(loop::both(exists, loop::leaf(Op::found, Kind::boolean, row)), overwrite, [&] {
    if (node.result) insert.result = out_.new_variable("new_id", Kind::int64);
    out_.add(insert);
    if (node.result) out_.assign(written_id, out_.read(*insert.result));
  });
  if (node.result)
    expressions_.define(*node.result,
                        Value::scalar({.kind = TypeKind::int64}, written_id).as(true, is_written));
}

void Lowering::apply(const sql::ChangeEntity& node) {
  // In the order of ChangeEntity::Kind.
  constexpr std::array kActions = {Action::delete_row, Action::delete_entity, Action::enable,
                                   Action::disable,    Action::enable_entity, Action::disable_entity,
                                   Action::clone};
  add_with_result({.action = kActions[static_cast<std::size_t>(node.kind)],
                   .table = node.table,
                   .target = expressions_.value(node.target).bare()},
                  node.result);
}

void Lowering::apply(const sql::CallCommand& node) {
  loop::Call call{node.command};
  std::vector<loop::Column> columns;
  for (const sql::Expr& argument : node.arguments) {
    Value value = expressions_.value(argument).as(argument.type.nullable);
    value.type = argument.type;
    out_.add_fields(static_cast<std::uint32_t>(columns.size()), value, call.fields);
    columns.push_back({"", argument.type});
  }
  call.arguments = loop::Record::of(out_.catalog(), std::move(columns));
  call.signature = loop::signature_of(out_.catalog(), node.name, call.arguments);
  out_.add(std::move(call));
}

void Lowering::apply(const sql::Print& node) {
  out_.add(loop::Tell{loop::Tell::To::log, expressions_.value(node.line).bare()});
}

void Lowering::apply(const sql::Return& node) {
  const Type& type = node.value.type;
  const Value value{type, expressions_.value(node.value).as(type.nullable).leaves};
  out_.program().outputs = loop::Record::of(out_.catalog(), {{"result", type}});
  out_.add(
      loop::Tell{loop::Tell::To::caller, type.is_unbounded() ? value.bare() : pack(out_, std::array{value})});
}

void Lowering::apply(const sql::EraseRow& node) {
  const Value id =
      expressions_.read({Reference::Kind::column, node.alias, *expressions_.table_of(node.alias).id_column});
  out_.when(expressions_.found(node.alias), [&] {
    out_.add(loop::Effect{.action = Action::save_erase,
                          .table = routine_.symbols.aliases[node.alias].table,
                          .target = loop::convert(id.bare(), Kind::int64)});
  });
}

}  // namespace tidepool::lower
