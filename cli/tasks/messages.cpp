#include "cli/tasks/messages.hpp"

#include "runtime/model/encoder.hpp"

namespace muster::runtime {

MUSTER_ENCODE(muster::cli::ToWorker);
MUSTER_ENCODE(muster::cli::FromWorker);

}  // namespace muster::runtime
