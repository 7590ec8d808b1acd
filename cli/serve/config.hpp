#pragma once

// The settings of `muster serve`. Each is one row of a table, which gives it a flag, a variable and
// a key in the configuration file.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/arguments/values.hpp"
#include "cli/input/json_syntax.hpp"
#include "gateways/auth/access.hpp"
#include "runtime/model/cluster/level.hpp"
#include "runtime/replication/election_timeout.hpp"
#include "tls/certificate.hpp"

namespace muster::cli {

struct Config {
  std::string data = "./muster-data";
  std::string bind = "127.0.0.1";
  std::uint16_t port = runtime::default_client_port;
  std::optional<std::uint16_t> http_port;
  std::optional<std::uint16_t> cluster_port;
  std::vector<Address> peers;
  std::vector<Address> join;
  Address advertise;  ///< What is left out is taken from the bound address.
  std::uint16_t voters = 3;
  std::optional<std::uint16_t> shards;
  runtime::FeatureLevel max_level = runtime::newest_level;
  runtime::Millis election_timeout = runtime::default_election_timeout;
  LogLevel log_level = LogLevel::info;
  bool json_log = false;
  std::vector<gateway::Token> tokens;
  std::optional<tls::Files> tls;
  std::optional<tls::Files> cluster_tls;
  bool insecure = false;
};

struct Setting {
  const char* name;
  JsonType type;            ///< A boolean's flag takes no value.
  const char* placeholder;  ///< Stands for the value in the help.
  const char* help;
  /// Throws a `UsageError` that calls the setting `what`.
  void (*set)(Config& config, std::string_view what, std::string_view text);
};

std::span<const Setting> settings();

/// The flags that were given, by the name of their setting.
using Flags = std::map<std::string, std::string, std::less<>>;

/// Flags win over MUSTER_* variables, and those over the file at `path`, if that is not empty.
/// Throws `UsageError` for a wrong value in any of them, even one that is overridden.
Config load_config(const std::string& path, const Flags& flags);
/// That of a node for tests, which takes a few flags, and neither variables nor a file.
Config load_test_config(const Flags& flags);

}  // namespace muster::cli
