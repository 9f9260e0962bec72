// What a statement's handle holds.
#pragma once

#include <map>

#include "src/c/session.h"
#include "src/compiler/driver/loose_statements.h"

struct TidepoolStatement {
  std::shared_ptr<tidepool::c::LastFailure> failure;
  std::weak_ptr<tidepool::c::Session> session;
  tidepool::PreparedStatement prepared;
  std::vector<std::string> types = {};
  tidepool::ResultRows rows = {};
  /// The cells that have been asked for as text, by row and column.
  std::map<std::pair<std::size_t, std::size_t>, std::string> texts = {};
  /// An observer or a subscriber may finalize it while it runs. The run then frees it.
  bool is_running = false;
  bool is_finalized = false;
};
