// Resolves a program's expressions and cells once, before it runs.
#include "src/compiler/interpret/machine.h"
#include "tidepool/detail/codecs.h"

namespace tidepool::interpret {
namespace {

using loop::Op;

// Any capacity reads the same way.
using InlineText = detail::InlineText<0>;

// Calls `use` with the Codec of a cell of this type.
template <class Use>
auto with_codec(const Type& type, Use use) {
  if (type.kind == TypeKind::inline_string) return use(detail::Codec<InlineText>());
  if (type.kind == TypeKind::guid) return use(detail::Codec<detail::GuidText>());
  return with_type(loop::kind_of(type), [&]<class T>(T) {
    return use(detail::Codec<std::conditional_t<std::is_same_v<T, std::string_view>, detail::TextCell, T>>());
  });
}

Slot constant_of(const loop::Node& node) {
  return with_type(node.kind, [&]<class T>(T) {
    if constexpr (std::is_same_v<T, std::string_view>) {
      return Slot::of<T>(node.text);
    } else {
      return Slot::of(std::is_floating_point_v<T> ? static_cast<T>(node.real) : static_cast<T>(node.number));
    }
  });
}

// The numbers of Op::frame.
enum class FrameValue : std::uint8_t { dt, fixed_dt, alpha, frame, fixed_tick };

Term::Function frame_value(FrameValue value) {
  switch (value) {
    case FrameValue::dt: return [](const Term&, Machine& machine) { return Slot::of(machine.run->dt); };
    case FrameValue::fixed_dt:
      return [](const Term&, Machine& machine) { return Slot::of(machine.run->fixed_dt); };
    case FrameValue::alpha: return [](const Term&, Machine& machine) { return Slot::of(machine.run->alpha); };
    case FrameValue::frame: return [](const Term&, Machine& machine) { return Slot::of(machine.run->frame); };
    case FrameValue::fixed_tick: break;
  }
  return [](const Term&, Machine& machine) { return Slot::of(machine.run->fixed_tick); };
}

template <detail::Mark kMark>
Slot has_mark(const Term& term, Machine& machine) {
  const detail::RawHandle entity = detail::handle_from((*term.operands[0])(machine).bits);
  return Slot::of(machine.world->table(term.number).changes().has(kMark, entity.id));
}

Term::Function table_size(const Catalog& catalog, const loop::Row& row) {
  if (catalog.tables[row.source].kind == TableKind::persistent) {
    return [](const Term& term, Machine& machine) {
      return Slot{machine.world->saved(term.constant.as<TableIndex>()).size()};
    };
  }
  if (row.including_disabled) {
    return [](const Term& term, Machine& machine) {
      return Slot{machine.world->table(term.constant.as<TableIndex>()).size_including_disabled()};
    };
  }
  return [](const Term& term, Machine& machine) {
    return Slot{machine.world->table(term.constant.as<TableIndex>()).size()};
  };
}

template <class T>
Slot test_member(const Term& term, Machine& machine) {
  return Slot::of(machine.workspace->buffer<detail::IntegerSet>(term.number)
                      .has_member((*term.operands[0])(machine).as<T>()));
}

bool holds(const Term& term, std::size_t operand, Machine& machine) {
  return (*term.operands[operand])(machine).as<bool>();
}

}  // namespace

TermCompiler::TermCompiler(const Catalog& catalog, const loop::Program& program)
    : catalog_(catalog), program_(program) {
  for (const loop::Buffer& buffer : program.buffers) {
    std::vector<Type> fields;
    fields.reserve(buffer.fields.size());
    for (const loop::Variable& field : buffer.fields) fields.push_back(loop::type_of(field.kind));
    buffers_.push_back(detail::lay_out_struct(catalog, fields));
    buffers_.back().extent.size += buffer.shadow_size;
  }
}

const detail::TableLayout& TermCompiler::layout_of(TableIndex table) {
  const auto [entry, is_new] = layouts_.try_emplace(table);
  if (is_new) entry->second = detail::lay_out_table(catalog_, catalog_.tables[table]);
  return entry->second;
}

Address TermCompiler::address_in_record(std::uint32_t column_offset, const loop::Cell& cell) {
  Address address{.offset = column_offset + cell.offset,
                  .capacity = cell.type.length,
                  .extra = cell.extra ? &compile(cell.extra) : nullptr};
  address.writer = with_codec(cell.type, []<class Codec>(Codec) -> decltype(Address::writer) {
    return [](std::byte* target, Slot value, [[maybe_unused]] std::uint32_t capacity) {
      if constexpr (std::is_same_v<Codec, detail::Codec<InlineText>>) {
        detail::store_inline_text(target, capacity, value.as<std::string_view>());
      } else {
        Codec::write(target, value.as<typename Codec::Value>());
      }
    };
  });
  return address;
}

Address TermCompiler::address(loop::RowId row, const loop::Cell& cell) {
  const loop::Row& info = program_.rows[row];
  switch (info.of) {
    case loop::Row::Of::buffer: return address_in_record(buffers_[info.source].offsets[cell.column], cell);
    case loop::Row::Of::shadow: return address_in_record(0, cell);
    case loop::Row::Of::arguments: return address_in_record(program_.arguments.offsets[cell.column], cell);
    case loop::Row::Of::table: break;
  }
  const detail::ColumnLayout& column = layout_of(info.source).columns[cell.column];
  Address address = address_in_record(column.offset, cell);
  address.stride = column.stride;
  if (loop::has_column_arrays(catalog_.tables[info.source])) address.column = cell.column;
  return address;
}

const Term& TermCompiler::compile_load(const loop::Node& node) {
  const auto row = static_cast<loop::RowId>(node.number);
  LoadTerm load{{.number = row}, address(row, node.cell)};
  load.function = with_codec(node.cell.type, []<class Codec>(Codec) -> Term::Function {
    return [](const Term& term, Machine& machine) {
      return Slot::of(
          Codec::read(static_cast<const LoadTerm&>(term).address.in(machine.rows[term.number], machine)));
    };
  });
  return loads_.emplace_back(load);
}

const Term& TermCompiler::compile(const loop::Expr& expr) {
  if (expr->op == Op::load) return compile_load(*expr);
  Term term{.function = function_of(*expr),
            .number = static_cast<std::uint32_t>(expr->number),
            .is_variable = expr->op == Op::variable};
  if (expr->op == Op::constant) term.constant = constant_of(*expr);
  if (expr->op == Op::row_handle || expr->op == Op::table_size)
    term.constant = Slot::of(program_.rows[term.number].source);
  for (std::size_t i = 0; i < expr->operands.size(); ++i) term.operands[i] = &compile(expr->operands[i]);
  return terms_.emplace_back(term);
}

Term::Function TermCompiler::function_of(const loop::Node& node) const {
  switch (node.op) {
    case Op::constant:
    case Op::variable: return nullptr;
    case Op::found:
      return [](const Term& term, Machine& machine) {
        return Slot::of(static_cast<bool>(machine.rows[term.number]));
      };
    case Op::row_id:
      return [](const Term& term, Machine& machine) {
        return Slot::of(std::uint64_t{machine.rows[term.number].id});
      };
    case Op::row_handle:
      return [](const Term& term, Machine& machine) {
        const detail::Table& table = machine.world->table(term.constant.as<TableIndex>());
        return Slot::of(detail::index_key(table.handle_of(machine.rows[term.number].id)));
      };
    case Op::table_size: return table_size(catalog_, program_.rows[node.number]);
    case Op::parents_first:
      return [](const Term& term, Machine& machine) {
        return Slot::of(machine.world->table(term.number).has_parents_first());
      };
    case Op::view_failed:
      return [](const Term& term, Machine& machine) {
        return Slot::of(!machine.world->saved(term.number).status().ok());
      };
    case Op::changed: return has_mark<detail::Mark::changed>;
    case Op::added: return has_mark<detail::Mark::added>;
    case Op::is_member:
      return node.operands[0]->kind == loop::Kind::int32 ? test_member<std::int32_t>
                                                         : test_member<std::int64_t>;
    case Op::frame: return frame_value(static_cast<FrameValue>(node.number));
    case Op::select:
      return [](const Term& term, Machine& machine) {
        return (*term.operands[holds(term, 0, machine) ? 1 : 2])(machine);
      };
    case Op::logical_and:
      return [](const Term& term, Machine& machine) {
        return Slot::of(holds(term, 0, machine) && holds(term, 1, machine));
      };
    case Op::logical_or:
      return [](const Term& term, Machine& machine) {
        return Slot::of(holds(term, 0, machine) || holds(term, 1, machine));
      };
    case Op::logical_not:
      return [](const Term& term, Machine& machine) { return Slot::of(!holds(term, 0, machine)); };
    default: return find_function(node.op, node.operands[0]->kind, node.kind);
  }
}

}  // namespace tidepool::interpret
