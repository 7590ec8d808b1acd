#pragma once

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string>

namespace muster::bench {

/// Ends the program with status 2, from any thread: a run with a broken connection means nothing.
[[noreturn]] inline void fail(const std::string& why) {
  std::fprintf(stderr, "%s: %s\n", program_invocation_short_name, why.c_str());
  std::_Exit(2);
}

[[noreturn]] inline void fail_on_reply(const std::string& reply) {
  fail("the server said: " + reply);
}

}  // namespace muster::bench
