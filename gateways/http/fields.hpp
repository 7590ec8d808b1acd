#pragma once

#include "gateways/http/form.hpp"
#include "gateways/http/value.hpp"
#include "protocol/json/json.hpp"

namespace muster::http {

/// The command that these fields spell. Only their types are checked here: the command judges their
/// values. `trace` is the traceparent of the jobs that name none. Throws `Problem`.
Words fill_in(const Form& form, Members fields, std::string_view trace);

}  // namespace muster::http
