#pragma once

#include <memory>

#include "tls/certificate.hpp"

namespace muster::gateway {

using tls::Certificate;
struct WireProtocol;

WireProtocol over_tls(const WireProtocol& plain, std::shared_ptr<const Certificate> certificate);

}  // namespace muster::gateway
