#include "cli/serve/security.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/failure.hpp"
#include "gateways/auth/rights.hpp"
#include "gateways/sqs/actions.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t safe_token_bytes = 16;

/// Refuses a repeated key, of which the library would silently keep the last.
nlohmann::json read_secret_json(std::string_view what, std::string_view text) {
  using Event = nlohmann::json::parse_event_t;
  std::vector<std::set<std::string>> keys;
  const auto note = [&](int, Event event, const nlohmann::json& key) {
    if (event == Event::object_start) keys.emplace_back();
    if (event == Event::object_end) keys.pop_back();
    if (event == Event::key && !keys.back().insert(key.get<std::string>()).second) {
      throw UsageError{fmt::format("{} has a key twice in one object", what)};
    }
    return true;
  };
  auto value = nlohmann::json::parse(text, note, false, true);
  if (value.is_discarded()) throw UsageError{fmt::format("{} must be JSON", what)};
  return value;
}

void expect_keys(std::string_view what, const nlohmann::json& object,
                 const std::vector<const char*>& keys) {
  std::size_t known = 0;
  for (const char* key : keys) known += object.count(key);
  if (object.is_object() && known == object.size()) return;
  throw UsageError{fmt::format(R"({} must be an object with no keys but "{}" and "{}")", what,
                               fmt::join(keys.begin(), keys.end() - 1, R"(", ")"), keys.back())};
}

std::string string_at(std::string_view what, const nlohmann::json& object, const char* key) {
  const auto found = object.find(key);
  std::string text = found != object.end() && found->is_string() ? found->get<std::string>() : "";
  if (text.empty() || text.find('\0') != std::string::npos) {
    throw UsageError{fmt::format(R"({} needs "{}": a string that is not empty)", what, key)};
  }
  return text;
}

/// Empty if the key is left out.
std::vector<std::string> strings_at(std::string_view what, const nlohmann::json& object,
                                    const char* key, std::string_view must_be) {
  const auto found = object.find(key);
  if (found == object.end()) return {};
  if (!found->is_array() || found->empty() ||
      !std::all_of(found->begin(), found->end(), std::mem_fn(&nlohmann::json::is_string))) {
    throw UsageError{fmt::format(R"({}: "{}" must be {})", what, key, must_be)};
  }
  return found->get<std::vector<std::string>>();
}

std::set<gateway::Role> read_roles(const std::string& what, const nlohmann::json& entry) {
  constexpr std::string_view must_be = "admin, producer, worker or reader, or a list of those";
  const bool is_one = entry.contains("role") && entry.at("role").is_string();
  std::set<gateway::Role> roles;
  for (const std::string& word : is_one ? std::vector{entry.at("role").get<std::string>()}
                                        : strings_at(what, entry, "role", must_be)) {
    const auto* role = std::ranges::find(gateway::role_names, word);
    if (role == gateway::role_names.end())
      throw UsageError{fmt::format(R"({}: "role" must be {})", what, must_be)};
    roles.insert(static_cast<gateway::Role>(role - gateway::role_names.begin()));
  }
  return roles;
}

/// Adds one word of `allow`. One that would give the token nothing is a mistake.
void allow_word(gateway::Token& token, const std::string& word, const std::string& place) {
  gateway::Permit& permit = token.permit;
  if (sqs::find_action(sqs::Protocol::sqs_json, word) != nullptr ||
      sqs::find_action(sqs::Protocol::sns_query, word) != nullptr) {
    if (token.access_key.empty())
      throw UsageError{fmt::format(R"({}, {}, needs an "access-key")", place, word)};
    permit.allowed.insert(word);
    return;
  }
  const auto specs = gateway::operations_named(word);
  // It is not quoted, since it might be a token in the wrong place.
  if (specs.empty()) {
    throw UsageError{place + R"( is neither a command, such as "CANCEL" or "CRON SET", )"
                             R"(nor an action of SQS or SNS, such as "PurgeQueue")"};
  }
  for (const auto* spec : specs) permit.allowed.insert(gateway::right_to(*spec));
  if (std::ranges::all_of(specs,
                          [&](auto* spec) { return gateway::needs_more_queues(permit, *spec); }))
    throw UsageError{fmt::format("{}, {}, needs a token that covers every queue", place, word)};
}

gateway::Token read_token(const std::string& what, const nlohmann::json& entry) {
  expect_keys(what, entry, {"token", "role", "allow", "queues", "access-key"});
  gateway::Token token{string_at(what, entry, "token")};
  if (token.secret.size() > 1024 ||
      std::ranges::any_of(token.secret, [](char byte) { return byte < '!' || byte > '~'; })) {
    throw UsageError{what + ": a token has up to 1024 ASCII characters, and no spaces"};
  }
  token.permit.roles = read_roles(what, entry);
  if (entry.contains("queues"))
    token.permit.globs =
        strings_at(what, entry, "queues", "a list of globs, or be left out for all");
  if (entry.contains("access-key")) token.access_key = string_at(what, entry, "access-key");
  if (token.access_key.size() > 128 ||
      std::ranges::any_of(token.access_key, [](unsigned char byte) {
        return std::isalnum(byte) == 0 && byte != '-' && byte != '_';
      })) {
    throw UsageError{what + ": an access key has up to 128 letters, digits, - and _"};
  }
  const auto words = strings_at(what, entry, "allow", "a list of commands");
  if (token.permit.roles.empty() && words.empty())
    throw UsageError{what + R"( needs "role", "allow" or both)"};
  for (std::size_t i = 0; i < words.size(); ++i)
    allow_word(token, words[i], fmt::format(R"({}: item {} of "allow")", what, i + 1));
  return token;
}

}  // namespace

std::vector<gateway::Token> read_tokens(std::string_view what, std::string_view json) {
  const auto list = read_secret_json(what, json);
  if (!list.is_array() || list.empty()) {
    throw UsageError{fmt::format("{} must be a list of at least one token", what)};
  }
  std::vector<gateway::Token> tokens;
  for (const auto& entry : list) {
    const std::string place = fmt::format("{}, entry {}", what, tokens.size() + 1);
    gateway::Token token = read_token(place, entry);
    if (std::ranges::find(tokens, token.secret, &gateway::Token::secret) != tokens.end()) {
      throw UsageError{place + " has the same token as an earlier one"};
    }
    if (!token.access_key.empty() &&
        std::ranges::count(tokens, token.access_key, &gateway::Token::access_key) > 0) {
      throw UsageError{place + " has the same access key as an earlier one"};
    }
    tokens.push_back(std::move(token));
  }
  return tokens;
}

tls::Files read_tls_files(std::string_view what, std::string_view json) {
  const auto files = read_secret_json(what, json);
  expect_keys(what, files, {"cert", "key", "ca"});
  return {string_at(what, files, "cert"), string_at(what, files, "key"),
          files.contains("ca") ? string_at(what, files, "ca") : ""};
}

Security::Security(const Config& config, std::function<Config()> read_again) {
  if (!config.tokens.empty()) keyring_ = std::make_shared<gateway::Keyring>();
  if (config.tls) certificate_ = std::make_shared<tls::Certificate>();
  if (config.tls || config.cluster_tls) for_peers_ = std::make_shared<tls::Certificate>();
  load(config);
  if (keyring_ && !for_peers_)
    spdlog::warn("without TLS the cluster port trusts whoever reaches it, with no token");

  reloader_.emplace([this, read = std::move(read_again)] {
    try {
      load(read());
      spdlog::info("reloaded the security settings");
    } catch (const std::exception& error) {
      spdlog::error("keeping the old security settings: {}", error.what());
    }
  });
}

void Security::load(const Config& config) {
  const auto& between_nodes = config.cluster_tls ? config.cluster_tls : config.tls;
  if (config.tokens.empty() != !keyring_ || !config.tls != !certificate_ ||
      !between_nodes != !for_peers_) {
    throw Failure{"to turn tokens or TLS on or off, restart the node"};
  }
  // These go first, as they alone can fail.
  const auto clients = config.tls ? tls::context_for_clients(*config.tls) : nullptr;
  const auto peers = between_nodes ? tls::context_for_peers(*between_nodes) : nullptr;
  if (clients) certificate_->replace(clients);
  if (peers) for_peers_->replace(peers);
  if (keyring_) keyring_->replace(config.tokens);
  for (std::size_t i = 0; i < config.tokens.size(); ++i) {
    if (config.tokens[i].secret.size() >= safe_token_bytes) continue;
    spdlog::warn("token {} is short enough to guess; use {} characters or more", i + 1,
                 safe_token_bytes);
  }
}

}  // namespace muster::cli
