// The maths functions that Tidepool computes itself. A line here gives one its name in the language, its
// place in loop programs, and its scalar and vector forms in both back ends. src/base/maths.cc has their
// series.
#pragma once

/// The name, the number of operands, and their kinds.
#define TIDEPOOL_MATHS_FUNCTIONS(X) \
  X(sin, 1, Floats)                 \
  X(cos, 1, Floats)                 \
  X(tan, 1, Floats)                 \
  X(asin, 1, Floats)                \
  X(acos, 1, Floats)                \
  X(atan, 1, Floats)                \
  X(exp, 1, Floats)                 \
  X(log, 1, Floats)                 \
  X(log2, 1, Floats)                \
  X(atan2, 2, Floats)               \
  X(pow, 2, Floats)
