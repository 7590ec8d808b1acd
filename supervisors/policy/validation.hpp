#pragma once

#include <optional>
#include <string>

#include "muster/supervisors/spec.hpp"

namespace muster::supervisors {

/// The first rule that a spec breaks.
struct SpecError {
  /// The child at fault; empty if it is the supervisor, or a child with no id.
  std::string id;
  std::string reason;
};

[[nodiscard]] std::optional<SpecError> validate(const SupervisorSpec& spec);
[[nodiscard]] std::optional<SpecError> validate(const ChildSpec& child,
                                                const SupervisorSettings& supervisor);

}  // namespace muster::supervisors
