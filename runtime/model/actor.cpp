#include "runtime/model/actor.hpp"

#include "runtime/model/random.hpp"

namespace muster::runtime {

std::uint64_t host_weight(std::uint64_t keeper, std::uint64_t key_hash) {
  return Random{Random{keeper}.next() ^ key_hash}.next();
}

}  // namespace muster::runtime
