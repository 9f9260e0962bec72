// The failure half of Status, kept out of line so that callers stay small.
#include "tidepool/status.h"

#include <cstdio>
#include <cstdlib>

namespace tidepool {

struct Status::Failure {
  Code code;
  std::string message;
  std::string name;
};

std::string_view to_string(Code code) {
  switch (code) {
    case Code::ok: return "ok";
    case Code::invalid_argument: return "invalid_argument";
    case Code::not_found: return "not_found";
    case Code::already_exists: return "already_exists";
    case Code::stale_handle: return "stale_handle";
    case Code::constraint: return "constraint";
    case Code::overflow: return "overflow";
    case Code::division_by_zero: return "division_by_zero";
    case Code::out_of_range: return "out_of_range";
    case Code::requirement_failed: return "requirement_failed";
    case Code::refused: return "refused";
    case Code::schedule: return "schedule";
    case Code::compile: return "compile";
    case Code::out_of_memory: return "out_of_memory";
    case Code::busy: return "busy";
    case Code::io: return "io";
    case Code::corrupt: return "corrupt";
    case Code::incompatible: return "incompatible";
    case Code::conflict: return "conflict";
    case Code::limit_exceeded: return "limit_exceeded";
    case Code::interrupted: return "interrupted";
    case Code::exception: return "exception";
  }
  return "unknown";
}

Status::Status(Code code, std::string message, std::string name)
    : failure_(code == Code::ok ? nullptr : new Failure{code, std::move(message), std::move(name)}) {}

Status::Status(const Status& other) : failure_(other.ok() ? nullptr : new Failure(*other.failure_)) {}

void Status::release() { delete failure_; }

Code Status::code() const { return ok() ? Code::ok : failure_->code; }

const std::string& Status::message() const {
  static const std::string none;
  return ok() ? none : failure_->message;
}

std::string_view Status::name() const {
  return ok() || failure_->name.empty() ? to_string(code()) : std::string_view(failure_->name);
}

Status detail::no_value() {
  return {Code::invalid_argument, "a Result was made from a success, which has no value; return the value"};
}

void detail::abort_on_missing_value(const Status& status) {
  std::fprintf(stderr, "tidepool: read the value of a failed Result: %s\n", status.message().c_str());
  std::abort();
}

}  // namespace tidepool
