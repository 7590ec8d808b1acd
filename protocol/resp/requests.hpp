#pragma once

// Requests as the words of RESP commands, in both directions.

#include "protocol/table.hpp"

namespace muster::protocol {

ParsedRequest parse_command(const PackedWords& words);

/// Appends the words of each parameter.
void spell_parameters(const Parameters& parameters, Words& words);

/// It leaves the request as it is.
template <class Request, class Reply>
Words spell_command(const Spec<Request, Reply>& spec, Request& request) {
  Words words{std::string{spec.command}};
  if (!spec.subcommand.empty()) words.emplace_back(spec.subcommand);
  Parameters parameters{Dialect::resp};
  spec.declare_parameters(parameters, request);
  spell_parameters(parameters, words);
  return words;
}

}  // namespace muster::protocol
