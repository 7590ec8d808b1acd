#pragma once

#include <map>
#include <string>

#include "runtime/shard/state_store.hpp"

namespace muster::runtime::test {

using Pairs = std::map<std::string, std::string>;

Pairs read_all(StateStore& store);

/// Works out a shard's counts, indexes and timers afresh from its stored rows, and throws
/// `std::logic_error` if the stored ones differ, or if a row is stored that nothing refers to.
void audit(const Pairs& pairs);

}  // namespace muster::runtime::test
