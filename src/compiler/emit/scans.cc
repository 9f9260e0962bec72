// Scans of chunks and of resident slots as C++.
#include "src/compiler/emit/scans.h"

#include <algorithm>
#include <cassert>
#include "src/base/strings.h"
#include "src/compiler/emit/compaction.h"
#include "src/compiler/emit/lane_lookups.h"

namespace tidepool::emit {
namespace {

using detail::concat;
using loop::Op;

bool is_whole(const loop::Loop& node) {
  return node.vectors && node.vectors->form == loop::Vectors::Form::whole;
}

bool tests_a_set(const loop::Expr& condition) {
  bool tests = false;
  loop::for_each_node(condition, [&](const loop::Node& node) { tests |= node.op == Op::is_member; });
  return tests;
}

std::string lanes_class(const loop::Loop& node) {
  if (node.vectors->is_mixed) return "detail::HWY_NAMESPACE::MixedLanes";
  if (node.vectors->lane_bytes < 4)
    return concat("detail::HWY_NAMESPACE::SmallLanes<",
                  node.vectors->lane_bytes == 1 ? "std::uint8_t>" : "std::int16_t>");
  return concat("detail::HWY_NAMESPACE::Lanes<", node.vectors->lane_bytes, ">");
}

}  // namespace

LaneWriter::Totals ScanWriter::open_totals(const loop::Loop& node) {
  if (!node.vectors) return {};
  blocks_.write(node.vectors->before);
  LaneWriter::Totals totals{concat("detail::HWY_NAMESPACE::Totals<", lanes_class(node), ">")};
  for (const loop::Reduction& step : node.vectors->reductions) {
    const std::string& variable = locals_.variable(step.variable);
    const std::string& name = totals.vectors[step.variable] = locals_.fresh(variable + "_lanes");
    const std::string first = step.op == Op::add ? exprs_.text(loop::zero(step.term->kind)) : variable;
    out_.line(
        "auto ", name, " = ",
        step.counts() ? totals.helper + "::no_rows()" : concat(lanes_class(node), "::splat(", first, ")"),
        ";");
  }
  return totals;
}

void ScanWriter::close_totals(const loop::Loop& node, const LaneWriter::Totals& totals) {
  if (!node.vectors) return;
  for (const loop::Reduction& step : node.vectors->reductions) {
    const std::string& variable = locals_.variable(step.variable);
    out_.line(variable, " = ", totals.helper, "::fold(", variable, ", ", totals.vectors.at(step.variable),
              ", op::", loop::name_of(step.op), "<", cpp_kind(step.term->kind), ">);");
  }
  blocks_.write(node.vectors->after);
}

// Ephemeral tables.

struct ScanWriter::ChunkScan {
  const loop::Chunks& source;
  const loop::Loop& node;
  /// The loops' variables.
  std::string chunk;
  std::string word;
  std::string index;
  LaneWriter::Totals totals;
  /// The chunk's rows, for each of the scan's.
  std::vector<std::string> chunk_rows;
  /// The bits of the chunk's words that may have rows, and of the word's rows.
  std::string words;
  std::string bits;
  /// For the form `whole`.
  std::optional<LookupWriter> lookups = {};
  std::optional<CompactionWriter> compaction = {};
  /// For each external table, whether the word lacks a row, and so may reach past the host's arrays.
  std::string has_gap = {};
  /// For each WordTest, the bits of the word's rows that pass.
  std::vector<std::string> passing = {};

  std::string first() const { return word + " * kWordRows"; }
  std::string first_id() const { return concat(chunk, "->first_id() + ", first()); }
};

void ScanWriter::repeat(const loop::Chunks& source, const loop::Loop& node) {
  if (source.in_runs) return scan_in_runs(source.rows[0], node);
  ChunkScan scan{source, node, locals_.fresh("chunk"), locals_.fresh("word"), locals_.fresh("index")};
  if (node.drives) count_table(source.rows[0]);
  scan.totals = open_totals(node);
  if (is_whole(node))
    scan.lookups.emplace(static_cast<const PartWriter&>(*this), *node.vectors).declare_room();
  if (is_whole(node) && node.vectors->compacts != loop::Vectors::Compacts::none)
    scan.compaction.emplace(static_cast<const PartWriter&>(*this), node, scan.totals, lanes_class(node));
  open_chunk(scan);
  if (!scan.totals.vectors.empty() && !node.drives && !source.is_striped && !scan.compaction &&
      scan.has_gap.empty())
    reduce_full_chunk(scan);
  const loop::Filters filters = loop::filters_of(node);
  const std::string is_rare = filters.conditions.empty() ? "" : locals_.fresh("is_rare");
  if (!filters.conditions.empty()) out_.line("bool ", is_rare, " = true;");
  out_.open("for (const std::uint32_t ", scan.word, " : SetBits(", scan.words, "))");
  if (is_whole(node)) write_word_tests(scan);
  // A loop that always compacts its rows does its work elsewhere.
  if (node.vectors)
    out_.line(scan.compaction ? "using L [[maybe_unused]] = " : "using L = ", lanes_class(node), ";");
  if (is_whole(node)) {
    write_whole_word(scan);
  } else {
    const std::string rows = node.vectors ? filter_word(scan, filters, is_rare) : scan.bits;
    out_.open("for (const std::uint32_t ", scan.index, " : SetBits(", rows, ", ", scan.first(), "))");
    declare_rows(scan);
    for (const loop::Declare& declaration : filters.declarations) blocks_.write(declaration);
    blocks_.finish_loop(node, *filters.rest, locals_.row(source.rows[0]) + ".id");
  }
  out_.close();
  out_.close();
  if (scan.compaction) scan.compaction->finish();
  close_totals(node, scan.totals);
}

void ScanWriter::scan_in_runs(loop::RowId row, const loop::Loop& node) {
  const std::string& table = locals_.table_of(row).table;
  const std::string chunk = locals_.fresh("chunk");
  const std::string index = locals_.fresh("index");
  const std::string runs = locals_.fresh("runs");
  count_rows(node, table + ".size()");
  out_.open("for (const Chunk* ", chunk, " : ", table, ".chunks())");
  out_.open("for (VisibleRuns ", runs, "(*", chunk, "); ", runs, ".next();)");
  out_.open("for (std::uint32_t ", index, " = ", runs, ".begin; ", index, " < ", runs, ".end; ++", index,
            ")");
  out_.line(locals_.declared_row(row), runs, ".row(", index, ");");
  blocks_.finish_loop(node, node.body, locals_.row(row) + ".id");
  out_.close();
  out_.close();
}

void ScanWriter::open_chunk(ChunkScan& scan) {
  const std::vector<loop::RowId>& rows = scan.source.rows;
  const std::string tables =
      join_text(rows, ", ", [&](loop::RowId row) { return locals_.table_of(row).table; });
  std::string chunks =
      concat(rows.size() == 1 ? tables : concat("detail::fewest_chunks(", tables, ")"), ".chunks()");
  const std::string slice = scan.node.drives ? "run.slice" : scan.source.is_striped ? "stripes.slice" : "";
  if (!slice.empty()) chunks = concat(slice, ".chunks(", chunks, ")");
  if (is_whole(scan.node) && scan.node.vectors->tails.empty() && !scan.node.vectors->may_fault)
    chunks = concat("FromEitherEnd(", chunks, scan.node.drives ? ", run.descends)" : ", true)");
  out_.open("for (const Chunk* ", scan.chunk, " : ", chunks, ")");
  std::vector<std::string> words;
  std::vector<std::string> bits;
  for (const loop::RowId row : rows) {
    const bool sees_disabled = locals_.row_info(row).including_disabled;
    const std::string& view = locals_.table_of(row).view;
    const std::string& name = scan.chunk_rows.emplace_back(locals_.fresh(locals_.row(row) + "_chunk"));
    out_.line("const ChunkRows ", name, "(", view, ", ",
              rows.size() == 1 ? "*" + scan.chunk : concat(view, ".chunk(", scan.chunk, "->number)"), ");");
    words.push_back(concat(name, sees_disabled ? "->used" : "->summary"));
    bits.push_back(concat(name, sees_disabled ? "->present[" : "->visible[", scan.word, "]"));
    if (locals_.table_info(row).layout == Layout::external)
      scan.has_gap += concat(" || ~", name, "->present[", scan.word, "] != 0");
  }
  scan.words = join_text(words, " & ");
  scan.bits = join_text(bits, " & ");
  if (scan.source.mark) narrow_to_marks(scan);
  if (!slice.empty()) scan.words += concat(" & ", slice, ".words(*", scan.chunk, ")");
  if (const std::optional<loop::QuietFilter> filter = scan.source.quiet_filter) {
    const std::string& own = scan.chunk_rows[std::ranges::find(rows, filter->row) - rows.begin()];
    scan.words =
        concat("detail::take_stirred(", locals_.table_of(filter->row).table, ", *", own, ", ", filter->number,
               ", ", scan.words, ", [&](std::uint32_t ", scan.word, ") { return ", scan.bits, "; })");
  }
}

// Marked rows are scattered, so it also asks early for those of a later chunk.
void ScanWriter::narrow_to_marks(ChunkScan& scan) {
  const loop::Node& mark = *scan.source.mark;
  const auto page = [&](const std::string& number) {
    return concat(locals_.table(static_cast<TableIndex>(mark.number)).table,
                  ".changes().page(Mark::", mark.op == Op::changed ? "changed, " : "added, ", number, ")");
  };
  const std::string later = scan.chunk + "->number + 2";
  for (const loop::RowId row : scan.source.rows) {
    if (locals_.table_info(row).layout != Layout::aligned) continue;
    out_.line("detail::prefetch_marked<", locals_.cells_used(scan.node.body, row), ">(",
              locals_.table_of(row).view, ", ", page(later), ", ", later, ");");
  }
  const std::string marks = locals_.fresh("marks");
  out_.line("const MarkPage& ", marks, " = ", page(scan.chunk + "->number"), ";");
  scan.words = concat(marks, ".summary & ", scan.words);
  scan.bits += concat(" & ", marks, ".words[", scan.word, "]");
}

void ScanWriter::declare_rows(const ChunkScan& scan) {
  for (std::size_t i = 0; i < scan.chunk_rows.size(); ++i)
    out_.line(locals_.declared_row(scan.source.rows[i]), scan.chunk_rows[i], "[", scan.index, "];");
}

void ScanWriter::declare_lanes(const ChunkScan& scan) {
  for (std::size_t i = 0; i < scan.chunk_rows.size(); ++i) {
    const loop::RowId row = scan.source.rows[i];
    if (locals_.table_info(row).layout == Layout::external) {
      out_.line("const detail::HWY_NAMESPACE::ColumnLanes ", locals_.row(row), " = {",
                locals_.table_of(row).view, ".bases, ", scan.chunk, "->first_id() + ", scan.index, " - 1};");
    } else {
      out_.line(locals_.declared_row(row, "LaneRow"), scan.chunk_rows[i], ".lanes(", scan.index, ");");
    }
  }
}

// A chunk with no gap needs no look at each word, which costs as much as a count does.
void ScanWriter::reduce_full_chunk(const ChunkScan& scan) {
  const std::string& helper = scan.totals.helper;
  out_.open("if (", helper, "::is_full([&](std::size_t ", scan.word, ") HWY_ATTR { return ", scan.bits,
            "; }))");
  out_.line("using L = ", lanes_class(scan.node), ";");
  out_.open(helper, "::each([&](std::size_t ", scan.index, ", auto live) HWY_ATTR");
  declare_lanes(scan);
  LaneWriter(*this, scan.source.rows).write(scan.node.vectors->body, scan.totals, "live");
  std::string ahead;
  for (const loop::RowId row : scan.source.rows) {
    ahead += concat(", detail::HWY_NAMESPACE::ReadAhead<", locals_.cells_used(scan.node.body, row), ">(",
                    locals_.table_of(row).view, ", ", scan.chunk, "->number)");
  }
  out_.close(ahead + ");");
  out_.line("continue;");
  out_.close();
}

void ScanWriter::write_whole_word(ChunkScan& scan) {
  const loop::Vectors& vectors = *scan.node.vectors;
  if (vectors.compacts == loop::Vectors::Compacts::all)
    return scan.compaction->add(scan.first_id(), scan.bits);
  const std::string rows = locals_.fresh("rows");
  const std::string id = locals_.row(scan.source.rows[0]) + ".id";
  const auto each_row = [&](const std::string& bits) {
    out_.open("for (const std::uint32_t ", scan.index, " : SetBits(", bits, ", ", scan.first(), "))");
    declare_rows(scan);
  };
  const std::string may_fault = vectors.may_fault ? exprs_.operand(vectors.may_fault) : "";
  out_.line(vectors.first_test ? "" : "const ", "std::uint64_t ", rows, " = ", scan.bits, ";");
  if (vectors.first_test) {
    out_.open(may_fault.empty() ? "" : concat("if (!", may_fault, ") "), rows, " &= L::passing(",
              scan.first(), ", [&](std::size_t ", scan.index, ") HWY_ATTR");
    declare_lanes(scan);
    LaneWriter(*this, scan.source.rows)
        .write_tests(vectors.first_test->declarations, {vectors.first_test->test});
    out_.close(");");
  }
  if (scan.compaction) {
    out_.open("if (L::is_worth_compacting(", rows, "))");
    scan.compaction->add(scan.first_id(), rows);
  } else {
    out_.open("if (L::is_sparse(", rows, ")", may_fault.empty() ? "" : " || " + may_fault, scan.has_gap, ")");
    each_row(rows);
    blocks_.finish_loop(scan.node, scan.node.body, id);
  }
  out_.line("continue;");
  out_.close();
  const std::string found = scan.lookups->open_word(scan.first_id());
  out_.open("L::each(", scan.first(), ", ", rows, ", [&](std::size_t ", scan.index, ", auto live) HWY_ATTR");
  declare_lanes(scan);
  LaneWriter lanes(*this, scan.source.rows);
  for (std::size_t i = 0; i < scan.passing.size(); ++i)
    lanes.declare(vectors.word_tests[i].variable,
                  concat("L::mask(", scan.passing[i], " >> ", scan.index, " % kWordRows)"));
  lanes.use(*scan.lookups, scan.index);
  lanes.write(vectors.body, scan.totals, "live");
  out_.close(found.empty() ? ");" : concat(", ", found, ");"));
  if (vectors.tails.empty()) return;
  each_row(scan.lookups->rows_with_tails());
  blocks_.naming_row(id, [&] { scan.lookups->write_tails(scan.index); });
  out_.close();
}

void ScanWriter::write_word_tests(ChunkScan& scan) {
  const loop::Vectors& vectors = *scan.node.vectors;
  if (vectors.sample)
    out_.line("[[maybe_unused]] const auto ", locals_.variable(*vectors.sample),
              " = static_cast<std::int32_t>(", scan.first_id(), " + kWordRows / 2);");
  for (const loop::WordTest& word : vectors.word_tests) {
    const std::string& passing = scan.passing.emplace_back(locals_.fresh("passing"));
    if (!word.columns.empty()) {
      out_.line("const std::uint64_t ", passing, " = detail::remainders_below(",
                join_text(word.columns, ", ", [&](const loop::Expr& part) { return exprs_.text(part); }),
                ");");
      continue;
    }
    const loop::RowId row = scan.source.rows[0];
    const std::string lanes = concat("detail::HWY_NAMESPACE::Lanes<", loop::widest_value(word.test, 4), ">");
    out_.open("const std::uint64_t ", passing, " = ", lanes, "::passing(", scan.first(), ", [&](std::size_t ",
              scan.index, ") HWY_ATTR");
    out_.line("using L = ", lanes, ";");
    out_.line(locals_.declared_row(row, "LaneRow"), scan.chunk_rows[0], ".lanes(", scan.index, ");");
    LaneWriter(*this, {row}).write_tests({}, {word.test});
    out_.close(");");
  }
}

std::string ScanWriter::filter_word(const ChunkScan& scan, const loop::Filters& filters,
                                    const std::string& is_rare) {
  std::string passing = locals_.fresh("passing");
  const auto open_test = [&](const std::string& memory) {
    out_.open(passing, " &= L::passing(", scan.first(), memory, ", [&](std::size_t ", scan.index,
              ") HWY_ATTR");
    declare_lanes(scan);
  };
  out_.line("std::uint64_t ", passing, " = ", scan.bits, ";");
  if (!filters.conditions.empty()) {
    open_test(", " + is_rare);
    LaneWriter(*this, scan.source.rows).write_tests(filters.declarations, filters.conditions);
    out_.close(");");
  }
  for (const loop::PreFilter& filter : scan.node.vectors->pre_filters) {
    out_.open("if (std::popcount(", passing, ") >= kFewestGathered)");
    LaneWriter lanes(*this, scan.source.rows, write_gathers(scan, filter));
    open_test("");
    for (const loop::Declare& declaration : filters.declarations) lanes.declare(declaration);
    lanes.write_tests(filter.declarations, {filter.test});
    out_.close(");");
    out_.close();
  }
  return passing;
}

LaneWriter::CopiedRows ScanWriter::write_gathers(const ChunkScan& scan, const loop::PreFilter& filter) {
  LaneWriter::CopiedRows copied;
  for (const loop::PreFilter::Gather& gather : filter.gathers) {
    const std::string& name = locals_.row(gather.row);
    const auto holder = static_cast<loop::RowId>(gather.handle->number);
    std::string types = locals_.cell(holder, gather.handle->cell);
    std::string arrays = locals_.fresh(name + "_stamps");
    out_.line("Gathered<std::uint32_t> ", arrays, ";");
    LaneWriter::CopiedRow& row = copied[gather.row];
    row.found = concat("L::found<", types, ">(", locals_.row(holder), ", ", arrays, ")");
    row.unsure = concat("L::unsure<", types, ">(", locals_.row(holder), ")");
    for (const loop::Cell& cell : gather.cells) {
      const std::string array = locals_.fresh(
          concat(name, "_", locals_.table_info(gather.row).columns[cell.column].name, cell.path));
      out_.line("Gathered<", cpp_kind(loop::kind_of(cell.type)), "> ", array, ";");
      types += ", " + locals_.cell(gather.row, cell);
      arrays += ", " + array;
      row.cells[{cell.column, cell.offset}] = concat("L::get(", array, ", ", scan.index, ")");
    }
    const std::vector<loop::RowId>& scanned = scan.source.rows;
    const std::string& holders =
        scan.chunk_rows.at(std::find(scanned.begin(), scanned.end(), holder) - scanned.begin());
    out_.line("detail::gather<", types, ">(", locals_.table_of(gather.row).table, ", ", holders, ".lanes(",
              scan.first(), "), ", arrays, ");");
  }
  return copied;
}

// Persistent tables. A word goes on vectors only if its slots are neighbours.

struct ScanWriter::SavedScan {
  loop::RowId row;
  const loop::Loop& node;
  loop::Filters filters;
  std::string words;
  std::string word;
  std::string slot;
  LaneWriter::Totals totals;

  std::string is_run() const { return concat(word, ".is_straight()"); }
};

void ScanWriter::repeat(const loop::AllRows& source, const loop::Loop& node) {
  assert(node.vectors && node.vectors->pre_filters.empty());
  const std::string& table = locals_.table_of(source.row).table;
  count_rows(node, table + ".size()");
  const SavedScan scan{source.row,
                       node,
                       loop::filters_of(node),
                       locals_.fresh("words"),
                       locals_.fresh("word"),
                       locals_.fresh("slot"),
                       open_totals(node)};
  const std::string slots = source.is_striped ? "stripes.slots" : locals_.fresh("slots");
  if (!source.is_striped) out_.line("SlotScan ", slots, "(", table, ");");
  out_.line("SlotWords ", scan.words, "(", slots, ");");
  out_.open("for (const SlotWord ", scan.word, " : ", scan.words, ")");
  out_.line("using L = ", lanes_class(node), ";");
  is_whole(node) ? open_whole_slots(scan) : open_filtered_slots(scan);
  blocks_.finish_loop(node, *scan.filters.rest, saved_id(node, source.row));
  out_.close();
  close_totals(node, scan.totals);
}

void ScanWriter::declare_lanes(const SavedScan& scan) {
  out_.line("const detail::HWY_NAMESPACE::ColumnLanes ", locals_.row(scan.row), " = {",
            locals_.table_of(scan.row).view, ".columns, ", scan.slot, "};");
}

void ScanWriter::declare_row(const SavedScan& scan, const std::string& slot) {
  out_.line(locals_.declared_row(scan.row), locals_.table_of(scan.row).view, ".at(", slot, ");");
  for (const loop::Declare& declaration : scan.filters.declarations) blocks_.write(declaration);
}

void ScanWriter::open_whole_slots(const SavedScan& scan) {
  out_.open("if (", scan.is_run(), ")");
  out_.open("L::each(", scan.word, ".first, ~std::uint64_t{0}, [&](std::size_t ", scan.slot,
            ", auto live) HWY_ATTR");
  declare_lanes(scan);
  LaneWriter(*this, {scan.row}).write(scan.node.vectors->body, scan.totals, "live");
  out_.close(");");
  out_.line("continue;");
  out_.close();
  out_.open("for (const std::uint32_t ", scan.slot, " : ", scan.words, ".listed())");
  declare_row(scan, scan.slot);
}

// A set is tested on vectors by a gather, which pays only where the tests before it have left many rows.
void ScanWriter::open_filtered_slots(const SavedScan& scan) {
  const std::vector<loop::Expr>& conditions = scan.filters.conditions;
  const auto first_set_test = conditions.empty()
                                  ? conditions.end()
                                  : std::find_if(conditions.begin() + 1, conditions.end(), tests_a_set);
  const std::vector<loop::Expr> later(first_set_test, conditions.end());
  const std::string passing = locals_.fresh("passing");
  const auto test_on_vectors = [&](const std::vector<loop::Expr>& tests) {
    out_.open(passing, " &= L::passing(", scan.word, ".first, [&](std::size_t ", scan.slot, ") HWY_ATTR");
    declare_lanes(scan);
    LaneWriter(*this, {scan.row}).write_tests(scan.filters.declarations, tests);
    out_.close(");");
  };
  out_.line("std::uint64_t ", passing, " = ~std::uint64_t{0};");
  out_.open("if (", scan.is_run(), ")");
  test_on_vectors({conditions.begin(), first_set_test});
  if (!later.empty()) {
    out_.open("if (std::popcount(", passing, ") >= kFewestTestedInSet)");
    test_on_vectors(later);
    out_.close();
  }
  out_.reopen("else");
  out_.open(passing, " = ", scan.words, ".passing([&](std::uint32_t ", scan.slot, ") HWY_ATTR");
  declare_row(scan, scan.slot);
  out_.line("return ", exprs_.text(loop::all_hold(conditions)), ";");
  out_.close(");");
  out_.close();
  const std::string index = locals_.fresh("index");
  out_.open("for (const std::uint32_t ", index, " : SetBits(", passing, "))");
  declare_row(scan, concat(scan.word, "[", index, "]"));
  if (!later.empty()) out_.line("if (!(", exprs_.text(loop::all_hold(later)), ")) continue;");
}

}  // namespace tidepool::emit
