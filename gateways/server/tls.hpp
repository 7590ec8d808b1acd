#pragma once

#include <memory>

#include "tls/certificate.hpp"

namespace muster::gateway {

using tls::Certificate;
struct Dialect;

Dialect over_tls(const Dialect& plain, std::shared_ptr<const Certificate> certificate);

}  // namespace muster::gateway
