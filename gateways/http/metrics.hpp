#pragma once

#include "gateways/http/step.hpp"

namespace muster::http {

/// Answers /metrics. docs/monitoring.md lists them.
Step gather_metrics();

}  // namespace muster::http
