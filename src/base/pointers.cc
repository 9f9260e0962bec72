// The count of a shared object's owners.
#include "tidepool/detail/pointers.h"

namespace tidepool::detail {

void ShareCount::join() { __atomic_add_fetch(&owners, 1, __ATOMIC_RELAXED); }

void ShareCount::leave() {
  if (__atomic_sub_fetch(&owners, 1, __ATOMIC_ACQ_REL) == 0) destroy(this);
}

}  // namespace tidepool::detail
