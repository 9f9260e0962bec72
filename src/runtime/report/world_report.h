// The sections of a report that describe an open database.
#pragma once

#include <string>

#include "tidepool/report.h"

namespace tidepool::report {

/// HTML for the last frames, if any have run, and for the tables.
std::string world_sections(const Database& database);

}  // namespace tidepool::report
