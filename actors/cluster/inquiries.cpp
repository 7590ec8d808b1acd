#include "actors/cluster/inquiries.hpp"

#include "actors/entropy.hpp"

namespace muster::actors {

using namespace runtime;

void Inquiries::start(std::shared_ptr<Inquiry> inquiry, Links& links, Instant now) {
  const std::uint64_t number = draw_entropy();
  for (const auto& [node, worker] : links.peers()) {
    if (!node_name(node).starts_with(inquiry->node_prefix_)) continue;
    inquiry->awaited_[node] = worker;
    links.send(node, TreeQuestion{number, inquiry->restart_});
  }
  inquiry->deadline_ = now + Millis{1500};
  if (!inquiry->awaited_.empty()) open_[number] = std::move(inquiry);
}

void Inquiries::answered(NodeId node, TreeAnswer answer) {
  const auto slot = open_.find(answer.number);
  if (slot == open_.end()) return;
  Inquiry& inquiry = *slot->second;
  if (const auto asked = inquiry.awaited_.extract(node))
    inquiry.findings_[node] = {asked.mapped(), std::move(answer)};
  if (inquiry.awaited_.empty()) open_.erase(slot);
}

void Inquiries::expire(Instant now) {
  std::erase_if(open_, [&](const auto& slot) { return slot.second->deadline_ <= now; });
}

}  // namespace muster::actors
