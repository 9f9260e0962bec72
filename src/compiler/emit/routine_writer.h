// Writes one loop program as a C++ function.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "src/compiler/emit/code_writer.h"
#include "src/compiler/emit/identifiers.h"
#include "src/compiler/ir/loop.h"
#include "src/compiler/passes/descent.h"
#include "src/compiler/passes/sweeps.h"
#include "src/compiler/passes/vectors.h"
#include "tidepool/detail/layout.h"

namespace tidepool::emit {

/// Names each table cell that some function uses, and then defines them all in the namespace `cell`.
class CellNames {
 public:
  explicit CellNames(const Catalog& catalog) : catalog_(catalog) {}

  std::string name(TableIndex table, const loop::Cell& cell);
  const detail::TableLayout& layout(TableIndex table);
  void write(CodeWriter& out) const;

 private:
  struct Entry {
    std::string name;
    std::string type;
  };
  const Catalog& catalog_;
  Identifiers identifiers_;
  std::map<TableIndex, detail::TableLayout> layouts_;
  std::map<std::tuple<TableIndex, ColumnIndex, std::uint32_t>, Entry> entries_;
};

/// How a function is called. Its parameters are those of its role, in `routine_writer.cc`.
struct Signature {
  std::string name;
  /// The struct that holds its arguments, with a member for each. Empty if they come as a record's bytes.
  std::string arguments;
  /// The struct that it yields. `RecordBytes` for a record.
  std::string row;
  /// Goes before the name of this one function, where there is one for each target.
  std::string prefix;
};

/// The name of the member for each column of a record.
std::vector<std::string> member_names(const loop::Record& record);

std::string_view cpp_kind(loop::Kind kind);

class RoutineWriter {
 public:
  RoutineWriter(CodeWriter& out, const Catalog& catalog, const loop::Program& program, Signature signature,
                CellNames& cells, bool use_vectors);

  /// The structs of its scratch rows and the functions of its merges, which go ahead of it once.
  void write_support();
  void write_function();

 private:
  // In routine_writer.cc.
  void write_prologue();
  void declare_table(TableIndex table);
  void declare_columns();
  void declare_outbox(TableIndex table);
  /// `ends_loop` is set where reaching the block's end means the next row.
  void write(const loop::Block& block, bool ends_loop = false);
  void write(const loop::Declare& node);
  void write(const loop::Assign& node);
  void write(const loop::MakeText& node);
  void write(const loop::ReleaseText& node);
  void write(const loop::Store& node);
  void write(const loop::If& node);
  void write(const loop::Fail& node);
  void write(const loop::Section& node);
  void write(const loop::Leave& node);
  void write(const loop::Reset& node);
  void write(const loop::Append& node);
  void write(const loop::FindOrAppend& node);
  void write(const loop::Sort& node);
  void write(const loop::Admit& node);
  /// Generated code is never metered.
  static void write(const loop::Mark& /*node*/) {}
  std::string failure(const std::string& status) const;
  void try_status(const std::string& status);
  void fail_unless(const std::string& succeeded, const std::string& status);
  std::string buffer_of(loop::RowId row) const;
  std::string as_row(loop::RowId row, const std::string& bytes) const;
  std::string merge_name(std::size_t position) const;

  // In loops.cc.
  void write(const loop::Find& node);
  void write(const loop::Loop& node);
  void write(const loop::SkipGroup& node);
  void write(const loop::RefreshGrid& node);
  void write(const loop::Touch& node);
  void write(const loop::WatchDisabled& node);
  void repeat(const loop::Chunks& source, const loop::Loop& node);
  void repeat(const loop::AllRows& source, const loop::Loop& node);
  void repeat(const loop::Counter& source, const loop::Loop& node);
  void descend_by_id(const loop::Descent& descent);
  void repeat(const loop::BoxRows& source, const loop::Loop& node);
  /// Visits those of an ephemeral table's `ids` that have a row.
  void visit_ids(loop::RowId row, const std::string& ids, const loop::Loop& node);
  void repeat(const loop::IndexRows& source, const loop::Loop& node);
  void repeat(const loop::HashedRows& source, const loop::Loop& node);
  /// Declares the row's cursor, and returns its name. `where` is what follows the table among its arguments.
  std::string open_cursor(loop::RowId row, std::string where, const std::vector<loop::Hint>& hints,
                          bool descending = false);
  void walk_cursor(loop::RowId row, const std::string& cursor, const loop::Loop& node);
  void write_body(const loop::Loop& node, const loop::Block& body, const std::string& position);
  void count_rows(const loop::Loop& node, const std::string& rows);
  /// Opens a loop over the positions below `count`, or over a driver's share of them.
  void count_to(const loop::Loop& node, std::string_view type, const std::string& position,
                const std::string& count);
  std::string find_call(loop::RowId row, const std::string& key) const;

  // In vector_loops.cc.
  void write_lanes(const loop::Block& block, const std::string& live);
  void write_lanes(const loop::Declare& node);
  void write_lane_tests(const std::vector<const loop::Declare*>& declarations,
                        const std::vector<loop::Expr>& conditions);
  /// `first_lanes` gives the first of the word's rows for each of the loop's own.
  void write_gathers(const loop::Screen& screen, const std::map<loop::RowId, std::string>& first_lanes,
                     const std::string& index);
  std::string lanes(const loop::Expr& expr);
  std::string lane_function(const loop::Node& node);
  bool varies(const loop::Expr& expr) const;

  // In scans.cc.
  /// Around a loop, for the variables that it gathers into.
  void open_totals(const loop::VectorPlan& plan);
  void close_totals(const loop::VectorPlan& plan);
  void write_total(const loop::Reduction& step, const std::string& live);
  /// Returns false, having written nothing, unless the branch only adds to sums.
  bool write_masked_sums(const loop::If& branch);
  struct ChunkNames {
    std::string chunk;
    std::string word;
    /// The rows of that word.
    std::string bits;
    std::string index;
  };
  /// A chunk with no gap needs no look at each word, which costs as much as a count does.
  void gather_full_chunk(const loop::Chunks& source, const loop::Loop& node, const loop::VectorPlan& plan,
                         const ChunkNames& names, const std::function<void()>& declare_lanes);
  /// The cells of the row that `body` loads or stores, as template arguments.
  std::string cells_used(const loop::Block& body, loop::RowId row);
  /// Declares the chunk's marks, and asks early for a later chunk's rows. Returns their name.
  std::string declare_marks(const loop::Chunks& source, const loop::Loop& node, const std::string& chunk);
  void scan_saved_words(loop::RowId row, const loop::Loop& node, const loop::VectorPlan& plan);

  // In sweeps.cc.
  struct OpenSweep {
    std::string name;
    loop::SweepPlan plan;
    /// What stands for each sum while it runs.
    std::map<loop::VariableId, std::string> totals;
  };
  void open_sweeps();
  void drive_by_cell(loop::RowId row, const loop::Loop& node);
  /// Returns the name of a bool that says whether it did the search's work.
  std::string write_sweep(OpenSweep& sweep, const std::string& box);
  void bind_swept_cells(const OpenSweep& sweep, const std::string& entry);
  void write_swept(const OpenSweep& sweep, const loop::Block& block, const std::string& live);

  // In effects.cc.
  void write(const loop::Effect& node);
  void write(const loop::Yield& node);
  void write(const loop::Call& node);
  void write_record(const std::string& name, const loop::Record& record,
                    const std::vector<loop::Field>& fields);
  void record(const loop::Effect& node);
  void save(const loop::Effect& node);
  void fill(const loop::Effect& node, const std::string& record);

  // In expressions.cc.
  std::string text(const loop::Expr& expr);
  /// In brackets, unless it binds as tightly as a call.
  std::string operand(const loop::Expr& expr);
  std::string negated(const loop::Expr& expr);
  std::string load(loop::RowId row, const loop::Cell& cell);
  std::string extra(const loop::Cell& cell, std::string_view separator);
  /// Reads or, given a value, writes a cell of a struct that has a member for each column of `record`.
  std::string member(const std::string& object, const loop::Record& record, const loop::Cell& cell,
                     const std::string& value = "");
  std::string in_bytes(const std::string& bytes, std::uint32_t offset, const loop::Cell& cell,
                       const std::string& value = "");

  struct TableNames {
    std::string table;
    /// What finds its rows.
    std::string view;
  };

  CodeWriter& out_;
  const Catalog& catalog_;
  const loop::Program& program_;
  Signature signature_;
  CellNames& cells_;
  /// The test that the loop being written has made already.
  const loop::Node* known_mark_ = nullptr;
  bool use_vectors_;
  Identifiers identifiers_;
  std::vector<std::string> variables_;
  std::vector<std::string> rows_;
  std::vector<std::string> buffers_;
  std::vector<std::string> buffer_types_;
  std::vector<std::vector<std::string>> fields_;
  std::map<TableIndex, TableNames> tables_;
  std::map<TableIndex, std::string> outboxes_;
  /// The arrays of the resident columns that it reads, and the views of its dense buffers.
  std::map<std::pair<TableIndex, ColumnIndex>, std::string> columns_;
  std::map<loop::BufferId, std::string> dense_;
  std::map<loop::RowId, std::string> cursors_;
  /// The driver's id or position, inside its loop.
  std::string driver_row_;
  /// Inside descend_by_id(): the rows that are there unless their handle is `none`.
  std::set<loop::RowId> sure_rows_;
  /// Inside a vector loop: its rows, and the variables that hold vectors.
  std::set<loop::RowId> lane_rows_;
  std::set<loop::VariableId> lane_variables_;
  /// The vector that stands for each variable that it gathers into, and the helper for its width.
  std::map<loop::VariableId, std::string> lane_totals_;
  std::string totals_type_;
  /// For each probed row: the masks of where it was found and where that is not known, and the vector of each
  /// cell by column and offset.
  struct ProbeLanes {
    std::string found;
    std::string unsure;
    std::map<std::pair<ColumnIndex, std::uint32_t>, std::string> cells;
    /// Only in a sweep.
    std::string ids;
  };
  std::map<loop::RowId, ProbeLanes> lane_probes_;
  std::map<const loop::Loop*, OpenSweep> sweeps_;
  /// The one in whose order the driver goes.
  const OpenSweep* leading_sweep_ = nullptr;
};

/// The argument of `Codec` for a cell of this type, in a row or record.
std::string codec_of(const Type& type);

}  // namespace tidepool::emit
