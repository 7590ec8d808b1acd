#pragma once

// This folder alone includes CLI11, which is slow to compile. It takes every value as text and
// leaves the reading to values.hpp, so that a flag and a configuration key are refused alike.

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "cli/commands.hpp"
#include "cli/failure.hpp"

namespace muster::cli {

using namespace std::chrono_literals;
using runtime::Millis;
using Text = const std::string&;

inline std::string variable(const char* name) {
  const char* const text = std::getenv(name);
  return text != nullptr ? text : "";
}

/// Describes one subcommand.
class Syntax {
 public:
  static constexpr const char* connection_group = "Connection";

  explicit Syntax(CLI::App& app) : app_(&app) {}

  /// A flag that takes a value, or an operand if `name` has no dashes.
  CLI::Option* option(Text name, Text placeholder, Text help, std::function<void(Text)> take) {
    // The callback's own argument will not do: after a lone "{}", CLI11 2.4 puts a "%%" there.
    const auto added = std::make_shared<CLI::Option*>();
    const auto take_each = [added, take = std::move(take)](const CLI::results_t&) {
      std::ranges::for_each((*added)->results(), take);
      return true;
    };
    *added = app_->add_option(name, CLI::callback_t{take_each}, help);
    return (*added)->type_name(placeholder);
  }

  template <class Target>
  CLI::Option* text(Text name, Text placeholder, Text help, Target& target) {
    return option(name, placeholder, help, [&target](Text text) { target = text; });
  }

  template <class Target>
  CLI::Option* name(Text name, Text placeholder, Text help, Target& target) {
    return option(name, placeholder, help,
                  [&target, name](Text text) { target = read_name(name, text); });
  }

  CLI::Option* time(Text name, Text help, std::optional<runtime::WallTime>& target) {
    return option(name, "TIME", help,
                  [&target, name](Text text) { target = read_time(name, text); });
  }

  /// Takes the remaining operands as they are. CLI11's open-ended lists would split one that looks
  /// like `[a,b]`, so this is a list of a fixed length that need not be reached.
  void list(Text name, Text help, std::function<void(Text)> take) {
    option(name, "", help, std::move(take))->expected(max_operands)->take_all();
  }
  void list(Text name, Text help, std::vector<std::string>& target) {
    list(name, help, [&target](Text text) { target.push_back(text); });
  }

  template <class Target>
  CLI::Option* number(Text name, Text help, Target& target, std::uint32_t most = UINT32_MAX) {
    return option(name, "N", help, [&target, name, most](Text text) {
      target = static_cast<std::uint32_t>(read_number(name, text, 1, most));
    });
  }

  template <class Target>
  void duration(Text name, Text help, Target& target, Millis least = 0ms) {
    option(name, "D", help,
           [&target, name, least](Text text) { target = read_duration(name, text, least); });
  }

  void flag(Text name, Text help, std::function<void()> raise) {
    app_->add_flag_callback(name, std::move(raise), help);
  }
  void flag(Text name, Text help, bool& target) {
    flag(name, help, [&target] { target = true; });
  }

  void log_level(LogLevel& level) {
    option("--log-level", "LEVEL", "trace, debug, info, warn, error or off (info)",
           [&level](Text text) { level = read_log_level("--log-level", text); })
        ->envname("MUSTER_LOG_LEVEL");
  }

  void client(ClientOptions& client, Text json_help = "Print JSON") {
    option("--server", "HOST:PORT,...", "Where to connect (MUSTER_SERVER, or 127.0.0.1:7711)",
           [&client](Text text) { client.servers = read_addresses(text); })
        ->envname("MUSTER_SERVER")
        ->group(connection_group);
    // These two become variables, so that the commands that a job runs have them too.
    option("--token", "TOKEN", "What to sign in with (MUSTER_TOKEN)", [](Text text) {
      setenv("MUSTER_TOKEN", text.c_str(), 1);
    })->group(connection_group);
    option("--tls-ca", "FILE", "Speak TLS, and trust this authority (MUSTER_TLS_CA)",
           [](Text text) {
             if (text.empty()) throw UsageError{"--tls-ca must not be empty"};
             setenv("MUSTER_TLS_CA", std::filesystem::absolute(text).c_str(), 1);
           })
        ->group(connection_group);
    flag("--json", json_help, client.json);
  }

  /// For a subcommand that takes the name of one queue or topic.
  void literal(ClientOptions& client) {
    flag("--literal", "A name that looks like a glob is meant as it stands", client.literal);
  }

  /// For a subcommand that asks before it deletes.
  void yes(bool& confirmed) { flag("--yes", "Do not ask first", confirmed); }

  void footer(Text text) { app_->footer(text); }

 private:
  static constexpr int max_operands = 100'000;

  CLI::App* app_;
};

}  // namespace muster::cli
