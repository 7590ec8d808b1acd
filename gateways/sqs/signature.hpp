#pragma once

// AWS Signature Version 4, in a request's headers or in a presigned URL. No fault quotes a secret
// or a signature.

#include <chrono>
#include <optional>
#include <string>

#include "gateways/web/message.hpp"
#include "runtime/model/time.hpp"

namespace muster::sqs {

/// What a request says of its signature.
struct Signature {
  std::string key;
  std::string day;
  std::string region;
  std::string service;
  std::string time;
  std::string headers;  ///< The names of those that it covers, between semicolons.
  std::string value;
  std::optional<std::string> expires;  ///< Of a presigned URL.
};

/// Nothing if the request has none, or one without a whole credential. It needs no body.
std::optional<Signature> find_signature(const web::Request& request);

// These throw `Fault`.
/// Whatever can be checked without the secret and the body.
void check_claims(const Signature& signature, const web::Request& request, runtime::WallTime now);
void verify(const Signature& signature, const web::Request& request, const std::string& secret);

}  // namespace muster::sqs
