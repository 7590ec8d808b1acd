#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "actors/pool/slot.hpp"
#include "muster/supervisors/spec.hpp"

namespace muster::actors {

/// A slot's id in the tree.
inline std::string slot_id(std::uint32_t number) { return "slot-" + std::to_string(number); }

using SlotSpecs = std::function<supervisors::ChildSpec(std::uint32_t number)>;

/// The child of a pool that has its supervisor add and remove slots, as the coordinator wants them.
supervisors::ChildSpec scaler_spec(std::shared_ptr<const SlotSettings> settings, SlotSpecs slots);

}  // namespace muster::actors
