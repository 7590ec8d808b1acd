#pragma once

// What a keeper and its owner say to each other over their stream socket. Both are the same
// executable, so the encoding is the machine's own and has no version.
//
//   owner                      keeper
//   run(command)       ->
//                      <-      started(pid), or refused(errno)
//   signal(number)     ->      any number of times; ignored when nothing runs
//                      <-      exited(code) or signalled(number), once every descendant is reaped
//   closes the socket  ->      kills and reaps every descendant, and exits

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <system_error>
#include <vector>

#include "supervisors/process/descriptor.hpp"

namespace muster::supervisors::protocol {

/// The variable that tells a program to be a keeper, and the descriptor that is then its socket.
inline constexpr const char* marker = "MUSTER_PROCESS_KEEPER";
inline constexpr int keeper_socket = 3;

enum class Type : std::int32_t { run, signal, started, refused, exited, signalled };

/// A command's descriptors 0 to 3.
inline constexpr std::size_t descriptor_count = 4;

struct Message {
  Type type = Type::run;
  /// For `run`, how many of the strings are arguments. The rest are NAME=VALUE.
  std::int32_t value = 0;
  std::vector<std::string> strings;
};

/// Set in the value of `exited` or `signalled`, for `ProcessExit::signalled_with_all`.
inline constexpr std::int32_t with_all = 1 << 16;

struct Received {
  Message message;
  std::array<Descriptor, descriptor_count> descriptors;
};

/// Blocks until all is sent. A descriptor of -1 is left out. No string may contain a NUL.
[[nodiscard]] std::error_code send(int socket, const Message& message,
                                   const std::array<int, descriptor_count>& descriptors = {-1, -1,
                                                                                           -1, -1});

/// Blocks for the next message. Gives nothing if the other side has gone.
[[nodiscard]] std::optional<Received> receive(int socket);

}  // namespace muster::supervisors::protocol
