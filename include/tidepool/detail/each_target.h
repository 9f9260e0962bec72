// Has Highway compile the generated file named by HWY_TARGET_INCLUDE once for each vector target. It has no
// guard, since that file includes it each time.

// Every target costs compile time. Leave out those that add nothing over a neighbour, and those whose
// vectors have no fixed size.
#ifndef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_AVX3_DL | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

// On any other target, only scalar loops run.
#define TIDEPOOL_HAS_LANES \
  (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128 && !HWY_HAVE_SCALABLE && HWY_HAVE_FLOAT64)

#ifdef HWY_TARGET_INCLUDE
#include <hwy/foreach_target.h>
#elif !defined(HWY_COMPILE_ONLY_STATIC)
#pragma message("Tidepool: add the generated files' folder to the include path to use the best vector unit")
#define HWY_COMPILE_ONLY_STATIC
#endif
