// Tidepool from C99, for scripting languages and other engines. Link `tidepool-compiler`: the schema is
// compiled as the database opens, and runs on the interpreter. See docs/c-api.md.
//
// A database and its statements belong to the thread that opened it. Text is UTF-8 and ends in a zero, unless
// a size comes with it. A null pointer where one is needed gives TIDEPOOL_INVALID_ARGUMENT.
#pragma once

// NOLINTBEGIN: this is C.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TidepoolDatabase TidepoolDatabase;
typedef struct TidepoolStatement TidepoolStatement;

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

typedef struct TidepoolHandle {
  uint32_t id;
  uint32_t generation;
} TidepoolHandle;

/// Such as "0.1.0".
const char* tidepool_version(void);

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
TidepoolCode tidepool_open(const char* schema, const TidepoolOptions* options, TidepoolDatabase** database);
/// Null is ignored. Statements may be finalized before or after.
void tidepool_close(TidepoolDatabase* database);

/// The cause of the last failure of the database or one of its statements, and its name: that of a failed
/// `require`, a diagnostic's code, or the spelling of the code. Both last until the next failure.
const char* tidepool_failure_message(const TidepoolDatabase* database);
const char* tidepool_failure_name(const TidepoolDatabase* database);

/// One frame, with exactly one fixed tick or with those that are due.
TidepoolCode tidepool_step(TidepoolDatabase* database);
TidepoolCode tidepool_pump(TidepoolDatabase* database, double seconds);
/// Runs statements as `tidepool run` does, up to the first that fails, and drops their rows. They may call
/// systems and write files, with no limit, so give text from players to tidepool_prepare() instead.
TidepoolCode tidepool_execute(TidepoolDatabase* database, const char* script);
TidepoolCode tidepool_flush(TidepoolDatabase* database);
/// Gives unused memory back, as `Database::trim_memory` does. It changes no value.
TidepoolCode tidepool_trim_memory(TidepoolDatabase* database);
TidepoolCode tidepool_digest(TidepoolDatabase* database, uint64_t* digest);

// Saved worlds and scenes, as in database.h.

TidepoolCode tidepool_save_world(TidepoolDatabase* database, const char* name);
TidepoolCode tidepool_load_world(TidepoolDatabase* database, const char* name);
TidepoolCode tidepool_erase_world(TidepoolDatabase* database, const char* name);
TidepoolCode tidepool_save_scene(TidepoolDatabase* database, const char* name, uint32_t scene);
TidepoolCode tidepool_load_scene(TidepoolDatabase* database, const char* name, uint32_t scene);
TidepoolCode tidepool_erase_scene(TidepoolDatabase* database, const char* name);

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
TidepoolCode tidepool_worlds(TidepoolDatabase* database, TidepoolWorldFunction visit, void* context);
TidepoolCode tidepool_saved_scenes(TidepoolDatabase* database, TidepoolWorldFunction visit, void* context);

// Statements.

/// As tidepool::PrepareOptions, in prepare.h. Zero and null choose the default.
typedef struct TidepoolPrepareOptions {
  /// Set it to sizeof(TidepoolPrepareOptions).
  size_t size;
  const char* parameters;
  bool allow_writes;
  uint64_t work_limit;
  size_t memory_limit;
} TidepoolPrepareOptions;

/// `options` may be null. A failure sets `*statement` to null.
TidepoolCode tidepool_prepare(TidepoolDatabase* database, const char* text,
                              const TidepoolPrepareOptions* options, TidepoolStatement** statement);
/// Null is ignored.
void tidepool_finalize(TidepoolStatement* statement);

/// Each sets a parameter for all later runs, and copies the value. Text is parsed for an enum, a time, a guid
/// or a fixed-point number.
TidepoolCode tidepool_bind_null(TidepoolStatement* statement, const char* name);
TidepoolCode tidepool_bind_bool(TidepoolStatement* statement, const char* name, bool value);
TidepoolCode tidepool_bind_integer(TidepoolStatement* statement, const char* name, int64_t value);
TidepoolCode tidepool_bind_unsigned(TidepoolStatement* statement, const char* name, uint64_t value);
TidepoolCode tidepool_bind_double(TidepoolStatement* statement, const char* name, double value);
TidepoolCode tidepool_bind_text(TidepoolStatement* statement, const char* name, const char* text,
                                size_t size);
TidepoolCode tidepool_bind_binary(TidepoolStatement* statement, const char* name, const void* bytes,
                                  size_t size);
TidepoolCode tidepool_bind_handle(TidepoolStatement* statement, const char* name, TidepoolHandle value);

/// Keeps the rows in the statement until it runs again. After a failure there are none.
TidepoolCode tidepool_run(TidepoolStatement* statement);
size_t tidepool_row_count(const TidepoolStatement* statement);

/// A struct or array counts as its scalars, such as `at.x`. The type is as a schema spells it, such as
/// "int?". Both texts last as long as the statement, and are null past the last column.
size_t tidepool_column_count(const TidepoolStatement* statement);
const char* tidepool_column_name(const TidepoolStatement* statement, size_t column);
const char* tidepool_column_type(const TidepoolStatement* statement, size_t column);

/// Each fails, and leaves its result alone, if the cell is not there, is null, is of another sort or does not
/// fit. An integer is also a bool, an enum's number or a time's microseconds.
TidepoolCode tidepool_get_integer(TidepoolStatement* statement, size_t row, size_t column, int64_t* value);
TidepoolCode tidepool_get_unsigned(TidepoolStatement* statement, size_t row, size_t column, uint64_t* value);
TidepoolCode tidepool_get_double(TidepoolStatement* statement, size_t row, size_t column, double* value);
TidepoolCode tidepool_get_handle(TidepoolStatement* statement, size_t row, size_t column,
                                 TidepoolHandle* value);
/// Any value as the command line prints it. A zero follows the text, which lasts until the next run, and
/// `size` may be null.
TidepoolCode tidepool_get_text(TidepoolStatement* statement, size_t row, size_t column, const char** text,
                               size_t* size);
/// The bytes last until the next run.
TidepoolCode tidepool_get_binary(TidepoolStatement* statement, size_t row, size_t column, const void** bytes,
                                 size_t* size);
/// False for a cell that is not there.
bool tidepool_is_null(const TidepoolStatement* statement, size_t row, size_t column);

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
} TidepoolChunk;

/// Returns whether to go on to the next chunk.
typedef bool (*TidepoolChunkFunction)(void* context, const TidepoolChunk* chunk);

/// Shows `function` an ephemeral table's own memory, in id order, to read only. It fails first if a column
/// has another type or is nullable. Inside `function`, frames and writes to frame state are refused.
TidepoolCode tidepool_each_chunk(TidepoolDatabase* database, const char* table, const TidepoolColumn* columns,
                                 size_t column_count, TidepoolChunkFunction function, void* context);

#ifdef __cplusplus
}
#endif
// NOLINTEND
