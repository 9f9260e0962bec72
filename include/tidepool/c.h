// Tidepool from C99, for scripting languages and other engines. Link `tidepool-compiler`, or load the shared
// library `tidepool-c`. See docs/c-api.md.
//
// A database and its statements belong to the thread that opened it. Text is UTF-8 and ends in a zero, unless
// a size comes with it. What a call is given is copied, unless its comment says otherwise. A call that fails
// has changed nothing, and a null pointer where one is needed gives TIDEPOOL_INVALID_ARGUMENT. Databases,
// statements and snapshots may be freed in any order. A callback must return, and never jump or throw.
#pragma once

// NOLINTBEGIN: this is C.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(TIDEPOOL_BUILDING_C_LIBRARY)
#define TIDEPOOL_API __declspec(dllexport)
#elif !defined(_WIN32) && defined(__GNUC__)
#define TIDEPOOL_API __attribute__((visibility("default")))
#else
#define TIDEPOOL_API
#endif

#ifdef __cplusplus
namespace tidepool {
class Database;
}
extern "C" {
#endif

typedef struct TidepoolDatabase TidepoolDatabase;
typedef struct TidepoolStatement TidepoolStatement;
typedef struct TidepoolSnapshot TidepoolSnapshot;

/// As tidepool::Code, in status.h.
typedef enum TidepoolCode {
  TIDEPOOL_OK,
  TIDEPOOL_INVALID_ARGUMENT,
  TIDEPOOL_NOT_FOUND,
  TIDEPOOL_ALREADY_EXISTS,
  TIDEPOOL_STALE_HANDLE,
  TIDEPOOL_CONSTRAINT,
  TIDEPOOL_OVERFLOW,
  TIDEPOOL_DIVISION_BY_ZERO,
  TIDEPOOL_OUT_OF_RANGE,
  TIDEPOOL_REQUIREMENT_FAILED,
  TIDEPOOL_REFUSED,
  TIDEPOOL_SCHEDULE,
  TIDEPOOL_COMPILE,
  TIDEPOOL_OUT_OF_MEMORY,
  TIDEPOOL_BUSY,
  TIDEPOOL_IO,
  TIDEPOOL_CORRUPT,
  TIDEPOOL_INCOMPATIBLE,
  TIDEPOOL_CONFLICT,
  TIDEPOOL_LIMIT_EXCEEDED,
  TIDEPOOL_INTERRUPTED,
  TIDEPOOL_EXCEPTION,
} TidepoolCode;

/// An entity. It does not say of which domain, so keep those of different domains apart. All zero is `none`.
typedef struct TidepoolHandle {
  uint32_t id;
  uint32_t generation;
} TidepoolHandle;

typedef enum TidepoolValueKind {
  TIDEPOOL_NULL,
  /// In `integer`, as 0 or 1.
  TIDEPOOL_BOOL,
  /// In `integer`. A time is its microseconds.
  TIDEPOOL_INTEGER,
  /// A `ulong`, as the bits of `integer`.
  TIDEPOOL_UNSIGNED,
  /// In `real`. A fixed-point number or a decimal is read as the nearest.
  TIDEPOOL_DOUBLE,
  /// In `bytes` and `size`, with no zero after it. It is parsed for an enum, a time, a guid, a list or a
  /// fixed-point number.
  TIDEPOOL_TEXT,
  /// In `bytes` and `size`. Also a guid, and the elements of a list.
  TIDEPOOL_BINARY,
  /// In `handle`.
  TIDEPOOL_HANDLE,
  /// In `integer`. One that was read also has its member's name, if there is one, in `bytes` and `size`.
  TIDEPOOL_ENUM,
} TidepoolValueKind;

/// One scalar or list. It owns nothing. One that is given converts to its column's type if it fits: otherwise
/// the call fails with TIDEPOOL_OVERFLOW, or for another sort of value with TIDEPOOL_INVALID_ARGUMENT.
typedef struct TidepoolValue {
  /// A TidepoolValueKind.
  uint32_t kind;
  int64_t integer;
  double real;
  const char* bytes;
  size_t size;
  TidepoolHandle handle;
} TidepoolValue;

/// Such as "0.1.0".
TIDEPOOL_API const char* tidepool_version(void);

// Databases.

/// As tidepool::Durability and tidepool::LogLevel, in options.h.
typedef enum TidepoolDurability {
  TIDEPOOL_DURABILITY_SYNC,
  TIDEPOOL_DURABILITY_BACKGROUND,
  TIDEPOOL_DURABILITY_NONE,
} TidepoolDurability;
typedef enum TidepoolLogLevel {
  TIDEPOOL_LOG_WARNING,
  TIDEPOOL_LOG_ERROR,
  TIDEPOOL_LOG_PRINT
} TidepoolLogLevel;

/// It must not use the database. `message` lasts until it returns.
typedef void (*TidepoolLogFunction)(void* context, TidepoolLogLevel level, const char* message);

/// As tidepool::Options, in options.h. Zero and null choose the default.
typedef struct TidepoolOptions {
  /// Set it to sizeof(TidepoolOptions), so that later versions can add members.
  size_t size;
  const char* path;
  const char* content;
  bool read_only;
  bool allow_data_loss;
  /// A TidepoolDurability.
  uint32_t durability;
  uint32_t schema_version;
  uint32_t workers;
  double fixed_step;
  size_t memory_limit;
  /// Gets the failures that have no caller to return to, such as that of a queued `call`. Without it they go
  /// to stderr.
  TidepoolLogFunction log;
  void* log_context;
} TidepoolOptions;

/// `schema` is the text of a `.tide` file, and `options` may be null. Even a failure sets `*database`, so
/// that its message can be read. Close it either way.
TIDEPOOL_API TidepoolCode tidepool_open(const char* schema, const TidepoolOptions* options,
                                        TidepoolDatabase** database);
#ifdef __cplusplus
/// A handle over a database that C++ has opened, which it does not own. `database` must not be moved while
/// the handle is in use. Once it has closed, calls fail with TIDEPOOL_REFUSED. `*handle` is set as by
/// tidepool_open().
TIDEPOOL_API TidepoolCode tidepool_wrap(tidepool::Database* database, TidepoolDatabase** handle);
#endif
/// Frees the handle, and closes the database unless it was wrapped. The handle's systems, observers and
/// subscribers are not called again. Null is ignored.
TIDEPOOL_API void tidepool_close(TidepoolDatabase* database);

/// The cause of the last failure of the database or one of its statements, and its name: that of a failed
/// `require`, a diagnostic's code, or the spelling of the code. Both last until the next failure. For null,
/// they say that it is null.
TIDEPOOL_API const char* tidepool_failure_message(const TidepoolDatabase* database);
TIDEPOOL_API const char* tidepool_failure_name(const TidepoolDatabase* database);
/// Makes `message` that of the last failure, and returns `code`, for a system or a transaction to return.
TIDEPOOL_API TidepoolCode tidepool_fail(TidepoolDatabase* database, TidepoolCode code, const char* message);

/// One frame, with exactly one fixed tick or with those that are due.
TIDEPOOL_API TidepoolCode tidepool_step(TidepoolDatabase* database);
TIDEPOOL_API TidepoolCode tidepool_pump(TidepoolDatabase* database, double seconds);
/// Runs statements as `tidepool run` does, up to the first that fails, and drops their rows. They may call
/// systems and write files, with no limit, so give text from players to tidepool_prepare() instead.
TIDEPOOL_API TidepoolCode tidepool_execute(TidepoolDatabase* database, const char* script);
TIDEPOOL_API TidepoolCode tidepool_flush(TidepoolDatabase* database);
/// Gives unused memory back, as `Database::trim_memory` does. It changes no value.
TIDEPOOL_API TidepoolCode tidepool_trim_memory(TidepoolDatabase* database);
TIDEPOOL_API TidepoolCode tidepool_digest(TidepoolDatabase* database, uint64_t* digest);

/// Returns TIDEPOOL_OK to commit.
typedef TidepoolCode (*TidepoolTransactionFunction)(void* context);

/// Commits the persistent writes of `function` together, or takes them all back and fails with its code.
/// Inside another it is a savepoint. Frame state is not taken back, and frames are refused meanwhile.
TIDEPOOL_API TidepoolCode tidepool_transaction(TidepoolDatabase* database,
                                               TidepoolTransactionFunction function, void* context);
/// Writes all that is committed to one file, which replaces any at `path` atomically, or fails with
/// TIDEPOOL_IO.
TIDEPOOL_API TidepoolCode tidepool_backup(TidepoolDatabase* database, const char* path);

// Snapshots, which last until they are freed. They are taken and restored between frames.

/// Copies all frame state into `*snapshot`, reusing its memory, or into a new one if that is null.
TIDEPOOL_API TidepoolCode tidepool_snapshot(TidepoolDatabase* database, TidepoolSnapshot** snapshot);
/// Puts the frame state back. It is refused for a snapshot of another schema or other systems, and, without
/// `keep_calls`, if a queued `call` has been committed since.
TIDEPOOL_API TidepoolCode tidepool_restore(TidepoolDatabase* database, const TidepoolSnapshot* snapshot,
                                           bool keep_calls);
/// Bytes that any later build can decode. The snapshot owns them, until it is encoded again or freed.
TIDEPOOL_API TidepoolCode tidepool_encode(TidepoolDatabase* database, TidepoolSnapshot* snapshot,
                                          const void** bytes, size_t* size);
/// Fills `*snapshot` as tidepool_snapshot() does. It fails with TIDEPOOL_CORRUPT for damaged bytes, and with
/// TIDEPOOL_INCOMPATIBLE if they are newer or would lose data.
TIDEPOOL_API TidepoolCode tidepool_decode(TidepoolDatabase* database, const void* bytes, size_t size,
                                          TidepoolSnapshot** snapshot);
/// Null is ignored.
TIDEPOOL_API void tidepool_free_snapshot(TidepoolSnapshot* snapshot);

// Saved worlds and scenes, as in database.h.

TIDEPOOL_API TidepoolCode tidepool_save_world(TidepoolDatabase* database, const char* name);
TIDEPOOL_API TidepoolCode tidepool_load_world(TidepoolDatabase* database, const char* name);
TIDEPOOL_API TidepoolCode tidepool_erase_world(TidepoolDatabase* database, const char* name);
TIDEPOOL_API TidepoolCode tidepool_save_scene(TidepoolDatabase* database, const char* name, uint32_t scene);
TIDEPOOL_API TidepoolCode tidepool_load_scene(TidepoolDatabase* database, const char* name, uint32_t scene);
TIDEPOOL_API TidepoolCode tidepool_erase_scene(TidepoolDatabase* database, const char* name);

typedef struct TidepoolSavedWorld {
  const char* name;
  /// In microseconds since 1970-01-01 UTC.
  int64_t saved_at;
  int64_t frame;
  uint64_t bytes;
  uint32_t schema_version;
} TidepoolSavedWorld;

/// It returns whether to go on, and may use the database. `world` and its name last until it returns.
typedef bool (*TidepoolWorldFunction)(void* context, const TidepoolSavedWorld* world);

/// These two visit what is saved, by name.
TIDEPOOL_API TidepoolCode tidepool_worlds(TidepoolDatabase* database, TidepoolWorldFunction visit,
                                          void* context);
TIDEPOOL_API TidepoolCode tidepool_saved_scenes(TidepoolDatabase* database, TidepoolWorldFunction visit,
                                                void* context);

// Statements.

/// As tidepool::PrepareOptions, in prepare.h. Zero and null choose the default.
typedef struct TidepoolPrepareOptions {
  /// Set it to sizeof(TidepoolPrepareOptions).
  size_t size;
  const char* parameters;
  bool allow_writes;
  uint64_t work_limit;
  size_t memory_limit;
  /// Lets the text name an `on call` system. It may write, and the two limits do not hold it. It is
  /// 0 or 1: a `bool` would fit in the padding of the older struct on some targets, and leave `size` the
  /// same.
  uint64_t allow_systems;
} TidepoolPrepareOptions;

/// `text` is a pipeline or SQL, or the name of a query, a command or a system, whose parameters are then
/// bound and whose result is a row. `options` may be null. A failure sets `*statement` to null.
TIDEPOOL_API TidepoolCode tidepool_prepare(TidepoolDatabase* database, const char* text,
                                           const TidepoolPrepareOptions* options,
                                           TidepoolStatement** statement);
/// Null is ignored.
TIDEPOOL_API void tidepool_finalize(TidepoolStatement* statement);
/// The same as tidepool_failure_message() of its database, even once that is closed.
TIDEPOOL_API const char* tidepool_statement_message(const TidepoolStatement* statement);

/// Each sets a parameter for all later runs, and copies the value. Text is parsed for an enum, a time, a guid
/// or a fixed-point number.
TIDEPOOL_API TidepoolCode tidepool_bind(TidepoolStatement* statement, const char* name,
                                        const TidepoolValue* value);
TIDEPOOL_API TidepoolCode tidepool_bind_null(TidepoolStatement* statement, const char* name);
TIDEPOOL_API TidepoolCode tidepool_bind_bool(TidepoolStatement* statement, const char* name, bool value);
TIDEPOOL_API TidepoolCode tidepool_bind_integer(TidepoolStatement* statement, const char* name,
                                                int64_t value);
TIDEPOOL_API TidepoolCode tidepool_bind_unsigned(TidepoolStatement* statement, const char* name,
                                                 uint64_t value);
TIDEPOOL_API TidepoolCode tidepool_bind_double(TidepoolStatement* statement, const char* name, double value);
TIDEPOOL_API TidepoolCode tidepool_bind_text(TidepoolStatement* statement, const char* name, const char* text,
                                             size_t size);
TIDEPOOL_API TidepoolCode tidepool_bind_binary(TidepoolStatement* statement, const char* name,
                                               const void* bytes, size_t size);
TIDEPOOL_API TidepoolCode tidepool_bind_handle(TidepoolStatement* statement, const char* name,
                                               TidepoolHandle value);

/// Keeps the rows in the statement until it runs again. After a failure there are none.
TIDEPOOL_API TidepoolCode tidepool_run(TidepoolStatement* statement);
TIDEPOOL_API size_t tidepool_row_count(const TidepoolStatement* statement);
/// The entity that the last run's last `insert` or `clone` made, or TIDEPOOL_NOT_FOUND. An `on call` system
/// gives its own with `return`, and a persistent insert gives its id with `RETURNING id`.
TIDEPOOL_API TidepoolCode tidepool_spawned(TidepoolStatement* statement, TidepoolHandle* entity);

/// A struct or array counts as its scalars, such as `at.x`. The type is as a schema spells it, such as
/// "int?". Both texts last as long as the statement, and are null past the last column.
TIDEPOOL_API size_t tidepool_column_count(const TidepoolStatement* statement);
TIDEPOOL_API const char* tidepool_column_name(const TidepoolStatement* statement, size_t column);
TIDEPOOL_API const char* tidepool_column_type(const TidepoolStatement* statement, size_t column);

/// Any cell, null or not, or TIDEPOOL_NOT_FOUND. Its bytes last until the next run.
TIDEPOOL_API TidepoolCode tidepool_get(TidepoolStatement* statement, size_t row, size_t column,
                                       TidepoolValue* value);
/// Each fails, and leaves its result alone, if the cell is not there, is null, is of another sort or does not
/// fit. An integer is also a bool, an enum's number or a time's microseconds.
TIDEPOOL_API TidepoolCode tidepool_get_integer(TidepoolStatement* statement, size_t row, size_t column,
                                               int64_t* value);
TIDEPOOL_API TidepoolCode tidepool_get_unsigned(TidepoolStatement* statement, size_t row, size_t column,
                                                uint64_t* value);
TIDEPOOL_API TidepoolCode tidepool_get_double(TidepoolStatement* statement, size_t row, size_t column,
                                              double* value);
TIDEPOOL_API TidepoolCode tidepool_get_handle(TidepoolStatement* statement, size_t row, size_t column,
                                              TidepoolHandle* value);
/// Any value as the command line prints it. A zero follows the text, which lasts until the next run, and
/// `size` may be null.
TIDEPOOL_API TidepoolCode tidepool_get_text(TidepoolStatement* statement, size_t row, size_t column,
                                            const char** text, size_t* size);
/// The bytes last until the next run.
TIDEPOOL_API TidepoolCode tidepool_get_binary(TidepoolStatement* statement, size_t row, size_t column,
                                              const void** bytes, size_t* size);
/// False for a cell that is not there.
TIDEPOOL_API bool tidepool_is_null(const TidepoolStatement* statement, size_t row, size_t column);

// Entities, singletons and events. A column that is a struct or an array counts as its scalars, such as
// "at.x". An unknown name is TIDEPOOL_NOT_FOUND, and an entity that is gone is TIDEPOOL_STALE_HANDLE.

typedef struct TidepoolField {
  const char* name;
  TidepoolValue value;
} TidepoolField;

/// Values for a table. In a new row, the columns that are left out get their defaults, or else zero.
typedef struct TidepoolRow {
  const char* table;
  const TidepoolField* fields;
  size_t field_count;
} TidepoolRow;

/// These four act at once, and are refused inside a visit of chunks or events, an observer and a subscriber.
/// Inside a system they are recorded for its boundary instead: a spawn then gives a provisional handle, and
/// an attach replaces a row that exists. `domain` is a domain's name, or that of any of its tables.
///
/// Makes an entity with these rows, of different tables of one domain. `entity` may be null.
TIDEPOOL_API TidepoolCode tidepool_spawn(TidepoolDatabase* database, const TidepoolRow* rows,
                                         size_t row_count, TidepoolHandle* entity);
/// Fails with TIDEPOOL_ALREADY_EXISTS if the entity has the row.
TIDEPOOL_API TidepoolCode tidepool_attach(TidepoolDatabase* database, TidepoolHandle entity,
                                          const TidepoolRow* row);
/// Fails with TIDEPOOL_NOT_FOUND if it lacks the row. In a domain of one table, the entity goes too.
TIDEPOOL_API TidepoolCode tidepool_detach(TidepoolDatabase* database, TidepoolHandle entity,
                                          const char* table);
/// Applies `@parent` and `@on_delete`.
TIDEPOOL_API TidepoolCode tidepool_destroy(TidepoolDatabase* database, TidepoolHandle entity,
                                           const char* domain);

/// It fails only for an unknown domain.
TIDEPOOL_API TidepoolCode tidepool_is_alive(TidepoolDatabase* database, TidepoolHandle entity,
                                            const char* domain, bool* is_alive);
/// Replaces a provisional handle with its entity's, from its boundary until the end of the next frame, and
/// otherwise fails with TIDEPOOL_STALE_HANDLE. Any other handle stays.
TIDEPOOL_API TidepoolCode tidepool_resolve(TidepoolDatabase* database, TidepoolHandle* entity);

/// These two reach an entity's enabled row, or fail with TIDEPOOL_NOT_FOUND. For a singleton, give `none`.
///
/// The value's bytes last until frame state is next changed.
TIDEPOOL_API TidepoolCode tidepool_read(TidepoolDatabase* database, TidepoolHandle entity, const char* table,
                                        const char* column, TidepoolValue* value);
/// Stores all the fields or none, and keeps indexes, grids and change tracking current. A key that is
/// repeated or outside its buckets fails, as does a bad `@parent`.
TIDEPOOL_API TidepoolCode tidepool_write(TidepoolDatabase* database, TidepoolHandle entity,
                                         const TidepoolRow* row);

/// Returns whether to go on. The row, which has every column, lasts until it returns.
typedef bool (*TidepoolRowFunction)(void* context, const TidepoolRow* row);

/// The table's lifetime says when the event can be read. Only a `frame` event refuses a provisional handle.
TIDEPOOL_API TidepoolCode tidepool_send(TidepoolDatabase* database, const TidepoolRow* event);
/// Visits in the order sent: inside a system, the events of this run, and otherwise those that a query would
/// see, which consumes none.
TIDEPOOL_API TidepoolCode tidepool_each_event(TidepoolDatabase* database, const char* table,
                                              TidepoolRowFunction visit, void* context);

// Column chunks.

/// A column, or a scalar of one such as "at.x", and the type that the caller takes it for, such as "float".
typedef struct TidepoolColumn {
  const char* name;
  const char* type;
} TidepoolColumn;

/// The value of slot `i` is `stride * i` bytes after `first`.
typedef struct TidepoolCells {
  const void* first;
  size_t stride;
} TidepoolCells;

/// The slots of consecutive ids. It lasts until the function that gets it returns.
typedef struct TidepoolChunk {
  size_t size;
  uint32_t first_id;
  /// Slot `i` has an enabled row if bit `i % 64` of `mask[i / 64]` is set.
  const uint64_t* mask;
  /// With its id, each slot's handle.
  const uint32_t* generations;
  /// One for each column that was asked for.
  const TidepoolCells* columns;
  /// For each column that may be written, its `first` again. Store only to slots that have an enabled row.
  void* const* writable;
} TidepoolChunk;

/// Returns whether to go on to the next chunk.
typedef bool (*TidepoolChunkFunction)(void* context, const TidepoolChunk* chunk);

/// Shows `function` an ephemeral table's own memory, in id order, to read only. It fails first if a column
/// has another type or is nullable. Inside `function`, frames, statements that write and immediate spawns are
/// refused.
TIDEPOOL_API TidepoolCode tidepool_each_chunk(TidepoolDatabase* database, const char* table,
                                              const TidepoolColumn* columns, size_t column_count,
                                              TidepoolChunkFunction function, void* context);
/// The same, and the first `writable_count` columns may be written. Each row that is shown counts as changed.
/// A column with an index, a `@parent` or an `@on_delete` is refused: store to it with tidepool_write().
TIDEPOOL_API TidepoolCode tidepool_write_chunks(TidepoolDatabase* database, const char* table,
                                                const TidepoolColumn* columns, size_t column_count,
                                                size_t writable_count, TidepoolChunkFunction function,
                                                void* context);

// Hand-written systems.

/// As tidepool::Phase, in catalog.h.
typedef enum TidepoolPhase {
  TIDEPOOL_PHASE_STARTUP,
  TIDEPOOL_PHASE_FRAME_START,
  TIDEPOOL_PHASE_FIXED_UPDATE,
  TIDEPOOL_PHASE_UPDATE,
  TIDEPOOL_PHASE_LATE_UPDATE,
  TIDEPOOL_PHASE_FRAME_END,
} TidepoolPhase;

typedef enum TidepoolAccessMode {
  /// An ephemeral table, a singleton or events.
  TIDEPOOL_ACCESS_READ,
  /// An ephemeral table or a singleton, which it may read too.
  TIDEPOOL_ACCESS_WRITE,
  TIDEPOOL_ACCESS_SEND,
  /// Spawns, attaches, detaches and destroys in the domain that `table` is or is in.
  TIDEPOOL_ACCESS_RECORD,
} TidepoolAccessMode;

/// One line of a manifest.
typedef struct TidepoolAccess {
  /// A TidepoolAccessMode.
  uint32_t mode;
  const char* table;
  /// A whole column of an ephemeral table or a singleton, or null for all.
  const char* column;
} TidepoolAccess;

/// As tidepool::Frame, in frame.h.
typedef struct TidepoolTime {
  float dt;
  float fixed_dt;
  float alpha;
  float unscaled_dt;
  int64_t frame;
  int64_t fixed_tick;
} TidepoolTime;

/// Any code but TIDEPOOL_OK is a fault, which aborts the frame. So is a call that reaches beyond the
/// manifest, whatever this returns. Statements and frames are refused inside it.
typedef TidepoolCode (*TidepoolSystemFunction)(void* context, const TidepoolTime* time);

/// As tidepool::SystemOptions, in scheduler.h.
typedef struct TidepoolSystem {
  /// Set it to sizeof(TidepoolSystem).
  size_t size;
  const char* name;
  /// A TidepoolPhase.
  uint32_t phase;
  const TidepoolAccess* manifest;
  size_t manifest_count;
  /// Names of systems or groups with commas between them, or null.
  const char* before;
  const char* after;
  const char* group;
  /// 0 is the same as 1.
  uint32_t every;
} TidepoolSystem;

/// `context` must last until the handle is closed. It is refused after the first frame, which itself fails
/// with TIDEPOOL_SCHEDULE if two systems conflict and nothing orders them.
TIDEPOOL_API TidepoolCode tidepool_add_system(TidepoolDatabase* database, const TidepoolSystem* system,
                                              TidepoolSystemFunction function, void* context);

// Observers and subscribers. Each may read and store, but not make or remove rows. Its `context` must last
// until it is ended or the handle is closed. `subscription` gets a number to end it by, and may be null.

/// As tidepool::NoticeKind, in notice.h.
typedef enum TidepoolNotice {
  TIDEPOOL_NOTICE_ATTACH,
  TIDEPOOL_NOTICE_DETACH,
  TIDEPOOL_NOTICE_REPLACE,
  TIDEPOOL_NOTICE_ENABLE,
  TIDEPOOL_NOTICE_DISABLE,
  TIDEPOOL_NOTICE_CHANGE,
  TIDEPOOL_NOTICE_RESET,
  TIDEPOOL_NOTICE_OVERFLOW,
} TidepoolNotice;

/// `entity` is as it was, and `none` for the last two kinds. It comes by pointer, because some languages
/// cannot take a struct in a callback, and lasts until it returns.
typedef void (*TidepoolNoticeFunction)(void* context, TidepoolNotice notice, const TidepoolHandle* entity);
/// `before` is null for a row that was added, and `after` for one that was removed. Both last until it
/// returns.
typedef void (*TidepoolDeltaFunction)(void* context, const TidepoolRow* before, const TidepoolRow* after);

/// Calls `function` after each boundary, for what happened to a table's rows. It fails unless the table has
/// `track: changes`.
TIDEPOOL_API TidepoolCode tidepool_observe(TidepoolDatabase* database, const char* table,
                                           TidepoolNoticeFunction function, void* context,
                                           uint32_t* subscription);
/// Calls `function` for each row of a view that a commit, a boundary or a restore changes.
TIDEPOOL_API TidepoolCode tidepool_subscribe(TidepoolDatabase* database, const char* view,
                                             TidepoolDeltaFunction function, void* context,
                                             uint32_t* subscription);
/// Ends either, even from inside it. One that has ended is TIDEPOOL_NOT_FOUND.
TIDEPOOL_API TidepoolCode tidepool_unsubscribe(TidepoolDatabase* database, uint32_t subscription);

// The catalog.

typedef enum TidepoolEntryKind {
  TIDEPOOL_ENTRY_PERSISTENT,
  TIDEPOOL_ENTRY_EPHEMERAL,
  TIDEPOOL_ENTRY_EVENT,
  TIDEPOOL_ENTRY_SINGLETON,
  TIDEPOOL_ENTRY_VIEW,
  TIDEPOOL_ENTRY_QUERY,
  TIDEPOOL_ENTRY_COMMAND,
  /// An `on call` system, and one that runs in frames.
  TIDEPOOL_ENTRY_CALLED_SYSTEM,
  TIDEPOOL_ENTRY_SYSTEM,
} TidepoolEntryKind;

/// A table or a routine of the schema.
typedef struct TidepoolEntry {
  const char* name;
  /// A TidepoolEntryKind.
  uint32_t kind;
  /// For an ephemeral table, and otherwise null and false.
  const char* domain;
  bool tracks_changes;
  /// The scalars of a table's columns or of a routine's parameters.
  const TidepoolColumn* columns;
  size_t column_count;
} TidepoolEntry;

/// It returns whether to go on, and may use the database. `entry` and its texts last until it returns.
typedef bool (*TidepoolEntryFunction)(void* context, const TidepoolEntry* entry);

/// Visits the tables, then the queries, the commands and the declared systems.
TIDEPOOL_API TidepoolCode tidepool_catalog(TidepoolDatabase* database, TidepoolEntryFunction visit,
                                           void* context);

#ifdef __cplusplus
}
#endif
// NOLINTEND
