#include "actors/cluster/tree_requests.hpp"

#include "actors/entropy.hpp"

namespace muster::actors {

using namespace runtime;

void TreeRequests::start(std::shared_ptr<TreeRequest> request, Links& links, Instant now) {
  const std::uint64_t number = draw_entropy();
  for (const auto& [node, worker] : links.peers()) {
    if (!node_name(node).starts_with(request->node_prefix_)) continue;
    request->awaited_[node] = worker;
    links.send(node, TreeQuestion{number, request->restart_});
  }
  request->deadline_ = now + Millis{1500};
  if (!request->awaited_.empty()) open_[number] = std::move(request);
}

void TreeRequests::answered(NodeId node, TreeAnswer answer) {
  const auto slot = open_.find(answer.number);
  if (slot == open_.end()) return;
  TreeRequest& request = *slot->second;
  if (const auto asked = request.awaited_.extract(node))
    request.answers_[node] = {asked.mapped(), std::move(answer)};
  if (request.awaited_.empty()) open_.erase(slot);
}

void TreeRequests::expire(Instant now) {
  std::erase_if(open_, [&](const auto& slot) { return slot.second->deadline_ <= now; });
}

}  // namespace muster::actors
