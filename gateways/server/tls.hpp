#pragma once

#include <memory>

#include "actors/tls/certificate.hpp"

namespace muster::resp {

using actors::Certificate;
struct Dialect;

Dialect over_tls(const Dialect& plain, std::shared_ptr<const Certificate> certificate);

}  // namespace muster::resp
