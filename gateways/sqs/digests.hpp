#pragma once

#include <string>
#include <string_view>

namespace muster::sqs {

std::string to_hex(std::string_view bytes);

// In lower-case hex.
std::string md5_of(std::string_view bytes);
std::string sha256_of(std::string_view bytes);

/// HMAC-SHA256, as bytes.
std::string hmac_of(std::string_view key, std::string_view text);

std::string new_request_id();

}  // namespace muster::sqs
