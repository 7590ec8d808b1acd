#include "tests/fuzz/script.hpp"

#include "runtime/model/encoder.hpp"

namespace muster::runtime {
MUSTER_ENCODE(fuzz::Script);
}
