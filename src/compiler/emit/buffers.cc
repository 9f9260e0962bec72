// Scratch buffers as C++.
#include "src/compiler/emit/buffers.h"

#include <array>

namespace tidepool::emit {

using detail::concat;

void BufferWriter::write(const loop::Reset& node) {
  using Use = loop::Buffer::Use;
  const loop::Buffer& info = locals_.program().buffers[node.buffer];
  const Locals::Buffer& buffer = locals_.buffer(node.buffer);
  const std::string size = info.use == Use::integer_set  ? ""
                           : info.use == Use::rows_by_id ? concat(info.shadow_size)
                                                         : concat("sizeof(", buffer.row_type, ")");
  out_.line(buffer.name, ".reset(", size, node.keep ? ", " + exprs_.text(node.keep) : "", ");");
  if (node.places == 0) return;
  out_.line(buffer.name, ".make_dense(", node.places, ");");
  const std::string& dense = dense_[node.buffer] = locals_.fresh(buffer.name + "_dense");
  out_.line("RowHashTable::Dense ", dense, " = ", buffer.name, ".dense();");
}

void BufferWriter::write(const loop::CopyColumn& node) {
  failures_.fail_unless(concat("detail::copy_column(world.table(", node.table, "), ", node.column, ", ",
                               locals_.buffer(node.buffer).name, ")"),
                        "workspace.out_of_memory()");
}

void BufferWriter::write(const loop::Append& node) {
  constexpr std::array kCalls = {".append(", ".append(", ".candidate(", ".append_for(", ".add_member("};
  const std::string call = concat(locals_.buffer_of(node.row).name, kCalls[static_cast<std::size_t>(node.as)],
                                  node.key ? exprs_.text(node.key) : "", ")");
  out_.line("auto* const ", locals_.row(node.row), " = ", locals_.as_row(node.row, call), ";");
  failures_.fail_unless(locals_.row(node.row), "workspace.out_of_memory()");
}

void BufferWriter::write(const loop::FindOrAppend& node) {
  const std::string& row = locals_.row(node.row);
  const std::string& buffer = locals_.buffer_of(node.row).name;
  const std::string& type = locals_.buffer_of(node.row).row_type;
  const std::string matches = locals_.fresh("matches");
  out_.line("const auto ", matches, " = [&](const ", type, "* ", row, ") { return ",
            exprs_.text(node.matches), "; };");
  const std::string hash = exprs_.text(node.hash);
  const std::string find = concat(buffer, ".find<", type, ">(", hash, ", ", matches, ")");
  std::string append = concat(buffer, ".append(", hash, ")");
  const std::string dense = node.place ? dense_.at(locals_.row_info(node.row).source) : "";
  if (node.place) {
    const std::string place = exprs_.text(node.place);
    const std::string has_place = concat(dense, ".has_place(", place, ")");
    out_.line("auto* ", row, " = ", dense, ".find_at<", type, ">(", place, ");");
    out_.open("if (!", row, ") [[unlikely]]");
    out_.line("if (!", has_place, ") ", row, " = ", find, ";");
    append = concat(has_place, " ? ", buffer, ".append_at(", place, ") : ", append);
  } else {
    out_.line("auto* ", row, " = ", find, ";");
  }
  out_.open("if (!", row, ") [[unlikely]]");
  out_.line(row, " = ", locals_.as_row(node.row, append), ";");
  failures_.fail_unless(row, "workspace.out_of_memory()");
  if (node.place) out_.line(dense, " = ", buffer, ".dense();");
  blocks_.write(node.initialise);
  out_.close();
  if (node.place) out_.close();
}

void BufferWriter::write(const loop::Sort& node) {
  const Locals::Buffer& buffer = locals_.buffer(node.buffer);
  const std::string order = locals_.fresh("order");
  out_.open("static constexpr std::array<SortField, ", node.keys.size(), "> ", order, " =");
  for (const loop::Sort::Key& key : node.keys) {
    const loop::Kind kind = locals_.program().buffers[node.buffer].fields[key.field].kind;
    const char* form = kind == loop::Kind::text ? "text_view"
                       : loop::is_signed(kind)  ? "signed_integer"
                                                : "unsigned_integer";
    out_.line("SortField{offsetof(", buffer.row_type, ", ", buffer.fields[key.field], "), ",
              loop::size_of(kind), ", SortField::Form::", form, key.descending ? ", true}," : "},");
  }
  out_.close(";");
  failures_.fail_unless(concat(buffer.name, ".sort(", order, ")"), "workspace.out_of_memory()");
}

void BufferWriter::write(const loop::Gather& node) {
  write(loop::Reset{node.buffer});
  const Locals::Buffer& buffer = locals_.buffer(node.buffer);
  const Signature part = locals_.part(node.part);
  const std::string table = node.table ? std::to_string(*node.table) : "std::nullopt";
  out_.open("const bool ", locals_.variable(node.succeeded), " = detail::gather_rows(world, ", table,
            ", detail::workers_for_scan(world, ", table, ", ", node.weight, "), {", buffer.name,
            ", offsetof(", buffer.row_type, ", ", buffer.fields[node.stripe_field],
            ")}, [&](detail::Stripes& stripes)", part.prefix.empty() ? "" : " HWY_ATTR");
  out_.line("return ", part.prefix, part.name, "(world, arguments, stripes);");
  out_.close(");");
}

void BufferWriter::write(const loop::Admit& node) {
  const Locals::Buffer& buffer = locals_.buffer_of(node.first);
  const std::string before = locals_.fresh("before");
  out_.open("const auto ", before, " = [](const ", buffer.row_type, "* ", locals_.row(node.first), ", const ",
            buffer.row_type, "* ", locals_.row(node.second), ")");
  out_.line("return ", exprs_.text(node.before), ";");
  out_.close(";");
  out_.line(buffer.name, ".admit<", buffer.row_type, ">(", before, ");");
}

}  // namespace tidepool::emit
