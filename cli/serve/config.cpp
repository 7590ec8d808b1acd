#include "cli/serve/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "actors/cluster/peer_list.hpp"
#include "cli/failure.hpp"
#include "cli/input/json_file.hpp"
#include "cli/serve/security.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using Text = std::string_view;

constexpr std::size_t max_file_bytes = 64 << 10;

template <std::string Config::*field>
void set_text(Config& config, Text what, Text text) {
  if (text.empty()) throw UsageError{fmt::format("{} must not be empty", what)};
  if (text.find('\0') != Text::npos) refuse_value(what, "free of NUL characters", text);
  config.*field = text;
}

template <auto field, std::uint16_t least = 0, std::uint16_t most = UINT16_MAX>
void set_number(Config& config, Text what, Text text) {
  config.*field = static_cast<std::uint16_t>(read_number(what, text, least, most));
}

template <class T>
T value_of(Text what, runtime::Result<T> parsed) {
  if (!parsed) throw UsageError{fmt::format("{}: {}", what, parsed.error().message)};
  return std::move(*parsed);
}

void set_peers(Config& config, Text what, Text text) {
  auto peers = value_of(what, runtime::parse_addresses(text, runtime::default_cluster_port));
  config.peers = value_of(what, actors::make_peer_list(std::move(peers)));
}

void set_join(Config& config, Text what, Text text) {
  config.join = value_of(what, runtime::parse_addresses(text, runtime::default_cluster_port));
}

void set_advertise(Config& config, Text what, Text text) {
  config.advertise = value_of(what, runtime::parse_advertised(text));
}

void set_election_timeout(Config& config, Text what, Text text) {
  config.election_timeout = read_duration(what, text, runtime::min_election_timeout);
  if (config.election_timeout > runtime::max_election_timeout)
    refuse_value(what, "at most " + runtime::format_duration(runtime::max_election_timeout), text);
}

constexpr auto table = std::to_array<Setting>({
    {"data", JsonType::string, "DIR", "Folder that holds the jobs (./muster-data)",
     set_text<&Config::data>},
    {"bind", JsonType::string, "ADDR", "Address to listen on (127.0.0.1)", set_text<&Config::bind>},
    {"port", JsonType::number, "N", "Port for clients; 0 picks a free one (7711)",
     set_number<&Config::port>},
    {"http-port", JsonType::number, "N", "Port for HTTP; 0 picks a free one (7712)",
     set_number<&Config::http_port>},
    {"cluster-port", JsonType::number, "N", "Port for other nodes; 0 picks a free one (7713)",
     set_number<&Config::cluster_port>},
    {"peers", JsonType::string, "HOST:PORT,...",
     "Cluster ports of all founding members; the same on each", set_peers},
    {"join", JsonType::string, "HOST:PORT,...", "Cluster ports of members to join, on a new folder",
     set_join},
    {"advertise", JsonType::string, "HOST:PORT",
     "Where other nodes reach the cluster port (as bound)", set_advertise},
    {"voters", JsonType::number, "N", "Copies of each shard, in a new cluster (3)",
     set_number<&Config::voters, 1, runtime::limits::members>},
    {"shards", JsonType::number, "N", "Shards of a new cluster (4)",
     set_number<&Config::shards, 1, runtime::limits::shards>},
    {"max-level", JsonType::number, "N", "Keep the cluster's feature level from rising past this",
     set_number<&Config::max_level, runtime::first_level, runtime::newest_level>},
    {"election-timeout", JsonType::string, "TIME",
     "Silence after which a leader is replaced; more for slow networks (1s)", set_election_timeout},
    {"log-level", JsonType::string, "LEVEL", "trace, debug, info, warn, error or off (info)",
     [](Config& config, Text what, Text text) { config.log_level = read_log_level(what, text); }},
    {"log-format", JsonType::string, "FORMAT", "text, or json for an object a line (text)",
     [](Config& config, Text what, Text text) {
       if (text != "text" && text != "json") refuse_value(what, "text or json", text);
       config.json_log = text == "json";
     }},
    {"tokens", JsonType::array, "JSON", "Tokens that clients must give; best kept in the file",
     [](Config& config, Text what, Text text) { config.tokens = read_tokens(what, text); }},
    {"tls", JsonType::object, "JSON", "The cert, key and ca files of TLS, for clients and nodes",
     [](Config& config, Text what, Text text) { config.tls = read_tls_files(what, text); }},
    {"cluster-tls", JsonType::object, "JSON", "Other files than those of --tls, between nodes",
     [](Config& config, Text what, Text text) { config.cluster_tls = read_tls_files(what, text); }},
    {"insecure", JsonType::boolean, "", "Let other machines reach ports that lack tokens or TLS",
     [](Config& config, Text what, Text text) { config.insecure = read_boolean(what, text); }},
});

std::string variable_of(const Setting& setting) {
  std::string name = "MUSTER_";
  for (const char letter : Text{setting.name}) {
    name += letter == '-' ? '_' : static_cast<char>(std::toupper(letter));
  }
  return name;
}

/// For a service named muster, muster-http or muster-cluster, Kubernetes and Docker's links set
/// MUSTER_PORT and its like to such as `tcp://10.0.0.5:7711`, in each container near it.
bool is_service_link(Text variable, Text text) {
  return variable.ends_with("_PORT") &&
         (text.starts_with("tcp://") || text.starts_with("udp://") || text.starts_with("sctp://"));
}

const Setting& setting_of(const JsonMember& member, Text place) {
  std::string known;
  for (const Setting& setting : table) {
    if (member.key == setting.name) return setting;
    known.append(known.empty() ? "" : ", ").append(setting.name);
  }
  throw UsageError{fmt::format("{}: unknown key \"{}\"; the keys are {}", place,
                               runtime::printable(member.key), known)};
}

void apply_file(Config& config, const std::string& path) try {
  Input file{path};
  std::map<Text, std::size_t> first_lines;
  for (const JsonMember& member : read_json_file(file, max_file_bytes)) {
    const std::string place = fmt::format("{}, line {}", file.name(), member.line);
    const Setting& setting = setting_of(member, place);
    const std::string what = fmt::format("{}: \"{}\"", place, setting.name);
    if (const auto [first, fresh] = first_lines.emplace(setting.name, member.line); !fresh) {
      throw UsageError{fmt::format("{} is a duplicate of the key on line {}", what, first->second)};
    }
    if (member.type != setting.type) {
      throw UsageError{fmt::format("{} must be {}, not {}", what, type_name(setting.type),
                                   type_name(member.type))};
    }
    if (!member.is_exact) throw UsageError{what + ' ' + inexact_value};
    setting.set(config, what, member.value);
  }
} catch (const Failure& unreadable) {
  throw UsageError{unreadable.what()};
}

}  // namespace

std::span<const Setting> settings() { return table; }

Config load_test_config(const Flags& flags) {
  constexpr std::array<std::string_view, 5> allowed{"port", "http-port", "shards", "log-level",
                                                    "log-format"};
  Config config{.port = 0, .log_level = LogLevel::warn};
  for (const auto& [name, text] : flags) {
    if (std::ranges::count(allowed, name) == 0)
      throw UsageError{fmt::format("--test does not go with --{}", name)};
    std::ranges::find(table, name, &Setting::name)->set(config, "--" + name, text);
  }
  return config;
}

Config load_config(const std::string& path, const Flags& flags) {
  Config config;
  if (!path.empty()) apply_file(config, path);
  for (const Setting& setting : table) {
    const std::string variable = variable_of(setting);
    const char* const text = std::getenv(variable.c_str());
    if (const auto flag = flags.find(setting.name); flag != flags.end()) {
      setting.set(config, "--" + flag->first, flag->second);
    } else if (text != nullptr && *text != '\0' && !is_service_link(variable, text)) {
      setting.set(config, variable, text);
    }
  }
  return config;
}

}  // namespace muster::cli
