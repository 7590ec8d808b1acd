#include "tests/runtime/simulation/rules/orders.hpp"

#include "tests/runtime/simulation/rules/ledger.hpp"

namespace muster::simulation {

Orders::Order& Orders::place(Role role) {
  std::string name = fmt::format("{}{}", static_cast<char>(role), orders_.size());
  return orders_.emplace_back(Order{padded(world_, plan_, std::move(name))});
}

void Orders::audit(const Chronicle& chronicle, const TopicRules& topics) const {
  for (const Order& order : orders_) {
    const bool is_record = role_of(order.body) == Role::record;
    const std::size_t copies =
        is_record ? topics.copies_of(order.body) : chronicle.copies_of(order.body);
    std::optional<bool> accepted = order.accepted;
    if (order.finish) {
      const Life& life = chronicle.at(order.finish->id);
      if (!life.vanished())
        accepted = life.row.result.bytes == signature(order.finish->fence.value_or(Fence{}));
    }
    const char* what = is_record ? "record" : "job";
    require(copies <= 1, "{} {} was added twice", what, order.name());
    require(copies == 0 || accepted != false, "{} {} was refused, and yet added", what,
            order.name());
    require(copies == 1 || accepted != true || order.may_merge, "{} {} is lost", what,
            order.name());
  }
}

}  // namespace muster::simulation
