// Look-ups and loops as C++.
#include "src/compiler/emit/loops.h"

#include <utility>

#include "src/compiler/emit/initialisers.h"

namespace tidepool::emit {

using detail::concat;
using Of = loop::Row::Of;

std::string LoopWriter::find_call(loop::RowId row, const std::string& key) const {
  const loop::Row& info = locals_.row_info(row);
  return concat(locals_.table(info.source).view,
                info.including_disabled ? ".find_including_disabled(" : ".find(", key, ")");
}

void LoopWriter::write(const loop::Find& node) {
  const loop::Row& row = locals_.row_info(node.row);
  const std::string& name = locals_.row(node.row);
  if (row.of != Of::table) {
    const std::string call =
        !node.key ? ".worst()"
                  : concat(row.of == Of::shadow ? ".row_for(" : ".row_at(", exprs_.text(node.key), ")");
    return out_.line("auto* const ", name, " = ",
                     locals_.as_row(node.row, locals_.buffer_of(node.row).name + call), ";");
  }
  const TableInfo& table = locals_.catalog().tables[row.source];
  std::string key = exprs_.text(node.key);
  if (table.residency == Residency::disk) {
    const std::string cursor = open_cursor(node.row, ", " + key, {});
    out_.line(locals_.declared_row(node.row), cursor, ".next();");
    return failures_.pass_on(cursor + ".status()");
  }
  if (node.only_none_misses)
    return out_.line(locals_.declared_row(node.row, "FoundRow"), "detail::find_unless_none(",
                     locals_.table(row.source).view, ", handle_from(", key, "));");
  if (node.by == loop::Find::By::handle && detail::has_stamps(table) && !row.including_disabled) {
    return out_.line(locals_.declared_row(node.row, "FoundRow"), locals_.table(row.source).view,
                     ".find_stamped(handle_from(", key, "));");
  }
  if (table.kind == TableKind::ephemeral) {
    key =
        concat(node.by == loop::Find::By::handle ? "handle_from(" : "static_cast<std::uint32_t>(", key, ")");
  }
  const bool is_by_id = table.kind == TableKind::ephemeral && node.by != loop::Find::By::handle;
  out_.line(locals_.declared_row(node.row, is_by_id ? "FoundRow" : "RowRef"), find_call(node.row, key), ";");
}

void LoopWriter::write(const loop::SkipGroup& node) {
  out_.line(group_skips_.at(node.row), node.columns, ");");
}

void LoopWriter::count_to(const loop::Loop& node, std::string_view type, const std::string& position,
                          const std::string& count) {
  std::string begin = "0";
  std::string end = count;
  if (node.drives) {
    const std::string share = locals_.fresh("share");
    out_.line("const Slice ", share, " = run.positions(", count, ");");
    count_rows(node, concat(share, ".end - ", share, ".begin"));
    begin = concat("static_cast<", type, ">(", share, ".begin)");
    end = concat("static_cast<", type, ">(", share, ".end)");
  }
  out_.open("for (", type, " ", position, " = ", begin, "; ", position, " < ", end, "; ++", position, ")");
}

std::string LoopWriter::declare_pushdown(loop::RowId row, const std::vector<loop::Hint>& hints,
                                         bool descending) {
  const std::vector<ColumnIndex> needed = loop::columns_needed(locals_.catalog(), locals_.program(), row);
  const std::string columns = locals_.fresh(locals_.row(row) + "_columns");
  out_.line("static constexpr std::array<ColumnIndex, ", needed.size(), "> ", columns, " = ", numbers(needed),
            ";");
  const auto condition = [&](const loop::Hint& hint) {
    return concat("Pushdown::Condition{", hint.column,
                  ", Pushdown::Comparison::", loop::name_of(hint.comparison), ", ", exprs_.text(hint.value),
                  "}");
  };
  const std::string tests = locals_.fresh(locals_.row(row) + "_tests");
  out_.line("const std::array<Pushdown::Condition, ", hints.size(), "> ", tests, " = ",
            braced(hints, condition), ";");
  std::string pushdown = locals_.fresh(locals_.row(row) + "_pushdown");
  out_.line("const Pushdown ", pushdown, "{", columns, ", ", tests, descending ? ", true};" : "};");
  return pushdown;
}

std::string LoopWriter::open_cursor(loop::RowId row, std::string where, const std::vector<loop::Hint>& hints,
                                    bool descending) {
  if (locals_.table_info(row).residency == Residency::disk || descending)
    where += ", &" + declare_pushdown(row, hints, descending);
  std::string cursor = locals_.fresh(locals_.row(row) + "_cursor");
  group_skips_[row] = cursor + ".skip_group(";
  out_.line("SavedCursor ", cursor, "(", locals_.table_of(row).table, where, ");");
  return cursor;
}

void LoopWriter::walk_cursor(loop::RowId row, const std::string& cursor, const loop::Loop& node) {
  out_.open("while (", locals_.declared_row(row), cursor, ".next())");
  count_rows(node, "1");
  blocks_.finish_loop(node, node.body, saved_id(node, row));
  failures_.pass_on(cursor + ".status()");
}

void LoopWriter::repeat(const loop::AllRows& source, const loop::Loop& node) {
  const loop::Row& row = locals_.row_info(source.row);
  const std::string& name = locals_.row(source.row);
  const std::string position = locals_.fresh("position");
  if (row.of == Of::buffer) {
    count_to(node, "std::uint32_t", position, locals_.buffer_of(source.row).name + ".size()");
    out_.line("auto* const ", name, " = ",
              locals_.as_row(source.row, concat(locals_.buffer_of(source.row).name, "[", position, "]")),
              ";");
    return blocks_.finish_loop(node, node.body, position);
  }
  const TableInfo& table = locals_.catalog().tables[row.source];
  const Locals::Table& names = locals_.table(row.source);
  if (table.residency == Residency::disk || source.descending)
    return walk_cursor(source.row, open_cursor(source.row, "", source.hints, source.descending), node);
  if (table.kind == TableKind::persistent) {
    count_rows(node, names.table + ".size()");
    out_.open("for (const std::uint32_t ", position, " : ",
              source.is_striped ? "stripes.slots" : concat("SlotScan(", names.table, ")"), ")");
    out_.line(locals_.declared_row(source.row), names.view, ".at(", position, ");");
    return blocks_.finish_loop(node, node.body, saved_id(node, source.row));
  }
  const std::string events = locals_.fresh(name + "_events");
  out_.line("const EventRange ", events, " = ", names.table,
            locals_.program().role == loop::Program::Role::system ? ".read(run.reader);" : ".pending();");
  count_to(node, "std::uint32_t", position, events + ".count");
  out_.line(locals_.declared_row(source.row), "event_row(", events, ", ", position, ");");
  blocks_.finish_loop(node, node.body, position);
}

void LoopWriter::repeat(const loop::Counter& source, const loop::Loop& node) {
  const std::string& counter = locals_.variable(source.variable);
  source.claims_stripes
      ? out_.open("for (std::int32_t ", counter, "; (", counter, " = stripes.claim()) >= 0;)")
      : count_to(node, "std::int32_t", counter, exprs_.operand(source.count));
  blocks_.finish_loop(node, node.body, counter);
}

GridSearch LoopWriter::declare_box(const loop::BoxRows& source) {
  std::vector<loop::Expr> sides;
  for (std::size_t axis = 0; axis < source.low.size(); ++axis)
    sides.insert(sides.end(), {source.low[axis], source.high[axis]});
  GridSearch search{locals_.fresh(locals_.row(source.row) + "_grid"),
                    locals_.fresh(locals_.row(source.row) + "_box")};
  out_.line("const Box ", search.box, "{", exprs_.list(sides), "};");
  return search;
}

void LoopWriter::repeat(const loop::BoxRows& source, const GridSearch& search, const loop::Loop& node) {
  const std::string& table = locals_.table_of(source.row).table;
  const std::string ids = locals_.buffer(source.ids).name + ".ids()";
  out_.line("Grid& ", search.grid, " = ", table, ".grid(", source.grid, ");");
  const std::string failure = search.grid + ".out_of_memory()";
  if (!source.is_frozen) failures_.fail_unless(search.grid + ".refresh()", failure);
  failures_.fail_unless(
      concat(search.grid, ".search(", search.box, source.in_id_order ? ", true, " : ", false, ", ids, ")"),
      failure);
  const std::string number = name_number(source.row);
  out_.open("for (const std::uint32_t ", number, " : ", ids, ")");
  visit_numbered(source.row, number, node);
}

std::string LoopWriter::name_number(loop::RowId row) {
  return locals_.fresh(locals_.row(row) +
                       (locals_.table_info(row).kind == TableKind::persistent ? "_slot" : "_id"));
}

void LoopWriter::visit_numbered(loop::RowId row, const std::string& number, const loop::Loop& node) {
  const bool is_saved = locals_.table_info(row).kind == TableKind::persistent;
  if (is_saved) {
    out_.line(locals_.declared_row(row), locals_.table_of(row).view, ".at(", number, ");");
  } else {
    out_.line(locals_.declared_row(row, "FoundRow"), find_call(row, number), ";");
    out_.line("if (!", locals_.row(row), ") continue;");
  }
  count_rows(node, "1");
  blocks_.finish_loop(node, node.body, is_saved ? saved_id(node, row) : number);
}

void LoopWriter::repeat(const loop::IndexRows& source, const loop::Loop& node) {
  const loop::Row& row = locals_.row_info(source.row);
  const std::string& name = locals_.row(source.row);
  const std::string key = locals_.fresh(name + "_key");
  std::vector<loop::Expr> parts = source.equal;
  std::string range =
      concat(".index = ", source.index, ", .equal = {", key, ".data(), std::size_t{", parts.size(), "}}");
  for (const auto& [label, bound] : {std::pair{"lower", &source.lower}, std::pair{"upper", &source.upper}}) {
    if (!*bound) continue;
    range += concat(", .", label, " = {&", key, "[", parts.size(), "], ",
                    (*bound)->inclusive ? "true" : "false", "}");
    parts.push_back((*bound)->value);
  }
  out_.line("const std::array<KeyPart, ", parts.size(), "> ", key, " = {", exprs_.list(parts), "};");
  range = concat(", KeyRange{", range, source.descending ? ", .descending = true}" : "}");
  if (locals_.table_info(source.row).residency == Residency::disk)
    return walk_cursor(source.row, open_cursor(source.row, range, source.hints), node);
  const std::string index = concat(locals_.table(row.source).table, ".key_index(", source.index, ")");
  const std::string number = name_number(source.row);
  if (loop::skips_groups(node)) {
    const std::string cursor = locals_.fresh(name + "_cursor");
    group_skips_[source.row] = concat(cursor, ".skip_group(", index, ", ", number, ", ");
    out_.line("IndexCursor ", cursor, "(", index, range, ");");
    out_.open("for (std::uint32_t ", number, "; (", number, " = ", cursor, ".next()) != kNoSlot;)");
  } else {
    out_.open("for (const std::uint32_t ", number, " : IndexCursor(", index, range, "))");
  }
  visit_numbered(source.row, number, node);
}

void LoopWriter::repeat(const loop::HashedRows& source, const loop::Loop& node) {
  const std::string buffer = locals_.buffer_of(source.row).name;
  const std::string link = locals_.fresh("link");
  out_.open("for (std::uint32_t ", link, " = ", buffer, ".first(", exprs_.text(source.hash), "); ", link,
            " != RowHashTable::kEnd; ", link, " = ", buffer, ".next(", link, "))");
  out_.line("auto* const ", locals_.row(source.row), " = ",
            locals_.as_row(source.row, concat(buffer, ".at(", link, ")")), ";");
  blocks_.finish_loop(node, node.body, link);
}

}  // namespace tidepool::emit
