#include "actors/cluster/peer_protocol.hpp"

#include "runtime/model/encoder.hpp"

namespace muster::runtime {
MUSTER_ENCODE(actors::PeerMessage);
}

namespace muster::actors {
namespace {

using runtime::Error;
using runtime::ErrorCode;

constexpr std::string_view magic = "MUSTER";
constexpr std::string_view tls_alert = "\x15\x03";
constexpr std::string_view tls_handshake = "\x16\x03";
constexpr std::size_t length_bytes = 4;
constexpr std::size_t kept_buffer_bytes = 4 << 20;

std::optional<Error> check_preamble(std::string_view bytes) {
  if (!bytes.starts_with(magic))
    return Error{ErrorCode::invalid, "it is not a Muster cluster port"};
  const auto oldest = static_cast<std::uint8_t>(bytes[magic.size()]);
  const auto newest = static_cast<std::uint8_t>(bytes[magic.size() + 1]);
  if (oldest <= newest_peer_version && newest >= oldest_peer_version) return std::nullopt;
  return Error{ErrorCode::invalid, "it is of an incompatible version: it speaks protocols " +
                                       std::to_string(oldest) + " to " + std::to_string(newest) +
                                       ", and this node " + std::to_string(oldest_peer_version) +
                                       " to " + std::to_string(newest_peer_version)};
}

}  // namespace

std::string preamble() {
  return std::string{magic} + static_cast<char>(oldest_peer_version) +
         static_cast<char>(newest_peer_version);
}

std::string frame(const PeerMessage& message) {
  std::string bytes(length_bytes, '\0');
  runtime::encode_to(bytes, message);
  const std::size_t length = bytes.size() - length_bytes;
  for (std::size_t i = 0; i < length_bytes; ++i) bytes[i] = static_cast<char>(length >> 8 * i);
  return bytes;
}

runtime::Result<std::optional<runtime::Envelope>> assemble(runtime::PieceReceiver& receiver,
                                                           runtime::Piece&& piece) {
  auto whole = receiver.receive(std::move(piece));
  if (!whole) return whole.error();
  if (!*whole) return std::optional<runtime::Envelope>{};
  const std::string_view bytes = **whole;
  auto message = runtime::decode<PeerMessage>(bytes.substr(std::min(length_bytes, bytes.size())));
  if (!message || !std::holds_alternative<runtime::Envelope>(*message))
    return Error{ErrorCode::invalid, "it sent pieces that cannot be read"};
  return std::optional{std::get<runtime::Envelope>(std::move(*message))};
}

void FrameReader::feed(std::string_view bytes) {
  buffer_.erase(0, std::exchange(consumed_, 0));
  if (buffer_.empty() && buffer_.capacity() > kept_buffer_bytes) buffer_.shrink_to_fit();
  buffer_ += bytes;
}

runtime::Result<std::optional<PeerMessage>> FrameReader::next() {
  const std::optional<PeerMessage> incomplete;
  if (!past_preamble_) {
    if (buffer_.starts_with(tls_alert) || buffer_.starts_with(tls_handshake))
      return Error{ErrorCode::invalid, "it speaks TLS, and this node has no certificate"};
    if (buffer_.size() < preamble().size()) return incomplete;
    if (auto error = check_preamble(buffer_)) return *error;
    past_preamble_ = true;
    consumed_ = preamble().size();
  }
  const std::string_view rest = std::string_view{buffer_}.substr(consumed_);
  if (rest.size() < length_bytes) return incomplete;
  std::size_t length = 0;
  for (std::size_t i = length_bytes; i-- > 0;)
    length = length << 8 | static_cast<unsigned char>(rest[i]);
  if (length > max_frame_bytes_) {
    return Error{ErrorCode::too_big, "it sent a frame of " + std::to_string(length) +
                                         " bytes; the limit is " +
                                         std::to_string(max_frame_bytes_)};
  }
  if (rest.size() < length_bytes + length) return incomplete;
  consumed_ += length_bytes + length;
  auto message = runtime::decode<PeerMessage>(rest.substr(length_bytes, length));
  if (!message) return Error{ErrorCode::invalid, "it sent a message that cannot be read"};
  return message;
}

void FrameReader::allow_large_frames() { max_frame_bytes_ = runtime::max_message_bytes; }

}  // namespace muster::actors
