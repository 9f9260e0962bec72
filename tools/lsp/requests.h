// The answer to each kind of request, from its parameters.
#pragma once

#include "tools/lsp/positions.h"
#include "tools/lsp/workspace.h"

namespace tidepool::lsp {

/// What a request's document and position point at.
struct Cursor {
  Cursor(Workspace& workspace, const Json& parameters);

  const sql::Sources& sources() const { return document.analysis.sources(); }

  std::string path;
  Document document;
  std::uint32_t offset = 0;
  /// The word there, and the name that declares what it stands for. Either may be empty.
  sql::Span word;
  sql::Span definition;
};

std::string document_path(const Json& parameters);

// In navigation.cc.
Result<Json> find_definition(Workspace& workspace, const Json& parameters);
Result<Json> find_references(Workspace& workspace, const Json& parameters);
Result<Json> prepare_rename(Workspace& workspace, const Json& parameters);
Result<Json> rename(Workspace& workspace, const Json& parameters);

// In hints.cc.
Result<Json> hover(Workspace& workspace, const Json& parameters);
Result<Json> complete(Workspace& workspace, const Json& parameters);

// In symbols.cc.
Result<Json> list_document_symbols(Workspace& workspace, const Json& parameters);
Result<Json> list_workspace_symbols(Workspace& workspace, const Json& parameters);

}  // namespace tidepool::lsp
