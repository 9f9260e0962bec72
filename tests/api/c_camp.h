// Opens camp.tide for the C API's tests, and shortens the calls that they repeat.
#pragma once

#include <doctest/doctest.h>

#include <cstring>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "camp.tide.h"
#include "src/base/files.h"
#include "tidepool/c.h"

namespace tidepool::testing::c_api {

using Statement = std::unique_ptr<TidepoolStatement, decltype(&tidepool_finalize)>;
using Fields = std::vector<TidepoolField>;

inline TidepoolValue integer(std::int64_t value) { return {TIDEPOOL_INTEGER, value}; }
inline TidepoolValue real(double value) { return {.kind = TIDEPOOL_DOUBLE, .real = value}; }
inline TidepoolValue handle(TidepoolHandle value) { return {.kind = TIDEPOOL_HANDLE, .handle = value}; }
inline TidepoolValue text(std::string_view value, TidepoolValueKind kind = TIDEPOOL_TEXT) {
  return {.kind = kind, .bytes = value.data(), .size = value.size()};
}
inline std::string bytes_of(const TidepoolValue& value) { return {value.bytes, value.size}; }
inline bool is_same(TidepoolHandle a, TidepoolHandle b) {
  return a.id == b.id && a.generation == b.generation;
}

/// Passes a C callback on to the lambda that is its context.
template <class Function, class Result, class... Arguments>
Result relay(void* context, Arguments... arguments) {
  return (*static_cast<Function*>(context))(arguments...);
}

/// Making one runs the rest of its test case twice: on the interpreter, and on generated code.
class Game {
 public:
  Game() {
    SUBCASE("interpreted") {
      const std::string schema = *read_file(TIDEPOOL_SOURCE_DIR "/tests/api/camp.tide");
      must(tidepool_open(schema.c_str(), nullptr, &db));
    }
    SUBCASE("generated") {
      generated.emplace(*camp::Database::open());
      must(tidepool_wrap(&*generated, &db));
    }
  }
  Game(const Game&) = delete;
  Game& operator=(const Game&) = delete;
  ~Game() { tidepool_close(db); }

  void must(TidepoolCode code) const { REQUIRE_MESSAGE(code == TIDEPOOL_OK, message()); }
  std::string message() const { return tidepool_failure_message(db); }
  /// Checks a call's code, and that its message has this piece.
  void fails(TidepoolCode actual, TidepoolCode expected, const std::string& piece) const {
    CHECK_MESSAGE((actual == expected && message().find(piece) != std::string::npos), "wanted ", expected,
                  " `", piece, "`, and got ", actual, " `", message(), "`");
  }

  Statement prepare(const char* source) const {
    const TidepoolPrepareOptions options{.size = sizeof(options), .allow_writes = true, .allow_systems = 1};
    TidepoolStatement* statement = nullptr;
    must(tidepool_prepare(db, source, &options, &statement));
    return {statement, tidepool_finalize};
  }
  /// The first column of a statement's rows, with spaces between them.
  std::string ask(const char* source) const {
    const Statement statement = prepare(source);
    must(tidepool_run(statement.get()));
    std::string all;
    for (std::size_t row = 0; row < tidepool_row_count(statement.get()); ++row) {
      const char* cell = nullptr;
      must(tidepool_get_text(statement.get(), row, 0, &cell, nullptr));
      all.append(row == 0 ? "" : " ").append(cell);
    }
    return all;
  }
  std::uint64_t digest() const {
    std::uint64_t value = 0;
    must(tidepool_digest(db, &value));
    return value;
  }

  TidepoolCode try_spawn(const char* table, const Fields& fields, TidepoolHandle* entity = nullptr) const {
    const TidepoolRow row{table, fields.data(), fields.size()};
    return tidepool_spawn(db, &row, 1, entity);
  }
  TidepoolHandle spawn(const char* table, const Fields& fields = {}) const {
    TidepoolHandle entity{};
    must(try_spawn(table, fields, &entity));
    return entity;
  }
  TidepoolCode attach(TidepoolHandle entity, const char* table, const Fields& fields = {}) const {
    const TidepoolRow row{table, fields.data(), fields.size()};
    return tidepool_attach(db, entity, &row);
  }
  TidepoolCode write(TidepoolHandle entity, const char* table, const Fields& fields) const {
    const TidepoolRow row{table, fields.data(), fields.size()};
    return tidepool_write(db, entity, &row);
  }
  TidepoolCode send(const char* table, const Fields& fields) const {
    const TidepoolRow row{table, fields.data(), fields.size()};
    return tidepool_send(db, &row);
  }
  TidepoolValue read(TidepoolHandle entity, const char* table, const char* column) const {
    TidepoolValue value{};
    must(tidepool_read(db, entity, table, column, &value));
    return value;
  }
  bool is_alive(TidepoolHandle entity, const char* domain = "Folk") const {
    bool answer = false;
    must(tidepool_is_alive(db, entity, domain, &answer));
    return answer;
  }

  using SystemBody = std::function<TidepoolCode(const TidepoolTime*)>;
  TidepoolCode add_system(TidepoolSystem options, const std::vector<TidepoolAccess>& manifest,
                          SystemBody body) {
    options.size = sizeof(options);
    options.manifest = manifest.data();
    options.manifest_count = manifest.size();
    return tidepool_add_system(db, &options, relay<SystemBody>, &bodies_.emplace_back(std::move(body)));
  }

  std::optional<camp::Database> generated;
  TidepoolDatabase* db = nullptr;

 private:
  std::list<SystemBody> bodies_;
};

}  // namespace tidepool::testing::c_api
