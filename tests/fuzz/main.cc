// libFuzzer's entry points. TIDEPOOL_FUZZ names the target.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "tests/fuzz/rewording.h"
#include "tests/fuzz/targets.h"

namespace {

const tidepool::fuzz::Target& chosen_target() {
  const char* name = std::getenv("TIDEPOOL_FUZZ");
  for (const tidepool::fuzz::Target& target : tidepool::fuzz::kTargets) {
    if (name != nullptr && target.name == name) return target;
  }
  std::fputs("set TIDEPOOL_FUZZ to the name of a folder in tests/fuzz/inputs\n", stderr);
  std::_Exit(2);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  static const tidepool::fuzz::Target& target = chosen_target();
  target.run({reinterpret_cast<const char*>(bytes), size});
  return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* bytes, std::size_t size, std::size_t most);

// Few changes of bytes leave source text valid, so half of those to it are changes of words.
extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* bytes, std::size_t size, std::size_t most,
                                               unsigned seed) {
  static const bool takes_source = chosen_target().takes_source;
  if (!takes_source || seed % 2 == 0) return LLVMFuzzerMutate(bytes, size, most);
  return tidepool::fuzz::reword({reinterpret_cast<const char*>(bytes), size}, seed)
      .copy(reinterpret_cast<char*>(bytes), most);
}
