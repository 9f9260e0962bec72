// The loop program: the one form that queries, systems and commands are lowered to, and all that the
// C++ emitter and the interpreter know. Variables and rows are in scope from their statement to the end
// of its block.
//
// Members whose comment starts with a pass's name are that pass's annotations: see annotations.h.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "src/compiler/ir/annotations.h"
#include "src/compiler/ir/loop_expr.h"
#include "src/compiler/ir/refusal.h"
#include "tidepool/detail/sharing.h"
#include "tidepool/detail/text.h"
#include "tidepool/status.h"

namespace tidepool::loop {

using BufferId = std::uint32_t;
using LabelId = std::uint32_t;

/// Where something was written. With a `line` of 0, nowhere.
struct SourceLocation {
  /// It points into Program::sources.
  std::string_view file;
  std::uint32_t line = 0;
  std::uint32_t column = 0;

  /// As in "game.tide:4:11". It leaves out the folder, which is the building machine's.
  std::string text() const;
};

struct Variable {
  std::string name;
  Kind kind = Kind::boolean;
  bool is_mutable = false;
  /// Set for a bound that only tightens and only spares work, so that a test may use an earlier value of it.
  bool may_lag = false;
};

struct Row {
  enum class Of : std::uint8_t {
    table,      ///< `source` is a TableIndex. A singleton's row is always in scope.
    buffer,     ///< `source` is a BufferId.
    shadow,     ///< A copy of one column's value, in the buffer `source`.
    arguments,  ///< Always in scope.
  };
  std::string name;
  Of of = Of::table;
  std::uint32_t source = 0;
  bool including_disabled = false;
};

/// Scratch rows for a sort, a hash table or a copy of a column.
struct Buffer {
  /// Each is a class of detail/row_buffers.h. The first three are lists of rows.
  enum class Use : std::uint8_t { list, hash_table, best_rows, integer_set, rows_by_id };
  std::string name;
  std::vector<Variable> fields;
  /// For shadows, which have no fields: the size of the value.
  std::uint32_t shadow_size = 0;
  Use use = Use::list;
};

struct Assign {
  VariableId variable = 0;
  Expr value;
};

struct Field {
  Cell cell;
  Expr value;
};

/// Declares a text variable in memory that lasts until ReleaseText or the end of the run.
struct MakeText {
  using Function = detail::TextFunction;
  VariableId variable = 0;
  Function function = Function::concatenate;
  /// These two are joined first.
  Expr first;
  Expr second;
  /// In place of `second`: this many bytes of a list's elements, which are zero but for the fields.
  std::uint32_t size = 0;
  std::vector<Field> fields;

  /// In place of `function`: Workspace::format() of those bytes, or with no `size` of `second`.
  struct Format {
    TypeKind kind = TypeKind::int64;
    bool is_as_sqlite = false;
  };
  /// Or the bytes of what an `extern fn` gives, where the fields are a record of its arguments.
  struct Host {
    std::uint32_t position = 0;
    /// The message for a database that lacks it.
    std::string if_missing;
    /// From signature_of(). A running game's functions are found by this, since a reload may reorder them.
    std::string signature = {};
  };
  std::variant<std::monostate, Format, Host> maker = {};
};

struct ReleaseText {};

/// Never to a persistent row. A store to a guarded cell goes through its table, and may fail.
struct Store {
  RowId row = 0;
  Cell cell;
  Expr value;
  /// A run of guarded stores to one row is checked and made together, at the last.
  bool is_first = true;
  bool is_last = true;
  /// Two int64s, or null. The value replaces only `count` bytes of a text, starting at `from`.
  Expr from;
  Expr count;
};

struct If {
  Expr condition;
  Block then;
  Block otherwise;
  /// `vectorise`: one of a scan's leading filters, which is tested for many rows at once. See filters_of().
  bool is_vector_filter = false;
  /// `masked_sums`: `then` only adds to integer sums, with terms that are safe to compute when the condition
  /// fails. Adding a masked term is quicker than a branch that is guessed wrong.
  bool is_branch_free = false;
};

struct Fail {
  Code code = Code::ok;
  std::string message;
  /// The name of a `require`.
  std::string name;
  /// In place of those three: the view whose fault is passed on.
  std::optional<TableIndex> view;
  /// An int64 for each slot in the message, and at most three: see failure_with().
  std::vector<Expr> values;
};

/// A block that Leave can jump to the end of.
struct Section {
  LabelId label = 0;
  Block body;
};

struct Leave {
  LabelId label = 0;
};

/// Declares a row that may be missing. Op::found tells.
struct Find {
  enum class By : std::uint8_t {
    id,        ///< An int32 for an ephemeral table or a shadow, and an int64 for a persistent table.
    handle,    ///< A uint64.
    worst,     ///< The last of a buffer's best rows, once it holds as many as Reset::keep. No key.
    position,  ///< An int64: how many rows were added to the buffer before it.
  };
  RowId row = 0;
  By by = By::id;
  Expr key;
  /// `descent`: the row is there unless the handle is `none`.
  bool only_none_misses = false;
};

// What a loop runs over.

/// The entities that have all these rows, in id order.
struct Chunks {
  std::vector<RowId> rows;
  /// An Op::changed or Op::added of one of them, or null. Only the entities for which it holds are visited.
  Expr mark;
  /// `descent`: a row reads what earlier ones stored, so they go one by one, in runs of neighbouring ids.
  bool in_runs = false;
  /// `cell_order`: the rows may come in any order, and best in that of the cells of the grid that is swept
  /// for this row. Each search then finds in the cache what the last one read.
  std::optional<RowId> cell_order;
  /// Only those of the stripe that a Counter around it has claimed.
  bool is_striped = false;
  /// `quiet_words`.
  std::optional<QuietFilter> quiet_filter = {};
};

/// One column of an index key, or a value to compare a column with. An integer is 64 bits wide and a float
/// is a float64.
using KeyPart = Expr;

/// A test that a table on disk may use to skip rows. The loop's body tests them all again.
struct Hint {
  ColumnIndex column = 0;
  /// `equal` or an ordering.
  Op comparison = Op::equal;
  KeyPart value;
};

/// Each row of a persistent table in id order, of an event table, or of a buffer. A buffer's come in the
/// order of the last Sort, or else as they were added.
struct AllRows {
  RowId row = 0;
  std::vector<Hint> hints;
  /// Only for a persistent table. The rows then come one at a time.
  bool descending = false;
  /// As in Chunks.
  bool is_striped = false;
};

/// An int32 from 0, below `count`, which is an int64 that fits.
struct Counter {
  VariableId variable = 0;
  Expr count;
  /// In a part: it takes only the numbers of the stripes that this worker claims.
  bool claims_stripes = false;
};

struct IndexRows {
  struct Bound {
    KeyPart value;
    bool inclusive = true;
  };
  RowId row = 0;
  std::uint32_t index = 0;
  std::vector<KeyPart> equal;
  std::optional<Bound> lower;
  std::optional<Bound> upper;
  bool descending = false;
  std::vector<Hint> hints;
};

/// A buffer's rows that were added with this hash, and perhaps others.
struct HashedRows {
  RowId row = 0;
  Expr hash;
};

/// The rows of a grid index that are in a box, and perhaps others.
struct BoxRows {
  RowId row = 0;
  std::uint32_t grid = 0;
  /// Holds their ids.
  BufferId ids = 0;
  /// A float32 for each axis.
  std::vector<Expr> low;
  std::vector<Expr> high;
  bool in_id_order = true;
  /// It searches the grid as a RefreshGrid left it, and does not catch up with the table first.
  bool is_frozen = false;
  /// `sweep`.
  std::optional<Sweep> sweep;
};

struct RefreshGrid {
  TableIndex table = 0;
  std::uint32_t grid = 0;
};

/// Tells one who watches a table of stores: those to one row, or those that a loop over the tables `drivers`
/// makes to its own entities.
struct Touch {
  enum class Watcher : std::uint8_t { grids, changes, quiet_words };
  TableIndex table = 0;
  Watcher watcher = Watcher::grids;
  /// Always there for `quiet_words`.
  std::optional<RowId> row;
  std::vector<TableIndex> drivers;
};

/// Tells a table's change tracking that this system asks about its disabled rows too.
struct WatchDisabled {
  TableIndex table = 0;
};

struct Batches;

struct Loop {
  using Source = std::variant<Chunks, AllRows, BoxRows, Counter, IndexRows, HashedRows>;
  Source source;
  Block body;
  /// A system's driver: its rows are counted for the report, and a failure names the current one.
  bool drives = false;
  /// `vectorise`: how a scan runs on vectors, and why not all of it does.
  std::optional<Vectors> vectors;
  std::optional<Refusal> not_vectorised;
  /// `batch`: how it runs on many rows at a time, or why it does not. Copies of the loop share it.
  std::shared_ptr<Batches> batches;
  std::optional<Refusal> not_batched;
};

/// Makes the IndexRows loop of `row` go on from the next value of the index's first `columns` columns.
struct SkipGroup {
  RowId row = 0;
  std::uint32_t columns = 0;
};

// Buffers.

/// Empties a buffer. With `keep`, a positive int64, it is to hold only that many best rows.
struct Reset {
  BufferId buffer = 0;
  Expr keep;
  /// The size of the dense array for FindOrAppend::place.
  std::uint32_t places = 0;
};

/// Fills a buffer of shadows with a column of each row of an ephemeral table. It holds no text or list.
struct CopyColumn {
  BufferId buffer = 0;
  TableIndex table = 0;
  ColumnIndex column = 0;
};

/// Declares a new row, whose fields must then be stored. A buffer's other rows may move.
struct Append {
  enum class As : std::uint8_t {
    plain,
    hashed,     ///< `key` is a uint64 hash.
    candidate,  ///< To be followed by Admit.
    shadow,     ///< `key` is an int32 id.
    member,     ///< `key` is an int64 to put in the set. The row has no cells.
  };
  RowId row = 0;
  As as = As::plain;
  Expr key;
};

/// Declares the row with this hash that `matches`. If there is none, appends one and runs `initialise`.
struct FindOrAppend {
  RowId row = 0;
  Expr hash;
  Expr matches;
  Block initialise;
  /// Or null. A uint64 that stands for the key alone, if it is below Reset::places.
  Expr place;
};

/// Orders a buffer by some of its fields, none of which is a float.
struct Sort {
  struct Key {
    std::uint32_t field = 0;
    bool descending = false;
  };
  BufferId buffer = 0;
  std::vector<Key> keys;
};

/// Puts a buffer's candidate among its best rows. It must precede the worst, if there is one. `before` says
/// whether the row `first` precedes the row `second`.
struct Admit {
  RowId first = 0;
  RowId second = 0;
  Expr before;
};

/// A change that the runtime makes. It may fail.
struct Effect {
  enum class Action : std::uint8_t {
    send_event,
    // Recorded for the boundary. `target` is a handle, or for an insert an int32 id to claim, or null.
    insert,
    upsert,
    merge,
    delete_row,
    delete_entity,
    enable,
    disable,
    enable_entity,
    disable_entity,
    clone,
    // On a persistent table, at once.
    save_new,     ///< Assigns the id.
    save_insert,  ///< The id is among the fields.
    save_update,  ///< Changes `fields` of `row`.
    save_erase,   ///< `target` is an int64 id.
    check_keys,   ///< Must follow those that may repeat a unique key, and fails if one still does.
  };
  Action action = Action::send_event;
  TableIndex table = 0;
  Expr target;
  RowId row = 0;
  /// The record starts as zeros. Otherwise the fields fill it.
  bool zeroed = false;
  std::vector<Field> fields;
  /// Declared as the provisional handle or the int64 id.
  std::optional<VariableId> result;
  /// A position in Program::merges, and that program's arguments.
  std::uint32_t merge = 0;
  std::vector<Field> captures;
  /// For an insert, the int32 id of the driver's row, whose scene it joins, and that row's table. Or null.
  Expr origin;
  TableIndex origin_table = 0;
};

struct Column {
  std::string name;
  Type type;
};

/// Typed values, passed as a C struct of them.
struct Record {
  std::vector<Column> columns;
  std::vector<std::uint32_t> offsets;
  std::uint32_t size = 0;

  static Record of(const Catalog& catalog, std::vector<Column> columns);
};

/// Queues the command at this position of the schema's. `fields` fill its arguments.
struct Call {
  std::uint32_t command = 0;
  Record arguments;
  std::vector<Field> fields;
  /// As in MakeText::Host.
  std::string signature = {};
};

/// Hands text to the host: a line for its log, or the bytes of a system's result, as detail::Returned holds
/// them.
struct Tell {
  enum class To : bool { log, caller };
  To to = To::log;
  Expr text;
};

/// Hands the caller one row of outputs.
struct Yield {
  std::vector<Field> fields;
};

/// Has workers run one of Program::parts, each over some stripes of a table. Declares `succeeded`, and if
/// that holds has filled the list `buffer` with their rows. Otherwise there is one worker, or a part has
/// failed.
struct Gather {
  std::uint32_t part = 0;
  /// None if the stripes are those of a list that the part makes.
  std::optional<TableIndex> table;
  /// How many ordinary rows each of the table's is worth, or the whole list.
  std::uint32_t weight = 1;
  BufferId buffer = 0;
  /// The int32 field that holds a row's stripe, by which they are put in order.
  std::uint32_t stripe_field = 0;
  VariableId succeeded = 0;
};

/// For `explain --analyze`, which only the interpreter runs: something that an operator did.
struct Mark {
  enum class Event : std::uint8_t { start, row, resume, end };
  static constexpr std::uint32_t kNobody = ~std::uint32_t{0};
  Event event = Event::start;
  std::uint32_t meter = 0;
  /// The meter that is charged the time from here on.
  std::uint32_t charged = kNobody;
};

struct Statement {
  std::variant<Declare, Assign, MakeText, ReleaseText, Store, If, Fail, Section, Leave, Find, Loop, SkipGroup,
               Reset, CopyColumn, Append, FindOrAppend, Sort, Admit, RefreshGrid, Touch, WatchDisabled, Call,
               Effect, Yield, Tell, Gather, Mark>
      node;
  SourceLocation location = {};
};

struct Program {
  enum class Role : std::uint8_t {
    query,
    command,
    system,
    condition,  ///< A system's `when`. It yields one bool.
    merge,      ///< An `else set`. Row 0 is the row that is there.
    function,   ///< It reads no table, and yields one value.
  };
  std::string name;
  Role role = Role::query;
  Record arguments;
  Record outputs;
  std::vector<Variable> variables;
  std::vector<Row> rows;
  std::vector<Buffer> buffers;
  LabelId labels = 0;
  std::uint32_t meters = 0;
  bool makes_text = false;
  Block body;
  std::vector<Program> merges;
  /// A part is a query with the same arguments, which yields nothing and leaves its rows in `result`.
  std::vector<Program> parts;
  std::optional<BufferId> result;
  /// From choose_quiet_filters(), for a system: the columns that such filters read, and the number of its
  /// own.
  std::vector<Access> filtered_columns;
  std::optional<std::uint32_t> quiet_filter;
  /// `workers`, `slices` and `fusion`, for a system: how it may share threads and scans, and why no further.
  detail::Sharing sharing;
  std::optional<Refusal> not_sliced;
  std::optional<Refusal> not_fused;
  /// Those of its declaration. `sources` keeps the names of the files.
  SourceLocation location = {};
  std::string comment = {};
  std::shared_ptr<const void> sources = {};
};

/// Such as "buy(int, string)", and then the types of any `results`. It tells what a caller has to know.
std::string signature_of(const Catalog& catalog, std::string_view name, const Record& arguments,
                         const std::vector<Column>& results = {});

/// Whether the message of a failure of this statement starts with its location.
bool locates_failure(const Statement& statement);

/// Visits each statement, parents first.
void for_each_statement(const Block& block, const std::function<void(const Statement&)>& visit);
void edit_each_statement(Block& block, const std::function<void(Statement&)>& visit);
/// The same for the loops among them.
void for_each_loop(const Block& block, const std::function<void(const Loop&)>& visit);
void edit_each_loop(Block& block, const std::function<void(Loop&)>& visit);
/// Visits the blocks that are directly inside a statement.
void for_each_inner_block(const Statement& statement, const std::function<void(const Block&)>& visit);
void edit_each_inner_block(Statement& statement, const std::function<void(Block&)>& visit);
/// Visits each node of `expr`, parents first.
void for_each_node(const Expr& expr, const std::function<void(const Node&)>& visit);
/// `expr`, with each node for which `replacement` gives one replaced by that.
Expr replaced(const Expr& expr, const std::function<Expr(const Node&)>& replacement);
/// Visits each whole expression of one statement, but not those of the blocks inside it or of annotations.
void for_each_expr(const Statement& statement, const std::function<void(const Expr&)>& visit);
/// Visits each node of each expression of each statement, however deep.
void for_each_node(const Block& block, const std::function<void(const Node&)>& visit);

/// The rows that a loop declares.
std::vector<RowId> rows_of(const Loop& loop);
/// The rows of a scan of chunks, or of a persistent table in memory. None for any other loop.
std::vector<RowId> scanned_rows(const Catalog& catalog, const Program& program, const Loop& loop);
/// A system's last statement, if that is its driver.
const Loop* driver_of(const Program& program);
Loop* driver_of(Program& program);

/// Whether a SkipGroup in its body is for this loop.
bool skips_groups(const Loop& loop);

/// Null unless the loop is a search of a grid that has one.
const Sweep* sweep_of(const Loop& loop);

/// Whether all that `then` does is fail.
bool only_fails(const If& branch);
std::optional<Reduction> reduction_of(const Assign& assign);

/// A loop's body, split where its vector filters end.
struct Filters {
  /// Those ahead of and between the tests.
  std::vector<Declare> declarations;
  std::vector<Expr> conditions;
  /// What the innermost test guards, or the whole body. It points into the loop.
  const Block* rest = nullptr;
};
Filters filters_of(const Loop& loop);

/// The size of its widest node, if that is more than `least`.
std::uint32_t widest_value(const Expr& expr, std::uint32_t least);
/// Whether it pays to skip the block for a vector in which no lane runs it, though that may be guessed wrong.
bool is_dear_on_vectors(const Block& block);
/// Whether any loop is annotated to run on vectors.
bool uses_vectors(const Program& program);
/// The same program with no such annotation.
Program without_vectors(Program program);
/// Removes Loop::vectors, and the flags of its filters.
void remove_vectors(Loop& loop);

/// Whether a store to this cell must go through its table.
bool is_guarded(const Catalog& catalog, const Row& row, const Cell& cell);
/// Whether a guarded store is neither a splice nor all of a number by itself, and so goes through
/// Table::stage.
bool is_staged(const Catalog& catalog, const Program& program, const Store& store);

/// The id of a persistent row, as an int64.
Expr saved_id(const Catalog& catalog, const Program& program, RowId row);

/// Whether it runs in a frame, and is handed a detail::Run.
inline bool is_scheduled(const Program& program) {
  return program.role == Program::Role::system || program.role == Program::Role::condition;
}
inline bool needs_workspace(const Program& program) { return program.makes_text || !program.buffers.empty(); }

/// Whether a row's cells are reached through one array for each column, and not at offsets in a block.
inline bool has_column_arrays(const TableInfo& table) {
  return table.kind == TableKind::persistent || table.layout == Layout::external;
}

/// The columns of a table's row that the program needs, ascending. The id is always among them.
std::vector<ColumnIndex> columns_needed(const Catalog& catalog, const Program& program, RowId row);

inline VariableId add_variable(Program& program, std::string name, Kind kind, bool is_mutable = false) {
  program.variables.push_back({std::move(name), kind, is_mutable});
  return static_cast<VariableId>(program.variables.size() - 1);
}
std::optional<VariableId> declared_variable(const Statement& statement);

/// Where the arguments of a merge hold handles.
std::vector<std::uint32_t> handle_offsets_of(const Catalog& catalog, const Record& record);
/// Where those of a command or a merge hold text.
std::vector<std::uint32_t> text_offsets_of(const Record& record);

}  // namespace tidepool::loop
