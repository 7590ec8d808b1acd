#include "api/process/messages.hpp"

#include "runtime/model/encoder.hpp"

namespace muster::runtime {

MUSTER_ENCODE(muster::detail::FromChild);

}  // namespace muster::runtime
