#include "protocol/resp/requests.hpp"

#include <algorithm>
#include <span>

namespace muster::protocol {
namespace {

using ParameterList = std::span<const Parameter>;

/// Takes the next word if it is the keyword of one of these.
const Parameter* accept_keyword(Arguments& in, ParameterList options) {
  for (const Parameter& option : options) {
    if (option.in_resp && !option.keyword.empty() && in.accept(option.keyword)) return &option;
  }
  return nullptr;
}

void read_argument(Arguments& in, const Parameter& argument) {
  if (!argument.in_resp) return;
  if (argument.required || in.more()) argument.read(in);
  while (argument.repeated && in.more()) argument.read(in);
}

/// Disque's scans take their cursor anywhere among the options.
bool accept_cursor(Arguments& in, ParameterList all) {
  if (all.front().what != floating_cursor) return false;
  const std::size_t left = in.left();
  all.front().read(in);
  if (in.left() == left) in.refuse_unknown(floating_cursor);
  return true;
}

/// Reads options for as long as there are some. After an object, its own are among them.
void read_options(Arguments& in, ParameterList all) {
  std::optional<Parameters> object;
  while (in.more()) {
    const Parameter* option = accept_keyword(in, all);
    if (option == nullptr && object) option = accept_keyword(in, object->list);
    if (option == nullptr) {
      if (!accept_cursor(in, all)) return;
    } else if (option->codec->bind_item == nullptr) {
      option->read(in);
    } else {
      option->codec->bind_item(option->member, Codec::appended, object.emplace(Dialect::resp));
      for (const Parameter& part : object->list) {
        if (part.keyword.empty()) read_argument(in, part);
      }
    }
  }
}

void read_parameters(Arguments& in, ParameterList all) {
  bool options_read = false;
  for (const Parameter& parameter : all) {
    if (parameter.keyword.empty()) {
      read_argument(in, parameter);
    } else if (!std::exchange(options_read, true)) {
      read_options(in, all);
    }
  }
  in.refuse_unknown();
}

/// A subcommand or a `fits` picks an operation. One that has neither takes the rest.
const AnySpec* pick_spec(const CommandInfo& command, const PackedWords& words) {
  const AnySpec* plain = nullptr;
  for (const AnySpec* spec : command.specs) {
    if (spec->is_http_only) continue;
    if (!spec->subcommand.empty()) {
      if (words.size() > 1 && runtime::equal_ignoring_case(words[1], spec->subcommand)) return spec;
    } else if (spec->fits == nullptr) {
      plain = spec;
    } else if (spec->fits(words)) {
      return spec;
    }
  }
  return plain;
}

ParsedRequest mistake(const AnySpec* spec, std::string message) {
  return {spec, nullptr, runtime::Error{runtime::ErrorCode::invalid, std::move(message)}};
}

}  // namespace

ParsedRequest parse_command(const PackedWords& words) {
  const CommandInfo* command = find_command(words[0]);
  if (command == nullptr)
    return mistake(nullptr, "unknown command '" + runtime::printable(words[0], 80) + "'");
  const AnySpec* spec = pick_spec(*command, words);
  const AnySpec* closest = spec != nullptr ? spec : command->specs.front();
  if (words.size() - 1 < command->least_arguments || words.size() - 1 > command->most_arguments) {
    return mistake(closest, "wrong number of arguments; usage: " + std::string{command->name} +
                                (command->usage.empty() ? "" : " ") + command->usage);
  }
  if (spec == nullptr) {
    return mistake(
        closest, (command->name == "CRON" ? "unknown CRON subcommand '" : "unknown subcommand '") +
                     runtime::printable(words[1], 80) + "'");
  }
  Arguments in{words, spec->subcommand.empty() ? 1U : 2U};
  std::unique_ptr<Invocation> invocation = spec->invoke();
  Parameters parameters{Dialect::resp, in.left()};
  invocation->bind(parameters);
  read_parameters(in, parameters.list);
  if (in.error()) return {spec, nullptr, std::move(in.error())};
  return {spec, std::move(invocation)};
}

void spell_parameters(const Parameters& parameters, Words& words) {
  for (const Parameter& parameter : parameters.list) {
    if (!parameter.in_resp) continue;
    if (parameter.codec->bind_item == nullptr) {
      parameter.spell(words);
      continue;
    }
    for (std::size_t i = 0;; ++i) {
      Parameters item{Dialect::resp};
      if (!parameter.codec->bind_item(parameter.member, i, item)) break;
      words.emplace_back(parameter.keyword);
      spell_parameters(item, words);
    }
  }
}

}  // namespace muster::protocol
