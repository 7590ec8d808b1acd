#include "runtime/model/cluster/entry.hpp"
#include "runtime/model/command.hpp"
#include "runtime/model/encoder.hpp"
#include "runtime/model/operation.hpp"
#include "runtime/model/reply.hpp"

namespace muster::runtime {

MUSTER_ENCODE(std::uint64_t);
MUSTER_ENCODE(std::string);
MUSTER_ENCODE(Letter);
MUSTER_ENCODE(FollowUp);
MUSTER_ENCODE(Message);
MUSTER_ENCODE(Entry);
MUSTER_ENCODE(Roster);
MUSTER_ENCODE(Command);
MUSTER_ENCODE(std::vector<Command>);
MUSTER_ENCODE(std::vector<Reply>);

template FeatureLevel level_of(const Operation&);

}  // namespace muster::runtime
