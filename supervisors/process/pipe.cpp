#include "supervisors/process/pipe.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>

namespace muster::supervisors {

std::error_code Pipe::open(Flow flow) {
  std::array<int, 2> ends{};
  const int outcome = flow == Flow::both_ways
                          ? ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data())
                          : ::pipe2(ends.data(), O_CLOEXEC);
  if (outcome != 0) return last_error();
  if (flow == Flow::to_child) std::swap(ends[0], ends[1]);
  ours = Descriptor{ends[0]};
  theirs = Descriptor{ends[1]};
  if (flow != Flow::both_ways) ::fcntl(ours.get(), F_SETFL, O_NONBLOCK);
  return {};
}

bool Pipe::read_into(std::string& bytes) {
  std::array<char, 64 << 10> piece;
  const ssize_t size = ::read(ours.get(), piece.data(), piece.size());
  if (size > 0) bytes.append(piece.data(), size);
  if (size == 0) ours = {};
  return size > 0;
}

void Pipe::write_from(std::string_view& bytes) {
  const ssize_t size = ::write(ours.get(), bytes.data(), bytes.size());
  if (size > 0) bytes.remove_prefix(size);
  if (bytes.empty() || (size < 0 && errno != EAGAIN)) ours = {};
}

}  // namespace muster::supervisors
