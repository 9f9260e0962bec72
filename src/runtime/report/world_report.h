// The sections of a report that describe an open database.
#pragma once

#include <string>

#include "tidepool/report.h"

namespace tidepool::report {

/// HTML for the last frames, if any have run, and for the tables.
std::string world_sections(const Database& database);
/// The second of those, and each phase with the order and the plans of its systems.
std::string tables_section(const Database& database);
std::string schedule_section(const Database& database);

}  // namespace tidepool::report
