#include "supervisors/process/protocol.hpp"

#include <sys/socket.h>

#include <bitset>
#include <cstring>
#include <span>

namespace muster::supervisors::protocol {
namespace {

/// Followed by the strings, each ended by a NUL.
struct Header {
  Type type;
  std::int32_t value;
  std::uint32_t string_bytes;
  /// Bit n is set if descriptor n is attached.
  std::uint32_t attached;
};

/// One call's worth of bytes, with room for the descriptors that travel beside them.
class Parcel {
 public:
  explicit Parcel(std::span<char> bytes) : data_{bytes.data(), bytes.size()} {
    header_.msg_iov = &data_;
    header_.msg_iovlen = 1;
  }
  Parcel(const Parcel&) = delete;
  Parcel& operator=(const Parcel&) = delete;

  ssize_t send(int socket, const std::vector<int>& descriptors) {
    if (!descriptors.empty()) {
      const std::size_t size = descriptors.size() * sizeof(int);
      header_.msg_control = control_.data();
      header_.msg_controllen = CMSG_SPACE(size);
      const cmsghdr rights{CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(control_.data(), &rights, sizeof rights);
      std::memcpy(control_.data() + CMSG_LEN(0), descriptors.data(), size);
    }
    return TEMP_FAILURE_RETRY(::sendmsg(socket, &header_, MSG_NOSIGNAL));
  }

  ssize_t receive(int socket, std::vector<Descriptor>& descriptors) {
    header_.msg_control = control_.data();
    header_.msg_controllen = control_.size();
    const ssize_t size = TEMP_FAILURE_RETRY(::recvmsg(socket, &header_, MSG_CMSG_CLOEXEC));
    const cmsghdr* rights = size > 0 ? CMSG_FIRSTHDR(&header_) : nullptr;
    for (std::size_t at = CMSG_LEN(0); rights && at < rights->cmsg_len; at += sizeof(int)) {
      int number = -1;
      std::memcpy(&number, control_.data() + at, sizeof number);
      descriptors.emplace_back(number);
    }
    return size;
  }

 private:
  iovec data_;
  msghdr header_{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(descriptor_count * sizeof(int))> control_{};
};

bool fill(int socket, std::span<char> bytes, std::vector<Descriptor>& descriptors) {
  while (!bytes.empty()) {
    const ssize_t size = Parcel{bytes}.receive(socket, descriptors);
    if (size <= 0) return false;
    bytes = bytes.subspan(size);
  }
  return true;
}

}  // namespace

std::error_code send(int socket, const Message& message,
                     const std::array<int, descriptor_count>& descriptors) {
  std::string bytes(sizeof(Header), '\0');
  for (const std::string& text : message.strings) bytes.append(text).push_back('\0');
  Header header{message.type, message.value,
                static_cast<std::uint32_t>(bytes.size() - sizeof(Header)), 0};
  std::vector<int> attached;
  for (std::size_t number = 0; number < descriptor_count; ++number) {
    if (descriptors[number] < 0) continue;
    header.attached |= 1U << number;
    attached.push_back(descriptors[number]);
  }
  std::memcpy(bytes.data(), &header, sizeof header);

  for (std::span<char> rest = bytes; !rest.empty(); attached.clear()) {
    const ssize_t size = Parcel{rest}.send(socket, attached);
    if (size < 0) return last_error();
    rest = rest.subspan(size);
  }
  return {};
}

std::optional<Received> receive(int socket) {
  Header header{};
  std::vector<Descriptor> attached;
  if (!fill(socket, {reinterpret_cast<char*>(&header), sizeof header}, attached))
    return std::nullopt;
  std::string bytes(header.string_bytes, '\0');
  if (!fill(socket, bytes, attached)) return std::nullopt;
  const std::bitset<descriptor_count> expected{header.attached};
  if (attached.size() != expected.count()) return std::nullopt;

  Received received{.message = {header.type, header.value}};
  auto& strings = received.message.strings;
  for (std::size_t at = 0; at < bytes.size(); at += strings.back().size() + 1) {
    strings.emplace_back(bytes.c_str() + at);
  }
  auto next = attached.begin();
  for (std::size_t number = 0; number < descriptor_count; ++number) {
    if (expected[number]) received.descriptors[number] = std::move(*next++);
  }
  return received;
}

}  // namespace muster::supervisors::protocol
