// What every game needs, which a generated header includes. csv.h, prepare.h and the headers for other
// threads are apart.
#pragma once

#include "tidepool/binding.h"
#include "tidepool/database.h"
#include "tidepool/date_time.h"
#include "tidepool/guid.h"
#include "tidepool/handle.h"
#include "tidepool/inline_string.h"
#include "tidepool/nullable.h"
#include "tidepool/random.h"
#include "tidepool/scaled.h"
#include "tidepool/status.h"
