#pragma once

// CAF's own way to connect blocks a shared thread for as long as a silent host likes, so sockets
// are made here and then handed to it.

#include <vector>

#include "runtime/model/cluster/address.hpp"
#include "runtime/model/time.hpp"
#include "supervisors/process/descriptor.hpp"

namespace muster::actors {

using supervisors::Descriptor;

/// Port 0 takes any free port.
runtime::Result<Descriptor> listen_on(const runtime::Address& address);
/// With its host as a number. It is empty for no socket.
runtime::Address bound_address(const Descriptor& socket);

/// Blocks while it resolves the name. Returns each address of it with its host as a number, except
/// those that lead to this process's own port, which is `bound` there. That none is left is an
/// error.
runtime::Result<std::vector<runtime::Address>> other_addresses(const runtime::Address& name,
                                                               const runtime::Address& bound);

/// Blocks while it resolves the name. Whether one of its addresses leads to that port.
bool leads_here(const runtime::Address& name, const runtime::Address& bound);
/// Whether it is an IP address, and no name.
bool is_numeric(const std::string& host);

/// Blocks while it resolves the name, and for up to `timeout` for each address. Reads and writes of
/// the socket time out likewise.
runtime::Result<Descriptor> connect_to(const runtime::Address& address, runtime::Millis timeout);

/// Has the socket's blocking calls time out. Returns false if it cannot.
bool limit_waits(int socket, runtime::Millis timeout);
/// Keeps the kernel's queue of unsent bytes short, so that a heartbeat does not wait behind it.
void limit_unsent(int socket);

/// Does not block. Returns how many of the bytes the socket has taken, which is none if it is
/// broken.
std::size_t send_some(int socket, std::string_view bytes);

/// The name by which others can reach a port that is bound to `host`.
std::string reachable_name(const std::string& host);
std::string machine_name();

}  // namespace muster::actors
