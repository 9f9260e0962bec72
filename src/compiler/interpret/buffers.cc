// The instructions for scratch memory: lists, hash tables, sets, heaps, sorts and text.
#include <deque>

#include "src/compiler/interpret/statements.h"
#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/program.h"
#include "tidepool/detail/shadows.h"

namespace tidepool::interpret {
namespace {

using detail::RowHashTable;
using detail::RowRef;

constexpr std::size_t kBytesInAStep = 16;

template <class Kind>
void reset_rows(Running at) {
  at.buffer<Kind>().reset(at.operand<std::uint32_t>(0));
}
void reset_best(Running at) {
  at.buffer<detail::BestRows>().reset(at.operand<std::uint32_t>(0), at.operand<std::int64_t>(1));
}
void reset_set(Running at) { at.buffer<detail::IntegerSet>().reset(); }
bool make_dense(Running at) {
  at.hash_table().make_dense(at.operand<std::uint32_t>(0));
  return at.machine.spend(at.operand<std::uint32_t>(0) / kBytesInAStep);
}

bool copy_to_shadows(Running at) {
  const auto& node = at.details<const loop::CopyColumn>();
  const detail::Table& table = at.machine.world->table(node.table);
  return (detail::copy_column(table, node.column, at.buffer<detail::RowsById>()) ||
          at.machine.lack_scratch()) &&
         at.machine.spend(table.size_including_disabled());
}

Instruction::Handler resetter_of(loop::Buffer::Use use) {
  switch (use) {
    case loop::Buffer::Use::list: return always<reset_rows<detail::RowList>>;
    case loop::Buffer::Use::hash_table: return always<reset_rows<detail::RowHashTable>>;
    case loop::Buffer::Use::best_rows: return always<reset_best>;
    case loop::Buffer::Use::integer_set: return always<reset_set>;
    case loop::Buffer::Use::rows_by_id: break;
  }
  return always<reset_rows<detail::RowsById>>;
}

bool give_new_row(Running at, std::byte* record) {
  at.give(RowRef{record});
  return record != nullptr || at.machine.lack_scratch();
}
bool append_plain(Running at) { return give_new_row(at, at.buffer<detail::RowList>().append()); }
bool append_hashed(Running at) {
  return give_new_row(at, at.hash_table().append(at.operand<std::uint64_t>(0)));
}
bool append_candidate(Running at) { return give_new_row(at, at.buffer<detail::BestRows>().candidate()); }
bool append_shadow(Running at) {
  return give_new_row(at, at.buffer<detail::RowsById>().append_for(at.operand<std::uint32_t>(0)));
}
bool append_member(Running at) {
  return give_new_row(at, at.buffer<detail::IntegerSet>().add_member(at.operand<std::int64_t>(0)));
}
bool append_in_place(Running at) {
  return give_new_row(at, at.hash_table().append_at(at.operand<std::uint64_t>(0)));
}

Instruction::Handler handler_of(loop::Append::As as) {
  switch (as) {
    case loop::Append::As::plain: return checked<append_plain>;
    case loop::Append::As::hashed: return checked<append_hashed>;
    case loop::Append::As::candidate: return checked<append_candidate>;
    case loop::Append::As::shadow: return checked<append_shadow>;
    case loop::Append::As::member: break;
  }
  return checked<append_member>;
}

bool has_place(Running at) { return at.hash_table().dense().has_place(at.operand<std::uint64_t>(0)); }
bool find_in_place(Running at) {
  const RowHashTable& buffer = at.hash_table();
  std::byte* record = buffer.dense().find_at<std::byte>(at.operand<std::uint64_t>(0), buffer.row_size());
  at.give(RowRef{record});
  return record != nullptr;
}

// A row of a chain has its position as its index.
bool give_chained(Running at, std::uint32_t position) {
  if (position != RowHashTable::kEnd) at.give(RowRef{at.hash_table().at(position), position});
  return position != RowHashTable::kEnd;
}
bool find_first_with_hash(Running at) {
  return give_chained(at, at.hash_table().first(at.operand<std::uint64_t>(0)));
}
bool find_next_with_hash(Running at) {
  return give_chained(at, at.hash_table().next(at.operand<RowRef>(0).index));
}

bool sort_buffer(Running at) {
  return at.machine.spend(at.list().size()) &&
         (at.list().sort(at.details<std::vector<detail::SortField>>()) || at.machine.lack_scratch());
}

// The comparison is the code that follows, up to its stop.
const Instruction* admit_candidate(const Instruction* self, std::byte* frame, Machine& machine) {
  machine.buffer<detail::BestRows>(self->number).admit<std::byte>([&](std::byte* first, std::byte* second) {
    write_value(frame + self->operands[0], RowRef{first});
    write_value(frame + self->operands[1], RowRef{second});
    run_from(self + 1, frame, machine);
    return read_value<bool>(frame + self->result);
  });
  return self->target;
}

// Each worker has a copy of the part, with a frame of its own.
struct PartCopies {
  PartCopies(const Catalog& tables, const loop::Program& program, const loop::Gather& gather,
             std::size_t offset)
      : catalog(tables), part(program), node(gather), stripe_offset(offset) {}

  const Catalog& catalog;
  const loop::Program& part;
  const loop::Gather& node;
  std::size_t stripe_offset;
  std::deque<Executable> copies;
};

void gather_parts(Running at) {
  auto& parts = at.details<PartCopies>();
  Machine& machine = at.machine;
  const std::uint32_t workers = detail::workers_for_scan(*machine.world, parts.node.table, parts.node.weight);
  if (workers == 1) return at.give(false);
  while (parts.copies.size() < workers) parts.copies.emplace_back(parts.catalog, parts.part);
  if (machine.budget != nullptr) machine.budget->start_parts(workers);
  const bool succeeded =
      detail::gather_rows(*machine.world, parts.node.table, workers, {at.list(), parts.stripe_offset},
                          [&](detail::Stripes& stripes) {
                            return parts.copies[stripes.worker].run_part(*machine.world, machine.arguments,
                                                                         machine.budget, stripes);
                          });
  if (machine.budget != nullptr) machine.budget->finish_parts(succeeded);
  at.give(succeeded);
}

Status call_host(const Machine& machine, const loop::MakeText::Host& host, std::string_view& result,
                 const std::byte* arguments) {
  if (machine.world == nullptr) return {Code::not_found, host.if_missing};
  const std::vector<detail::ExternCode>& externs = machine.world->program().externs;
  auto code = externs.begin() + std::min<std::ptrdiff_t>(host.position, std::ssize(externs));
  if (code == externs.end() || code->signature != host.signature)
    code = std::ranges::find(externs, host.signature, &detail::ExternCode::signature);
  if (code == externs.end()) return {Code::not_found, host.if_missing};
  return code->run(*machine.workspace, result, arguments);
}

bool make_text(Running at) {
  const auto& node = at.details<const loop::MakeText>();
  const std::string_view second =
      node.second ? at.operand<std::string_view>(1)
                  : std::string_view(reinterpret_cast<const char*>(at.place_of(1)), node.size);
  std::string_view text;
  Status made = match(
      node.maker,
      [&](std::monostate) {
        return at.machine.workspace->make_text(text, at.operand<std::string_view>(0), second, node.function);
      },
      [&](const loop::MakeText::Format& format) {
        return at.machine.workspace->format(text, format.kind, second, format.is_as_sqlite);
      },
      [&](const loop::MakeText::Host& host) { return call_host(at.machine, host, text, at.place_of(1)); });
  at.give(text);
  const std::size_t copied = node.function == loop::MakeText::Function::grow ? second.size() : text.size();
  return at.machine.check(std::move(made)) && at.machine.spend(copied / kBytesInAStep);
}

void release_text(Running at) { at.machine.workspace->release_text(); }

}  // namespace

void compile(Context& context, const loop::Reset& node) {
  Assembler& out = context.out;
  out.add({resetter_of(context.program.buffers[node.buffer].use),
           0,
           {out.constant(context.layouts.of_buffer(node.buffer).extent.size),
            node.keep ? context.values.value(node.keep) : 0},
           node.buffer});
  if (node.places != 0) out.add({checked<make_dense>, 0, {out.constant(node.places)}, node.buffer});
}

void compile(Context& context, const loop::CopyColumn& node) {
  context.out.add({.handler = checked<copy_to_shadows>, .number = node.buffer, .details = &node});
}

void compile(Context& context, const loop::Append& node) {
  context.out.add({handler_of(node.as),
                   context.values.row(node.row),
                   {node.key ? context.values.value(node.key) : 0},
                   context.program.rows[node.row].source});
}

void compile(Context& context, const loop::FindOrAppend& node) {
  Assembler& out = context.out;
  const Slot row = context.values.row(node.row);
  const auto with = [&](Instruction::Handler handler, Slot operand) {
    return Instruction{handler, row, {operand}, context.program.rows[node.row].source};
  };
  const Assembler::Label by_hash = out.new_label();
  const Assembler::Label compare = out.new_label();
  const Assembler::Label append = out.new_label();
  const Assembler::Label initialise = out.new_label();
  const Assembler::Label end = out.new_label();
  if (node.place) {
    const Slot place = context.values.value(node.place);
    out.add(with(jump_when<has_place, false>, place), by_hash);
    out.add(with(jump_when<find_in_place, true>, place), end);
    out.add(with(checked<append_in_place>, place));
    out.jump(initialise);
  }
  out.place(by_hash);
  const Slot hash = context.values.value(node.hash);
  out.add(with(jump_when<find_first_with_hash, false>, hash), append);
  out.place(compare);
  context.values.jump_if(node.matches, true, end);
  out.add(with(repeat_while<find_next_with_hash, 0>, row), compare);
  out.place(append);
  out.add(with(checked<append_hashed>, hash));
  out.place(initialise);
  compile(context, node.initialise);
  out.place(end);
}

void compile(Context& context, const loop::Sort& node) {
  using Form = detail::SortField::Form;
  auto& fields = context.out.keep<std::vector<detail::SortField>>();
  for (const loop::Sort::Key& key : node.keys) {
    const loop::Kind kind = context.program.buffers[node.buffer].fields[key.field].kind;
    fields.push_back({context.layouts.of_buffer(node.buffer).offsets[key.field], loop::size_of(kind),
                      kind == loop::Kind::text ? Form::text_cell
                      : loop::is_signed(kind)  ? Form::signed_integer
                                               : Form::unsigned_integer,
                      key.descending});
  }
  context.out.add({.handler = checked<sort_buffer>, .number = node.buffer, .details = &fields});
}

void compile(Context& context, const loop::Admit& node) {
  Assembler& out = context.out;
  const Slot is_before = out.new_slot<bool>();
  const Assembler::Label end = out.new_label();
  out.add({admit_candidate,
           is_before,
           {context.values.row(node.first), context.values.row(node.second)},
           context.program.rows[node.first].source},
          end);
  context.values.evaluate(node.before, is_before);
  out.stop();
  out.place(end);
}

void compile(Context& context, const loop::Gather& node) {
  compile(context, loop::Reset{node.buffer});
  context.out.add({.handler = always<gather_parts>,
                   .result = context.values.declare(node.succeeded),
                   .number = node.buffer,
                   .details = &context.out.keep<PartCopies>(
                       context.catalog, context.program.parts[node.part], node,
                       context.layouts.of_buffer(node.buffer).offsets[node.stripe_field])});
}

void compile(Context& context, const loop::MakeText& node) {
  const std::array<Slot, 3> parts = {context.values.value(node.first), node.second
                                                                           ? context.values.value(node.second)
                                                                           : context.out.new_slot(node.size)};
  context.values.fill(parts[1], {0}, node.fields);
  context.out.add({.handler = checked<make_text>,
                   .result = context.values.declare(node.variable),
                   .operands = parts,
                   .details = &node});
}

void compile(Context& context, const loop::ReleaseText& /*node*/) { context.out.add({always<release_text>}); }

}  // namespace tidepool::interpret
