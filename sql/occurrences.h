// What each name in a schema's text stands for. The binder notes it for editors, errors or not.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "sql/span.h"

namespace tidepool::sql {

struct Declarations;

struct Occurrence {
  /// Where the name is declared, which is itself an occurrence. The overloads of a function share the first.
  Span definition;
  /// Of the value here, or the table of a row. Otherwise empty.
  std::string type;
};

struct Occurrences {
  std::map<Span, Occurrence> by_place;
  /// Null if an import could not be read.
  std::shared_ptr<const Declarations> declarations;
};

}  // namespace tidepool::sql
