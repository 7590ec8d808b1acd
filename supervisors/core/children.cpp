#include "supervisors/core/children.hpp"

#include <utility>

namespace muster::supervisors {

void Children::add(ChildPtr child) {
  const std::string& id = child->spec().id;
  by_id_[id] = in_order_.insert(in_order_.end(), std::move(child));
}

void Children::remove(const Child& child) {
  child.listing().remove();
  by_actor_.erase(child.actor_id());
  in_order_.erase(by_id_.extract(child.spec().id).mapped());
}

void Children::reindex(Child& child, std::uint64_t previous_actor_id) {
  by_actor_.erase(previous_actor_id);
  by_actor_[child.actor_id()] = child.shared_from_this();
}

ChildPtr Children::find(const std::string& id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : *found->second;
}

ChildPtr Children::find(const ActorRef& actor) const {
  const auto found = by_actor_.find(actor.id());
  return found == by_actor_.end() ? nullptr : found->second;
}

std::vector<ChildPtr> Children::all() const { return {in_order_.begin(), in_order_.end()}; }

std::vector<ChildPtr> Children::group_of(const ChildPtr& child, Strategy strategy) const {
  switch (strategy) {
    case Strategy::one_for_one: return {child};
    case Strategy::one_for_all: return all();
    case Strategy::rest_for_one: return {by_id_.at(child->spec().id), in_order_.end()};
  }
  return {};
}

}  // namespace muster::supervisors
