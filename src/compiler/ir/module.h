// A whole schema as loop programs: all that the C++ emitter is given.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/compiler/ir/loop.h"
#include "tidepool/detail/view_code.h"

namespace tidepool::loop {

/// How many rows a query gives.
enum class ResultShape : std::uint8_t { many, one, optional };

/// A query, command or system.
struct Routine {
  Program program;
  /// For a query, with what it reads if it is declared.
  ResultShape shape = ResultShape::many;
  std::vector<Access> access;
  /// For a system with a `when`.
  std::optional<Program> condition;
  /// For a system of the schema: its plan, without the word on fusion, which the schedule decides.
  std::string schedule_text;
};

struct Constant {
  std::string name;
  Type type;
  /// As in ColumnInfo::default_value.
  std::optional<std::vector<std::uint8_t>> value;
  std::string comment = {};
};

/// An `extern fn`.
struct Extern {
  std::string name;
  Record arguments;
  Type result;
  /// As in "game.tide:4:11".
  std::string location;
  std::string comment;

  std::string signature(const Catalog& catalog) const {
    return signature_of(catalog, name, arguments, {{"", result}});
  }
};

struct IndexFilter {
  TableIndex table = 0;
  std::uint32_t index = 0;
  /// Its arguments are the table's record.
  Program program;
};

struct View {
  struct Functions {
    Program output;
    std::optional<Program> test;
  };

  /// Its functions have no code, which is here for each step.
  detail::ViewCode code;
  std::vector<Functions> functions;
};

/// The systems are in the order of the catalog's.
struct Module {
  Catalog catalog;
  std::vector<Constant> constants;
  std::vector<Program> functions;
  std::vector<IndexFilter> index_filters;
  std::vector<View> views;
  std::vector<Routine> queries;
  std::vector<Routine> commands;
  std::vector<Routine> systems;
  std::vector<Extern> externs = {};
  /// As in sql::Schema.
  std::map<std::string, std::string> comments = {};
};

}  // namespace tidepool::loop
