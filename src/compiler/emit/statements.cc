// Variables, stores and branches as C++. Every other statement is handed to the writer for its kind.
#include "src/compiler/emit/statements.h"

#include <array>

#include "src/compiler/emit/buffers.h"
#include "src/compiler/emit/effects.h"
#include "src/compiler/emit/loops.h"
#include "src/compiler/emit/names.h"
#include "src/compiler/emit/scans.h"
#include "src/compiler/emit/sweeps.h"

namespace tidepool::emit {
namespace {

using detail::concat;

class StatementWriter final : BlockWriter {
 public:
  StatementWriter(CodeWriter& out, Locals& locals)
      : out_(out),
        locals_(locals),
        exprs_(locals),
        failures_(out, locals.program()),
        part_(out, locals, failures_, *this),
        buffers_(part_),
        effects_(part_),
        loops_(part_),
        scans_(part_),
        sweeps_(part_) {}

  void write_program() {
    sweeps_.prepare();
    write(locals_.program().body);
  }

 private:
  void write(const loop::Block& block) override {
    for (const loop::Statement& statement : block) write_any(statement);
  }

  void write_any(const loop::Statement& statement) {
    out_.from(statement.location, [&] {
      failures_.naming_location(
          statement, [&] { std::visit([this](const auto& node) { this->write(node); }, statement.node); });
    });
  }

  void finish_loop(const loop::Loop& node, const loop::Block& body, const std::string& row) override {
    node.drives ? failures_.naming_row(row, [&] { write_turn(body); }) : write_turn(body);
    out_.close();
  }

  void naming_row(const std::string& row, const std::function<void()>& body) override {
    failures_.naming_row(row, body);
  }

  // A test that guards the rest of a loop's body becomes a `continue`, which keeps the code flat.
  void write_turn(const loop::Block& body) {
    for (const loop::Statement& statement : body) {
      const auto* guard = &statement == &body.back() ? std::get_if<loop::If>(&statement.node) : nullptr;
      if (guard != nullptr && guard->otherwise.empty() && !guard->is_branch_free &&
          !loop::only_fails(*guard)) {
        out_.from(statement.location,
                  [&] { out_.line("if (", exprs_.negated(guard->condition), ") continue;"); });
        write_turn(guard->then);
      } else {
        write_any(statement);
      }
    }
  }

  void write(const loop::Declare& node) override {
    const loop::Variable& variable = locals_.program().variables[node.variable];
    out_.line(variable.is_mutable ? "" : "const ", cpp_kind(variable.kind), " ",
              locals_.variable(node.variable), " = ", exprs_.text(node.value), ";");
  }

  void write(const loop::Assign& node) {
    out_.line(locals_.variable(node.variable), " = ", exprs_.text(node.value), ";");
  }

  void write(const loop::MakeText& node) {
    constexpr std::array kFunctions = {"concatenate", "lower", "upper", "grow"};
    const std::string& name = locals_.variable(node.variable);
    const std::string second = node.second ? exprs_.text(node.second) : write_elements(node);
    out_.line("std::string_view ", name, ";");
    if (const auto* format = std::get_if<loop::MakeText::Format>(&node.maker))
      return failures_.pass_on(concat("workspace.format(", name, ", ", cpp_enum(format->kind), ", ", second,
                                      format->is_as_sqlite ? ", true)" : ")"));
    if (const auto* host = std::get_if<loop::MakeText::Host>(&node.maker))
      return failures_.pass_on(concat("extern_", host->position, "(workspace, ", name,
                                      ", reinterpret_cast<const std::byte*>(std::string_view", second,
                                      ".data()))"));
    failures_.pass_on(concat("workspace.make_text(", name, ", ", exprs_.text(node.first), ", ", second,
                             ", TextFunction::", kFunctions[static_cast<std::size_t>(node.function)], ")"));
  }

  // Returns them as text.
  std::string write_elements(const loop::MakeText& node) {
    const std::string elements = locals_.fresh("elements");
    out_.line("std::array<char, ", node.size, "> ", elements, "{};");
    for (const loop::Field& field : node.fields)
      out_.line(exprs_.in_bytes(concat("bytes_of(", elements, ")"), 0, field.cell, exprs_.text(field.value)),
                ";");
    return concat("{", elements, ".data(), ", node.size, "}");
  }

  void write(const loop::Tell& node) {
    out_.line(node.to == loop::Tell::To::log ? "world.log(LogLevel::print, " : "run.give_back(",
              exprs_.text(node.text), ");");
  }

  void write(const loop::ReleaseText& /*node*/) { out_.line("workspace.release_text();"); }

  void write(const loop::Store& node) {
    const loop::Row& row = locals_.row_info(node.row);
    const std::string& name = locals_.row(node.row);
    const std::string value = exprs_.text(node.value);
    if (row.of == loop::Row::Of::buffer)
      return out_.line(exprs_.load(node.row, node.cell), " = ", value, ";");
    if (row.of == loop::Row::Of::shadow) return out_.line(exprs_.in_bytes(name, 0, node.cell, value), ";");
    if (!loop::is_guarded(locals_.catalog(), row, node.cell))
      return out_.line(locals_.cell(node.row, node.cell), "::set(", name, ", ", value,
                       exprs_.extra(node.cell, ", "), ");");
    if (node.from) return write_splice(node, value);
    const std::string& table = locals_.table_of(node.row).table;
    const std::string cell = concat(name, ".id, ", node.cell.column);
    if (loop::is_staged(locals_.catalog(), locals_.program(), node)) {
      out_.line(exprs_.in_bytes(concat(table, ".stage(", cell, node.is_first ? ")" : ", false)"), 0,
                                node.cell, value),
                ";");
      if (node.is_last) failures_.pass_on(concat(table, ".store_staged(", name, ".id)"));
      return;
    }
    const std::string key = locals_.fresh("key");
    out_.line("const ", cpp_kind(node.value->kind), " ", key, " = ", value, ";");
    failures_.pass_on(concat(table, ".store(", cell, ", bytes_of(", key, "))"));
  }

  void write_splice(const loop::Store& node, const std::string& value) {
    const std::string call =
        locals_.table_info(node.row).kind == TableKind::singleton
            ? concat("world.ephemeral().splice_singleton(", locals_.row_info(node.row).source)
            : concat(locals_.table_of(node.row).table, ".splice(", locals_.row(node.row), ".id");
    failures_.pass_on(concat(call, ", ", node.cell.column, ", {static_cast<std::size_t>(",
                             exprs_.text(node.from), "), static_cast<std::size_t>(", exprs_.text(node.count),
                             "), ", value, "})"));
  }

  void write(const loop::If& node) {
    if (node.is_branch_free) return write_masked_sums(node);
    out_.open("if (", exprs_.text(node.condition), loop::only_fails(node) ? ") [[unlikely]]" : ")");
    write(node.then);
    const loop::Block* rest = &node.otherwise;
    while (rest->size() == 1 && std::holds_alternative<loop::If>(rest->front().node)) {
      const auto& next = std::get<loop::If>(rest->front().node);
      out_.reopen("else if (", exprs_.text(next.condition), ")");
      write(next.then);
      rest = &next.otherwise;
    }
    if (!rest->empty()) {
      out_.reopen("else");
      write(*rest);
    }
    out_.close();
  }

  void write_masked_sums(const loop::If& node) {
    const std::string counts = locals_.fresh("counts");
    out_.line("const bool ", counts, " = ", exprs_.text(node.condition), ";");
    for (const loop::Statement& statement : node.then) {
      const loop::Reduction sum = *loop::reduction_of(std::get<loop::Assign>(statement.node));
      const std::string& total = locals_.variable(sum.variable);
      const std::string one = concat(cpp_kind(sum.term->kind), "{", counts, "}");
      out_.line(total, " = op::add(", total, ", ",
                sum.counts() ? one : concat(exprs_.operand(sum.term), " & op::negate(", one, ")"), ");");
    }
  }

  void write(const loop::Fail& node) {
    if (node.view) return failures_.fail(concat("world.saved(", *node.view, ").status()"));
    if (!node.values.empty())
      return failures_.fail(concat("failure_with(Code::", to_string(node.code), ", ",
                                   string_literal(node.message), ", {", exprs_.list(node.values), "})"));
    failures_.fail(concat("Status(Code::", to_string(node.code), ", ", string_literal(node.message),
                          node.name.empty() ? "" : ", " + string_literal(node.name), ")"));
  }

  void write(const loop::Section& node) {
    out_.open();
    write(node.body);
    out_.close();
    out_.line("done_", node.label, ":;");
  }

  void write(const loop::Leave& node) { out_.line("goto done_", node.label, ";"); }

  void write(const loop::Loop& node) {
    std::visit([&](const auto& source) { this->repeat(source, node); }, node.source);
  }
  void repeat(const loop::Chunks& source, const loop::Loop& node) {
    source.cell_order ? sweeps_.drive_in_cell_order(source, node) : scans_.repeat(source, node);
  }
  void repeat(const loop::AllRows& source, const loop::Loop& node) {
    node.vectors ? scans_.repeat(source, node) : loops_.repeat(source, node);
  }
  void repeat(const loop::BoxRows& source, const loop::Loop& node) {
    const GridSearch search = loops_.declare_box(source);
    if (source.sweep) out_.open("if (!", sweeps_.sweep(source, search.box), ")");
    loops_.repeat(source, search, node);
    if (source.sweep) out_.close();
  }
  void repeat(const auto& source, const loop::Loop& node) { loops_.repeat(source, node); }

  void write(const loop::Find& node) { loops_.write(node); }
  void write(const loop::SkipGroup& node) { loops_.write(node); }
  void write(const loop::Reset& node) { buffers_.write(node); }
  void write(const loop::CopyColumn& node) { buffers_.write(node); }
  void write(const loop::Append& node) { buffers_.write(node); }
  void write(const loop::FindOrAppend& node) { buffers_.write(node); }
  void write(const loop::Sort& node) { buffers_.write(node); }
  void write(const loop::Admit& node) { buffers_.write(node); }
  void write(const loop::Gather& node) { buffers_.write(node); }
  void write(const loop::Effect& node) { effects_.write(node); }
  void write(const loop::Yield& node) { effects_.write(node); }
  void write(const loop::Call& node) { effects_.write(node); }
  void write(const loop::RefreshGrid& node) { effects_.write(node); }
  void write(const loop::Touch& node) { effects_.write(node); }
  void write(const loop::WatchDisabled& node) { effects_.write(node); }
  // Generated code is never metered.
  static void write(const loop::Mark& /*node*/) {}

  CodeWriter& out_;
  Locals& locals_;
  ExprPrinter exprs_;
  FailureWriter failures_;
  PartWriter part_;
  BufferWriter buffers_;
  EffectWriter effects_;
  LoopWriter loops_;
  ScanWriter scans_;
  SweepWriter sweeps_;
};

}  // namespace

void write_statements(CodeWriter& out, Locals& locals) { StatementWriter(out, locals).write_program(); }

}  // namespace tidepool::emit
