// The answer to each request of the page. They run on the server's threads, and reach the database by
// errands.
#pragma once

#include <nlohmann/json.hpp>

#include "src/compiler/driver/compilation.h"
#include "src/inspector/mailbox.h"
#include "tidepool/inspector.h"

namespace tidepool::inspector {

using Json = nlohmann::json;

struct Request {
  /// A member that is missing or of another type throws.
  const Json& body;
  const InspectorOptions& options;
  Mailbox& mailbox;

  std::string text(const char* name) const { return body.at(name).get<std::string>(); }
  /// As of the last reload.
  Result<std::shared_ptr<const compiler::Compilation>> compilation() const;
  Status check_may_write() const;
};

Result<TableIndex> find_table(const Catalog& catalog, const std::string& name);
/// An id comes as text, since a number of JavaScript's cannot hold every one.
Result<std::int64_t> id_in(const Request& request, const char* name);
/// Null, or text that ends in "..." if it is cut to `most` bytes.
Json cell_text(const Catalog& catalog, const Type& type, const std::byte* cell, std::size_t most);

// In overview.cc.
Result<Json> describe_schema(const Request& request);
Result<Json> describe_state(const Request& request);
Result<Json> describe_frames(const Request& request);
Result<Json> describe_schedule(const Request& request);
Result<Json> describe_memory(const Request& request);
Result<Json> control(const Request& request);

// In browsing.cc.
/// The numbers that a map can show, such as "at.x".
std::vector<std::string> axes_of(const Catalog& catalog, const TableInfo& table);
Result<Json> list_rows(const Request& request);
Result<Json> list_points(const Request& request);

// In entities.cc.
Result<Json> describe_entity(const Request& request);
Result<Json> edit_cell(const Request& request);

// In console.cc.
Result<Json> run_statement(const Request& request);
Result<Json> explain_statement(const Request& request);
Result<Json> complete_statement(const Request& request);

}  // namespace tidepool::inspector
