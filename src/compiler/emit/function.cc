// A function's outline.
#include "src/compiler/emit/function.h"

#include "src/compiler/emit/initialisers.h"
#include "src/compiler/emit/statements.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using Role = loop::Program::Role;

std::string function_head(const Locals& locals) {
  const Signature& signature = locals.signature();
  const std::string arguments = signature.arguments.empty()
                                    ? "const std::byte* arguments"
                                    : concat("const ", signature.arguments, "& arguments");
  const std::string sink = locals.program().result ? ", detail::Stripes& stripes"
                           : signature.row.empty() ? ""
                                                   : concat(", RowSink<", signature.row, "> sink");
  const std::string name = signature.prefix + signature.name;
  switch (locals.program().role) {
    case Role::system:
    case Role::condition: return concat("bool ", name, "(void*, Run& run)");
    case Role::query: return concat("Status ", name, "(World& world, ", arguments, sink, ")");
    case Role::command:
      return concat("Status ", name, "(World& world, Transaction& transaction, ", arguments, sink, ")");
    case Role::merge:
      return concat("Status ", name, "(void*, Table& table, RowRef ", locals.row(0), ", ", arguments, ")");
    case Role::function: break;
  }
  return concat("Status ", name, "(", arguments, sink, ")");
}

void write_merge(CodeWriter& out, const loop::Program& merge, const std::string& name, CellNames& cells) {
  write_function(out, merge, {"apply_" + name}, cells);
  const auto write_offsets = [&](std::string_view kind, const std::vector<std::uint32_t>& offsets) {
    out.line("constexpr std::array<std::uint32_t, ", offsets.size(), "> ", kind, name, " = ",
             numbers(offsets), ";");
  };
  write_offsets("handles_", loop::handle_offsets_of(cells.catalog(), merge.arguments));
  write_offsets("texts_", loop::text_offsets_of(merge.arguments));
  out.line("constexpr Merge ", name, " = {apply_", name, ", nullptr, ", merge.arguments.size, ", handles_",
           name, ", texts_", name, "};");
}

}  // namespace

void write_support(CodeWriter& out, const loop::Program& program, const Signature& signature,
                   CellNames& cells) {
  const Locals locals(program, signature, cells);
  for (loop::BufferId id = 0; id < program.buffers.size(); ++id) {
    const loop::Buffer& buffer = program.buffers[id];
    if (buffer.use == loop::Buffer::Use::rows_by_id) continue;
    out.blank();
    out.open("struct ", locals.buffer(id).row_type);
    for (std::size_t field = 0; field < buffer.fields.size(); ++field)
      out.line(cpp_kind(buffer.fields[field].kind), " ", locals.buffer(id).fields[field], ";");
    out.close(";");
  }
  for (std::size_t i = 0; i < program.merges.size(); ++i)
    write_merge(out, program.merges[i], locals.merge(i), cells);
  for (std::size_t i = 0; i < program.parts.size(); ++i)
    write_support(out, program.parts[i], locals.part(i), cells);
}

void write_function(CodeWriter& out, const loop::Program& program, const Signature& signature,
                    CellNames& cells) {
  Locals locals(program, signature, cells);
  for (std::size_t i = 0; i < program.parts.size(); ++i)
    write_function(out, program.parts[i], locals.part(i), cells);
  out.blank();
  out.from(program.location, [&] {
    out.open(function_head(locals));
    locals.declare(out);
    write_statements(out, locals);
    if (program.result) out.line("stripes.rows = &", locals.buffer(*program.result).name, ";");
    if (program.role != Role::condition)
      out.line(program.role == Role::system ? "return true;" : "return {};");
    out.close();
  });
}

}  // namespace tidepool::emit
