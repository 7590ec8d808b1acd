#include "gateways/sqs/signature.hpp"

#include <openssl/crypto.h>

#include <algorithm>

#include "gateways/sqs/digests.hpp"
#include "gateways/sqs/fault.hpp"
#include "gateways/sqs/limits.hpp"
#include "gateways/sqs/text.hpp"
#include "runtime/model/text.hpp"

namespace muster::sqs {
namespace {

constexpr std::string_view algorithm = "AWS4-HMAC-SHA256";
constexpr std::string_view scope_end = "aws4_request";

/// Without spaces at its ends, or several in a row.
std::string squeezed(std::string_view text) {
  std::string words;
  for (const std::string_view word : split(text, ' ')) {
    if (!word.empty()) words.append(words.empty() ? "" : " ").append(word);
  }
  return words;
}

std::string uri_encoded(std::string_view text, std::string_view kept = "-_.~") {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string encoded;
  for (const char byte : text) {
    if (is_word({&byte, 1}, 1, kept)) {
      encoded += byte;
    } else {
      encoded += {'%', digits[byte >> 4 & 15], digits[byte & 15]};
    }
  }
  return encoded;
}

/// The parts of `Authorization`, under the names that a presigned URL has for them.
web::Pairs parts_of_header(const web::Request& request) {
  const std::string_view header = request.header("Authorization");
  const std::size_t space = std::min(header.find(' '), header.size());
  web::Pairs parts{{"X-Amz-Algorithm", std::string{header.substr(0, space)}},
                   {"X-Amz-Date", std::string{request.header("X-Amz-Date")}}};
  for (const std::string_view part : split(header.substr(space), ',')) {
    const std::size_t sign = part.find('=');
    if (sign != std::string_view::npos)
      parts.emplace_back("X-Amz-" + squeezed(part.substr(0, sign)),
                         squeezed(part.substr(sign + 1)));
  }
  return parts;
}

/// Reads 20270314T070000Z.
std::optional<runtime::WallTime> time_of(std::string text) {
  if (text.size() != 16) return std::nullopt;
  text.insert(13, ":").insert(11, ":").insert(6, "-").insert(4, "-");
  return runtime::parse_time(text);
}

std::string canonical_query(const web::Request& request) {
  web::Pairs pairs;
  for (const auto& [name, value] : request.query()) {
    if (name != "X-Amz-Signature") pairs.emplace_back(uri_encoded(name), uri_encoded(value));
  }
  std::sort(pairs.begin(), pairs.end());
  std::string query;
  for (const auto& [name, value] : pairs)
    query.append(query.empty() ? "" : "&").append(name).append("=").append(value);
  return query;
}

std::string canonical_request(const Signature& signature, const web::Request& request) {
  std::string text = request.method + '\n' + uri_encoded(request.path(), "-_.~/") + '\n' +
                     canonical_query(request) + '\n';
  for (const std::string_view wanted : split(signature.headers, ';')) {
    text.append(wanted);
    char separator = ':';
    for (const auto& [name, value] : request.headers) {
      if (runtime::equal_ignoring_case(name, wanted))
        text += std::exchange(separator, ',') + squeezed(value);
    }
    text += '\n';
  }
  return text + '\n' + signature.headers + '\n' + sha256_of(request.body);
}

}  // namespace

std::optional<Signature> find_signature(const web::Request& request) {
  const bool presigned = request.header("Authorization").empty();
  const web::Pairs parts = presigned ? request.query() : parts_of_header(request);
  const auto part = [&parts](std::string_view name) {
    const auto found = std::ranges::find(parts, name, &web::Pairs::value_type::first);
    return found != parts.end() ? found->second : std::string{};
  };
  const std::string credential = part("X-Amz-Credential");
  const std::vector<std::string_view> scope = split(credential, '/');
  if (part("X-Amz-Algorithm") != algorithm || scope.size() != 5 || scope[4] != scope_end)
    return std::nullopt;
  return Signature{.key = std::string{scope[0]},
                   .day = std::string{scope[1]},
                   .region = std::string{scope[2]},
                   .service = std::string{scope[3]},
                   .time = part("X-Amz-Date"),
                   .headers = part("X-Amz-SignedHeaders"),
                   .value = part("X-Amz-Signature"),
                   .expires = presigned ? std::optional{part("X-Amz-Expires")} : std::nullopt};
}

void check_claims(const Signature& signature, const web::Request& request, runtime::WallTime now) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw Fault{codes::bad_signature, rule};
  };
  const std::vector<std::string_view> covered = split(signature.headers, ';');
  require(std::ranges::adjacent_find(covered, std::greater_equal{}) == covered.end() &&
              std::ranges::all_of(covered,
                                  [](std::string_view name) {
                                    return std::ranges::none_of(
                                        name, [](char byte) { return byte >= 'A' && byte <= 'Z'; });
                                  }),
          "SignedHeaders must be in lower case and in order");
  require(std::ranges::count(covered, "host") > 0, "the signature must cover Host");
  // Or whoever sees one request could have its body run as another action.
  require(request.header("X-Amz-Target").empty() || std::ranges::count(covered, "x-amz-target") > 0,
          "the signature must cover X-Amz-Target");
  require(signature.service == "sqs" || signature.service == "sns",
          "the credential must be for the service sqs or sns");
  const auto time = time_of(signature.time);
  require(time && signature.time.substr(0, 8) == signature.day,
          "X-Amz-Date must be such as 20270314T070000Z, on the day of the credential");

  std::chrono::seconds life = limits::clock_skew;
  if (signature.expires) {
    const std::uint64_t seconds = runtime::parse_number(*signature.expires).value_or(0);
    require(seconds > 0 && seconds <= static_cast<std::uint64_t>(limits::presigned_life.count()),
            "X-Amz-Expires must be from 1 to 604800");
    life = std::chrono::seconds{seconds};
  }
  const runtime::WallTime signed_at = time.value_or(now);
  if (now < signed_at - limits::clock_skew || signed_at + life < now) {
    throw Fault{codes::expired, "the signature of " + runtime::format_time(signed_at) +
                                    " is not valid at the node's time, " +
                                    runtime::format_time(now)};
  }
}

void verify(const Signature& signature, const web::Request& request, const std::string& secret) {
  std::string key = "AWS4" + secret;
  std::string scope;
  for (const std::string_view part : std::initializer_list<std::string_view>{
           signature.day, signature.region, signature.service, scope_end}) {
    key = hmac_of(key, part);
    scope.append(scope.empty() ? "" : "/").append(part);
  }
  const std::string expected =
      to_hex(hmac_of(key, std::string{algorithm} + '\n' + signature.time + '\n' + scope + '\n' +
                              sha256_of(canonical_request(signature, request))));
  if (signature.value.size() != expected.size() ||
      CRYPTO_memcmp(signature.value.data(), expected.data(), expected.size()) != 0) {
    throw Fault{codes::wrong_signature,
                "the signature does not match: check the secret key, and that no proxy changes "
                "the request"};
  }
}

}  // namespace muster::sqs
