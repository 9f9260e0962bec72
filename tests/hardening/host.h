// Opens host.tide on either back end.
#pragma once

#include "host.tide.h"
#include "tests/support/schemas.h"

namespace tidepool::testing {

inline const std::shared_ptr<const compiler::Compilation>& host_schema() {
  static const std::shared_ptr<const compiler::Compilation> kSchema =
      compile_file("tests/hardening/host.tide");
  return kSchema;
}

inline Database open_host(bool is_interpreted, const Options& options = {}) {
  if (is_interpreted) return *compiler::open_interpreted(host_schema(), options);
  return *host::Database::open(options);
}

inline bool says(const Status& status, std::string_view piece) {
  return status.message().find(piece) != std::string::npos;
}

}  // namespace tidepool::testing
