// What every game needs, which a generated header includes. csv.h, maths.h, prepare.h and the headers for
// other threads are apart.
#pragma once

#if __cplusplus < 202002L && (!defined(_MSVC_LANG) || _MSVC_LANG < 202002L)
#error "Tidepool needs C++20: pass -std=c++20, or set cpp_std in Meson"
#endif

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
