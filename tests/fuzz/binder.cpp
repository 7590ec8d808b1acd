#include "tests/fuzz/binder.hpp"

#include "tests/fuzz/walk.hpp"

namespace muster::fuzz {
namespace {

using namespace runtime;

struct Binder {
  const Known& known;
  ShardId shards;
  std::optional<ShardId> home;

  void operator()(auto& value) { visit_parts(value, *this); }
  void operator()(std::string& name) { home = home.value_or(shard_of_queue(name, shards)); }

  void operator()(JobId& id) {
    if (id.nonce == 0 && !known.ids.empty()) id = known.ids[id.number % known.ids.size()];
    home = home.value_or(id.shard % shards);
  }

  void operator()(JobRef& ref) {
    if (ref.id.nonce == 0 && ref.fence && !known.tokens.empty()) {
      const JobRef& token = known.tokens[ref.id.number % known.tokens.size()];
      const auto back = static_cast<std::uint64_t>(*ref.fence);
      ref = {token.id, Fence{static_cast<std::uint64_t>(*token.fence) - back}};
    }
    (*this)(ref.id);
  }
};

}  // namespace

ShardId bind_jobs(Command& command, const Known& known, ShardId shards) {
  Binder binder{known, shards};
  binder(command);
  return binder.home.value_or(0);
}

}  // namespace muster::fuzz
