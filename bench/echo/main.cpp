// Usage: muster-echo PORT [FILE]
//
// The least that a server can do for the load driver: it echoes each body that is added to the next
// connection that fetches, and keeps nothing. With a FILE it also writes all that it has received
// in one turn of its loop, and syncs that before it answers.

#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "bench/lifecycle/number.hpp"

namespace muster::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Words = std::vector<std::string_view>;

constexpr std::chrono::milliseconds fetch_timeout{250};
/// As long as one of Muster's.
constexpr std::string_view job_id = "D-00000000-000000000000000000000000-0000";
constexpr std::size_t file_bytes = 64 << 20;

template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0) fail(std::string{call} + " failed, with errno " + std::to_string(errno));
  return result;
}

/// Takes a whole command from the front of `bytes`, if there is one.
bool take_command(std::string_view& bytes, Words& words) {
  std::string_view rest = bytes;
  const auto take_length = [&rest](std::size_t& length) {
    const std::size_t end = rest.find("\r\n");
    if (end == rest.npos) return false;
    length = parse_number(rest.substr(1, end - 1));
    rest.remove_prefix(end + 2);
    return true;
  };
  words.clear();
  std::size_t count = 0;
  if (!take_length(count)) return false;
  for (std::size_t size = 0; words.size() < count; rest.remove_prefix(size + 2)) {
    if (!take_length(size) || rest.size() < size + 2) return false;
    words.push_back(rest.substr(0, size));
  }
  bytes = rest;
  return true;
}

/// Overwrites a file that is already on the disk, which is the quickest kind of write to sync.
class Journal {
 public:
  explicit Journal(const char* path)
      : file_(checked(open(path, O_CREAT | O_WRONLY, 0600), "open")) {
    const std::array<char, 4096> page{};
    for (std::size_t size = 0; size < file_bytes; size += page.size()) {
      checked(write(file_, page.data(), page.size()), "write");
    }
    checked(fsync(file_), "fsync");
  }

  void sync(std::string_view bytes) {
    if (offset_ + bytes.size() > file_bytes) offset_ = 0;
    offset_ += checked(pwrite(file_, bytes.data(), bytes.size(), off_t(offset_)), "pwrite");
    checked(fdatasync(file_), "fdatasync");
  }

 private:
  int file_;
  std::size_t offset_ = 0;
};

class Echo {
 public:
  Echo(std::uint16_t port, Journal* journal) : journal_(journal) {
    const int on = 1;
    setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    setsockopt(listener_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    checked(bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
    checked(listen(listener_, SOMAXCONN), "listen");
    watch(listener_);
  }

  void turn() {
    std::array<epoll_event, 256> events;
    const int count = epoll_wait(poll_, events.data(), events.size(), 50);
    for (int i = 0; i < count; ++i) {
      const int socket = events[i].data.fd;
      socket == listener_ ? watch(accept(listener_, nullptr, nullptr)) : receive(socket);
    }
    serve_fetches();
    if (journal_ != nullptr && !received_.empty()) journal_->sync(received_);
    received_.clear();
    for (auto& [socket, peer] : peers_) {
      if (!peer.output.empty()) send(socket, peer.output.data(), peer.output.size(), MSG_NOSIGNAL);
      peer.output.clear();
    }
  }

 private:
  struct Peer {
    std::string input;
    std::string output;
  };
  struct Fetch {
    int socket;
    std::size_t count;
    Clock::time_point deadline;
  };

  void watch(int socket) const {
    epoll_event event{.events = EPOLLIN, .data = {.fd = checked(socket, "accept")}};
    checked(epoll_ctl(poll_, EPOLL_CTL_ADD, socket, &event), "epoll_ctl");
  }

  void receive(int socket) {
    const ssize_t size = read(socket, chunk_.data(), chunk_.size());
    if (size <= 0) {
      peers_.erase(socket);
      std::erase_if(fetches_, [&](const Fetch& fetch) { return fetch.socket == socket; });
      close(socket);
      return;
    }
    if (journal_ != nullptr) received_.append(chunk_.data(), size);
    Peer& peer = peers_[socket];
    std::string_view unread = peer.input.append(chunk_.data(), size);
    while (take_command(unread, words_)) {
      if (words_.at(0) == "ADDJOB") {
        bodies_.emplace_back(words_.at(2));
        peer.output.append("+").append(job_id).append("\r\n");
      } else if (words_[0] == "GETJOB") {
        fetches_.push_back({socket, parse_number(words_.at(4)), Clock::now() + fetch_timeout});
      } else {
        peer.output += ':' + std::to_string(words_.size() - 1) + "\r\n";
      }
    }
    peer.input.erase(0, peer.input.size() - unread.size());
  }

  void serve_fetches() {
    while (!fetches_.empty() && (!bodies_.empty() || fetches_.front().deadline < Clock::now())) {
      std::string& output = peers_[fetches_.front().socket].output;
      std::size_t count = std::min(fetches_.front().count, bodies_.size());
      fetches_.pop_front();
      output += '*' + std::to_string(count) + "\r\n";
      for (; count > 0; --count, bodies_.pop_front()) {
        output.append("*3\r\n$1\r\nq\r\n$40\r\n").append(job_id).append("\r\n$");
        output.append(std::to_string(bodies_.front().size())).append("\r\n");
        output.append(bodies_.front()).append("\r\n");
      }
    }
  }

  Journal* journal_;
  int listener_ = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
  int poll_ = checked(epoll_create1(0), "epoll_create1");
  std::map<int, Peer> peers_;
  std::deque<std::string> bodies_;
  std::deque<Fetch> fetches_;
  std::string received_;
  Words words_;
  std::array<char, 128 << 10> chunk_{};
};

[[noreturn]] void run(std::span<char*> words) {
  if (words.empty() || words.size() > 2) fail("usage: muster-echo PORT [FILE]");
  std::optional<Journal> journal;
  if (words.size() == 2) journal.emplace(words[1]);
  Echo echo{static_cast<std::uint16_t>(parse_number(words[0])), journal ? &*journal : nullptr};
  for (;;) echo.turn();
}

}  // namespace
}  // namespace muster::bench

int main(int argc, char** argv) { muster::bench::run({argv + 1, argv + argc}); }
