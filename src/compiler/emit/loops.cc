// Look-ups and loops as C++.
#include <utility>

#include "src/compiler/emit/routine_writer.h"

namespace tidepool::emit {

using detail::concat;
using Of = loop::Row::Of;

std::string RoutineWriter::find_call(loop::RowId row, const std::string& key) const {
  const loop::Row& info = program_.rows[row];
  return concat(tables_.at(info.source).view,
                info.including_disabled ? ".find_including_disabled(" : ".find(", key, ")");
}

void RoutineWriter::write(const loop::Find& node) {
  const loop::Row& row = program_.rows[node.row];
  const std::string& name = rows_[node.row];
  if (row.of != Of::table) {
    const std::string call =
        !node.key ? ".worst()" : concat(row.of == Of::shadow ? ".row_for(" : ".row_at(", text(node.key), ")");
    return out_.line("auto* const ", name, " = ", as_row(node.row, buffer_of(node.row) + call), ";");
  }
  const TableInfo& table = catalog_.tables[row.source];
  std::string key = text(node.key);
  if (table.residency == Residency::disk) {
    const std::string cursor = open_cursor(node.row, ", " + key, {});
    out_.line("const RowRef ", name, " = ", cursor, ".next();");
    return try_status(cursor + ".status()");
  }
  if (sure_rows_.contains(node.row))
    return out_.line("const FoundRow ", name, " = detail::find_unless_none(", tables_.at(row.source).view,
                     ", handle_from(", key, "));");
  if (node.by == loop::Find::By::handle && detail::has_stamps(table) && !row.including_disabled) {
    return out_.line("const FoundRow ", name, " = ", tables_.at(row.source).view,
                     ".find_stamped(handle_from(", key, "));");
  }
  if (table.kind == TableKind::ephemeral) {
    key =
        concat(node.by == loop::Find::By::handle ? "handle_from(" : "static_cast<std::uint32_t>(", key, ")");
  }
  out_.line("const auto ", name, " = ", find_call(node.row, key), ";");
}

void RoutineWriter::write(const loop::Loop& node) {
  std::visit([&](const auto& source) { repeat(source, node); }, node.source);
}

void RoutineWriter::write(const loop::SkipGroup& node) {
  out_.line(cursors_.at(node.row), ".skip_group(", node.columns, ");");
}

void RoutineWriter::write_body(const loop::Loop& node, const loop::Block& body, const std::string& position) {
  const std::string outer = std::exchange(driver_row_, node.drives ? position : driver_row_);
  write(body, true);
  driver_row_ = outer;
  out_.close();
}

void RoutineWriter::count_rows(const loop::Loop& node, const std::string& rows) {
  if (node.drives) out_.line("run.rows += ", rows, ";");
}

void RoutineWriter::count_to(const loop::Loop& node, std::string_view type, const std::string& position,
                             const std::string& count) {
  std::string begin = "0";
  std::string end = count;
  if (node.drives) {
    const std::string share = identifiers_.local("share");
    out_.line("const Slice ", share, " = run.positions(", count, ");");
    count_rows(node, concat(share, ".end - ", share, ".begin"));
    begin = concat("static_cast<", type, ">(", share, ".begin)");
    end = concat("static_cast<", type, ">(", share, ".end)");
  }
  out_.open("for (", type, " ", position, " = ", begin, "; ", position, " < ", end, "; ++", position, ")");
}

void RoutineWriter::repeat(const loop::Chunks& source, const loop::Loop& node) {
  if (node.drives && leading_sweep_ != nullptr) return drive_by_cell(source.rows[0], node);
  const loop::VectorPlan plan =
      use_vectors_ ? loop::plan_vectors(catalog_, program_, node) : loop::VectorPlan();
  const loop::Row& driver = program_.rows[source.rows[0]];
  const std::string chunk = identifiers_.local("chunk");
  const std::string word = identifiers_.local("word");
  const std::string index = identifiers_.local("index");
  std::string tables;
  for (const loop::RowId row : source.rows)
    tables += concat(tables.empty() ? "" : ", ", tables_.at(program_.rows[row].source).table);
  std::string chunks =
      concat(source.rows.size() == 1 ? tables : concat("detail::fewest_chunks(", tables, ")"), ".chunks()");
  if (node.drives) {
    out_.line("if (run.slice.begin == 0) run.rows += ", tables_.at(driver.source).table,
              driver.including_disabled ? ".size_including_disabled();" : ".size();");
    chunks = concat("run.slice.chunks(", chunks, ")");
  }
  open_totals(plan);
  out_.open("for (const Chunk* ", chunk, " : ",
            plan.form == loop::VectorPlan::Form::whole
                ? concat("FromEitherEnd(", chunks, node.drives ? ", run.descends)" : ", true)")
                : chunks,
            ")");
  std::vector<std::string> chunk_rows;
  std::string words;
  std::string bits;
  for (const loop::RowId row : source.rows) {
    const loop::Row& info = program_.rows[row];
    const std::string& view = tables_.at(info.source).view;
    const std::string rows = identifiers_.local(rows_[row] + "_chunk");
    const std::string_view joint = words.empty() ? "" : " & ";
    out_.line("const ChunkRows ", rows, "(", view, ", ",
              source.rows.size() == 1 ? "*" + chunk : concat(view, ".chunk(", chunk, "->number)"), ");");
    words += concat(joint, rows, info.including_disabled ? "->used" : "->summary");
    bits += concat(joint, rows, info.including_disabled ? "->present[" : "->visible[", word, "]");
    chunk_rows.push_back(rows);
  }
  if (source.mark) {
    const std::string marks = declare_marks(source, node, chunk);
    words = concat(marks, ".summary & ", words);
    bits += concat(" & ", marks, ".words[", word, "]");
  }
  if (node.drives) words += concat(" & run.slice.words(*", chunk, ")");
  const auto declare_rows = [&](bool as_lanes) {
    for (std::size_t i = 0; i < chunk_rows.size(); ++i) {
      out_.line(as_lanes ? "const LaneRow " : "const RowRef ", rows_[source.rows[i]], " = ", chunk_rows[i],
                as_lanes ? ".lanes(" : "[", index, as_lanes ? ");" : "];");
    }
  };
  const std::string first = word + " * kWordRows";
  if (!plan.reductions.empty() && !node.drives)
    gather_full_chunk(source, node, plan, {chunk, word, bits, index}, [&] { declare_rows(true); });
  const std::string is_rare = plan.conditions.empty() ? "" : identifiers_.local("is_rare");
  if (!is_rare.empty()) out_.line("bool ", is_rare, " = true;");
  out_.open("for (const std::uint32_t ", word, " : SetBits(", words, "))");
  if (plan.form != loop::VectorPlan::Form::scalar) {
    out_.line("using L = detail::HWY_NAMESPACE::Lanes<", plan.lane_bytes, ">;");
    lane_rows_ = {source.rows.begin(), source.rows.end()};
    lane_variables_.clear();
    lane_probes_.clear();
  }
  if (plan.form == loop::VectorPlan::Form::whole) {
    const std::string rows = identifiers_.local("rows");
    out_.line("const std::uint64_t ", rows, " = ", bits, ";");
    out_.open("if (L::is_sparse(", rows, "))");
    out_.open("for (const std::uint32_t ", index, " : SetBits(", rows, ", ", first, "))");
    declare_rows(false);
    write_body(node, node.body, "");
    out_.line("continue;");
    out_.close();
    out_.open("L::each(", first, ", ", rows, ", [&](std::size_t ", index, ", auto live) HWY_ATTR");
    declare_rows(true);
    write_lanes(node.body, "live");
    out_.close(");");
  } else {
    const std::string passing =
        plan.form == loop::VectorPlan::Form::filters ? identifiers_.local("passing") : "";
    const auto narrow = [&](const std::vector<const loop::Declare*>& declarations,
                            const std::vector<loop::Expr>& tests, const std::string& memory) {
      out_.open(passing, " &= L::passing(", first, memory, ", [&](std::size_t ", index, ") HWY_ATTR");
      declare_rows(true);
      write_lane_tests(declarations, tests);
      out_.close(");");
    };
    if (!passing.empty()) out_.line("std::uint64_t ", passing, " = ", std::exchange(bits, passing), ";");
    if (!plan.conditions.empty()) narrow(plan.declarations, plan.conditions, ", " + is_rare);
    for (const loop::Screen& screen : plan.screens) {
      std::map<loop::RowId, std::string> first_lanes;
      for (std::size_t i = 0; i < chunk_rows.size(); ++i)
        first_lanes[source.rows[i]] = concat(chunk_rows[i], ".lanes(", first, ")");
      std::vector<const loop::Declare*> declarations = plan.declarations;
      declarations.insert(declarations.end(), screen.declarations.begin(), screen.declarations.end());
      out_.open("if (std::popcount(", passing, ") >= kFewestGathered)");
      write_gathers(screen, first_lanes, index);
      narrow(declarations, {screen.acts}, "");
      out_.close();
    }
    out_.open("for (const std::uint32_t ", index, " : SetBits(", bits, ", ", first, "))");
    declare_rows(false);
    for (const loop::Declare* declaration : plan.declarations) write(*declaration);
    const loop::Node* const outer_mark = std::exchange(known_mark_, source.mark.get());
    write_body(node, plan.rest != nullptr ? *plan.rest : node.body, rows_[source.rows[0]] + ".id");
    known_mark_ = outer_mark;
  }
  out_.close();
  out_.close();
  close_totals(plan);
}

std::string RoutineWriter::open_cursor(loop::RowId row, std::string where,
                                       const std::vector<loop::Hint>& hints, bool descending) {
  const TableIndex table = program_.rows[row].source;
  if (catalog_.tables[table].residency == Residency::disk) {
    const std::vector<ColumnIndex> needed = loop::columns_needed(catalog_, program_, row);
    std::string list;
    for (const ColumnIndex column : needed) list += concat(list.empty() ? "" : ", ", column);
    const std::string columns = identifiers_.local(rows_[row] + "_columns");
    out_.line("static constexpr std::array<ColumnIndex, ", needed.size(), "> ", columns, " = {", list, "};");
    list.clear();
    for (const loop::Hint& hint : hints) {
      list += concat(list.empty() ? "" : ", ", "Pushdown::Condition{", hint.column,
                     ", Pushdown::Comparison::", loop::name_of(hint.comparison), ", ", text(hint.value), "}");
    }
    const std::string tests = identifiers_.local(rows_[row] + "_tests");
    out_.line("const std::array<Pushdown::Condition, ", hints.size(), "> ", tests, " = {", list, "};");
    const std::string pushdown = identifiers_.local(rows_[row] + "_pushdown");
    out_.line("const Pushdown ", pushdown, "{", columns, ", ", tests, descending ? ", true};" : "};");
    where += ", &" + pushdown;
  }
  const std::string& cursor = cursors_[row] = identifiers_.local(rows_[row] + "_cursor");
  out_.line("SavedCursor ", cursor, "(", tables_.at(table).table, where, ");");
  return cursor;
}

void RoutineWriter::walk_cursor(loop::RowId row, const std::string& cursor, const loop::Loop& node) {
  out_.open("while (const RowRef ", rows_[row], " = ", cursor, ".next())");
  count_rows(node, "1");
  write_body(node, node.body, node.drives ? text(loop::saved_id(catalog_, program_, row)) : "");
  try_status(cursor + ".status()");
}

void RoutineWriter::repeat(const loop::AllRows& source, const loop::Loop& node) {
  const loop::Row& row = program_.rows[source.row];
  const std::string& name = rows_[source.row];
  const std::string position = identifiers_.local("position");
  if (row.of == Of::buffer) {
    count_to(node, "std::uint32_t", position, buffer_of(source.row) + ".size()");
    out_.line("auto* const ", name, " = ",
              as_row(source.row, concat(buffer_of(source.row), "[", position, "]")), ";");
    return write_body(node, node.body, position);
  }
  const TableInfo& table = catalog_.tables[row.source];
  const TableNames& names = tables_.at(row.source);
  if (table.residency == Residency::disk)
    return walk_cursor(source.row, open_cursor(source.row, "", source.hints, source.descending), node);
  if (table.kind == TableKind::persistent) {
    count_rows(node, names.table + ".size()");
    const loop::VectorPlan plan =
        use_vectors_ ? loop::plan_vectors(catalog_, program_, node) : loop::VectorPlan();
    if (plan.form != loop::VectorPlan::Form::scalar) return scan_saved_words(source.row, node, plan);
    out_.open("for (const std::uint32_t ", position, " : ", names.table, ".slots())");
    out_.line("const RowRef ", name, " = ", names.view, ".at(", position, ");");
    return write_body(node, node.body,
                      node.drives ? text(loop::saved_id(catalog_, program_, source.row)) : "");
  }
  const std::string events = identifiers_.local(name + "_events");
  out_.line("const EventRange ", events, " = ", names.table,
            program_.role == loop::Program::Role::system ? ".read(run.reader);" : ".pending();");
  count_to(node, "std::uint32_t", position, events + ".count");
  out_.line("const RowRef ", name, " = event_row(", events, ", ", position, ");");
  write_body(node, node.body, position);
}

void RoutineWriter::repeat(const loop::Counter& source, const loop::Loop& node) {
  const std::optional<loop::Descent> descent = loop::plan_descent(catalog_, program_, node);
  if (descent) {
    out_.open("if (", tables_.at(program_.rows[descent->node].source).table, ".has_parents_first())");
    descend_by_id(*descent);
    out_.reopen("else");
  }
  const std::string& counter = variables_[source.variable];
  count_to(node, "std::int32_t", counter, operand(source.count));
  write_body(node, node.body, counter);
  if (descent) out_.close();
}

void RoutineWriter::descend_by_id(const loop::Descent& descent) {
  const TableNames& names = tables_.at(program_.rows[descent.node].source);
  const std::string chunk = identifiers_.local("chunk");
  const std::string index = identifiers_.local("index");
  const std::string runs = identifiers_.local("runs");
  count_rows(*descent.level, names.table + ".size()");
  out_.open("for (const Chunk* ", chunk, " : ", names.table, ".chunks())");
  out_.open("for (VisibleRuns ", runs, "(*", chunk, "); ", runs, ".next();)");
  out_.open("for (std::uint32_t ", index, " = ", runs, ".begin; ", index, " < ", runs, ".end; ++", index,
            ")");
  out_.line("const RowRef ", rows_[descent.node], " = ", runs, ".row(", index, ");");
  sure_rows_ = descent.parents;
  write_body(*descent.level, descent.level->body, "");
  sure_rows_.clear();
  out_.close();
  out_.close();
}

void RoutineWriter::write(const loop::RefreshGrid& node) {
  const std::string& table = tables_.at(node.table).table;
  fail_unless(concat(table, ".grid(", node.grid, ").refresh()"), table + ".out_of_memory()");
}

void RoutineWriter::write(const loop::WatchDisabled& node) {
  out_.line("world.table(", node.table, ").changes().watch_disabled();");
}

void RoutineWriter::write(const loop::Touch& node) {
  const std::string& table = tables_.at(node.table).table;
  if (node.row)
    return out_.line(table, node.marks ? ".changes().mark(" : ".touch(", rows_[*node.row], ".id);");
  if (!node.marks) return out_.line(table, ".touch_rows_of(", tables_.at(node.drivers[0]).table, ");");
  std::string drivers;
  for (const TableIndex driver : node.drivers)
    drivers += concat(drivers.empty() ? "&" : ", &", tables_.at(driver).table);
  out_.line(table, ".changes().mark_rows_of(std::array<const Table*, ", node.drivers.size(), ">{", drivers,
            "});");
}

void RoutineWriter::repeat(const loop::BoxRows& source, const loop::Loop& node) {
  const std::string& table = tables_.at(program_.rows[source.row].source).table;
  std::string sides;
  for (std::size_t axis = 0; axis < source.low.size(); ++axis)
    sides += concat(axis == 0 ? "" : ", ", text(source.low[axis]), ", ", text(source.high[axis]));
  const std::string grid = identifiers_.local(rows_[source.row] + "_grid");
  const std::string box = identifiers_.local(rows_[source.row] + "_box");
  const std::string ids = buffers_[source.ids] + ".ids()";

  out_.line("const Box ", box, "{", sides, "};");
  const auto sweep = sweeps_.find(&node);
  if (sweep != sweeps_.end()) out_.open("if (!", write_sweep(sweep->second, box), ")");
  out_.line("Grid& ", grid, " = ", table, ".grid(", source.grid, ");");
  if (!source.is_frozen) fail_unless(grid + ".refresh()", table + ".out_of_memory()");
  fail_unless(concat(grid, ".search(", box, source.in_id_order ? ", true, " : ", false, ", ids, ")"),
              table + ".out_of_memory()");
  visit_ids(source.row, ids, node);
  if (sweep != sweeps_.end()) out_.close();
}

void RoutineWriter::visit_ids(loop::RowId row, const std::string& ids, const loop::Loop& node) {
  const std::string id = identifiers_.local(rows_[row] + "_id");
  out_.open("for (const std::uint32_t ", id, " : ", ids, ")");
  out_.line("const auto ", rows_[row], " = ", find_call(row, id), ";");
  out_.line("if (!", rows_[row], ") continue;");
  count_rows(node, "1");
  write_body(node, node.body, id);
}

void RoutineWriter::repeat(const loop::IndexRows& source, const loop::Loop& node) {
  const loop::Row& row = program_.rows[source.row];
  const std::string& name = rows_[source.row];
  if (catalog_.tables[row.source].kind == TableKind::ephemeral) {
    return visit_ids(source.row,
                     concat(tables_.at(row.source).table, ".probe(", source.index,
                            ", static_cast<std::uint64_t>(", text(source.equal[0]), "))"),
                     node);
  }
  const std::string key = identifiers_.local(name + "_key");
  std::string parts;
  std::size_t count = 0;
  const auto add_part = [&](const loop::Expr& value) {
    parts += concat(count++ > 0 ? ", " : "", text(value));
  };
  for (const loop::Expr& value : source.equal) add_part(value);
  std::string range =
      concat(".index = ", source.index, ", .equal = {", key, ".data(), std::size_t{", count, "}}");
  for (const auto& [label, bound] : {std::pair{"lower", &source.lower}, std::pair{"upper", &source.upper}}) {
    if (!*bound) continue;
    range +=
        concat(", .", label, " = {&", key, "[", count, "], ", (*bound)->inclusive ? "true" : "false", "}");
    add_part((*bound)->value);
  }
  out_.line("const std::array<KeyPart, ", count, "> ", key, " = {", parts, "};");
  range = concat(", KeyRange{", range, source.descending ? ", .descending = true}" : "}");
  walk_cursor(source.row, open_cursor(source.row, range, source.hints), node);
}

void RoutineWriter::repeat(const loop::HashedRows& source, const loop::Loop& node) {
  const std::string buffer = buffer_of(source.row);
  const std::string link = identifiers_.local("link");
  out_.open("for (std::uint32_t ", link, " = ", buffer, ".first(", text(source.hash), "); ", link,
            " != RowBuffer::kEnd; ", link, " = ", buffer, ".next(", link, "))");
  out_.line("auto* const ", rows_[source.row], " = ", as_row(source.row, concat(buffer, ".at(", link, ")")),
            ";");
  write_body(node, node.body, link);
}

}  // namespace tidepool::emit
