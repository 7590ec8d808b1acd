// Joins the target that MUSTER_FUZZ_TARGET names to libFuzzer.

#include <cstddef>
#include <cstdint>

#include "tests/fuzz/script.hpp"
#include "tests/fuzz/targets.hpp"

namespace muster::fuzz {

const bool scripts_have_messages = MUSTER_FUZZ_MESSAGES;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  MUSTER_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}

}  // namespace muster::fuzz
