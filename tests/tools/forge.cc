// The functions that forge.tide leaves to its host.
#include "forge.tide.h"

std::int32_t forge::purity(Metal metal) { return metal == Metal::gold ? 24 : 1; }
