#pragma once

// What the HTTP port answers. Its functions throw `Problem`.

#include "gateways/http/step.hpp"

namespace muster::http {

/// Refuses a request that a web page elsewhere may have caused. It needs no body.
void check_provenance(const Request& request, bool has_tokens);

/// Whether it is for anyone: it shows nothing of the jobs, and brings no body.
bool is_public(const Request& request);

Step first_step(const Request& request);

}  // namespace muster::http
