#include "runtime/model/encoder.hpp"
#include "runtime/replication/message.hpp"
#include "runtime/replication/replica/rollback_detector.hpp"

namespace muster::runtime {

MUSTER_ENCODE(Configuration);
MUSTER_ENCODE(std::vector<Server>);
MUSTER_ENCODE(LogEntry);
MUSTER_ENCODE(LogHead);
MUSTER_ENCODE(Envelope);
MUSTER_ENCODE(Marks);
MUSTER_ENCODE(std::vector<KeyValue>);

}  // namespace muster::runtime
