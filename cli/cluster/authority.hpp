#pragma once

// Makes keys and certificates, as PEM. Each call throws `Failure`.

#include <string>
#include <vector>

#include "runtime/model/time.hpp"

namespace muster::cli {

struct Credentials {
  std::string certificate;
  std::string key;
};

Credentials make_authority();

/// For a node that is reached by these names and addresses. It ends no later than its authority.
Credentials issue_certificate(const Credentials& authority, const std::vector<std::string>& hosts,
                              runtime::Millis valid_for);

}  // namespace muster::cli
