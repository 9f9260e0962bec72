// The last frames, as a chart and as a trace.
#pragma once

#include <string>

#include "src/runtime/scheduler/frame_log.h"

namespace tidepool::report {

/// `shape` is any report of the same database. Empty if no frame has run.
std::string timeline_as_html(const detail::FrameLog& log, const FrameReport& shape);
std::string timeline_as_trace(const detail::FrameLog& log, const FrameReport& shape);

}  // namespace tidepool::report
