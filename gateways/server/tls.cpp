#include "gateways/server/tls.hpp"

#include <array>
#include <utility>

#include "gateways/server/byte_queue.hpp"
#include "gateways/server/session.hpp"
#include "tls/stream.hpp"

namespace muster::gateway {
namespace {

constexpr std::chrono::seconds handshake_time{10};
/// The most that is read ahead, or encrypted ahead.
constexpr std::size_t tls_slice_bytes = 256 << 10;

class TlsSession final : public Session {
 public:
  TlsSession(const tls::Context& context, std::unique_ptr<Session> inner,
             std::string for_plain_text)
      : stream_(context), inner_(std::move(inner)), for_plain_text_(std::move(for_plain_text)) {}

  void receive(std::string_view bytes) override {
    if (ended_ || bytes.empty()) return;
    if (const std::string refusal = std::exchange(for_plain_text_, {});
        !refusal.empty() && bytes.front() != tls::handshake_record) {
      output_.back() += refusal;
      ended_ = true;
      return;
    }
    stream_.feed(bytes);
  }
  void hang_up() override { hung_up_ = true; }
  void drain() override { inner_->drain(); }
  void complete(actors::CallId call, std::vector<runtime::Reply> replies) override {
    inner_->complete(call, std::move(replies));
  }
  void sent(std::size_t bytes) override {
    output_.take(bytes);
    if (encrypted_ > 0) inner_->sent(std::exchange(encrypted_, 0));
  }

  bool advance() override {
    if (ended_) return false;
    decrypt();
    const bool has_more = !ended_ && inner_->advance();
    if (!ended_ && output().empty()) encrypt();
    if (!stream_.is_established() && handshake_deadline_ <= std::chrono::steady_clock::now())
      ended_ = true;
    stream_.drain_into(output_.back());
    // What has arrived may have been left for lack of room, which there may now be.
    return has_more || (stalled_ && inner_->wants_input());
  }

  [[nodiscard]] std::string_view output() const override { return output_.bytes(); }
  [[nodiscard]] bool output_full() const override { return output_.size() > 0; }
  [[nodiscard]] bool wants_input() const override {
    return !hung_up_ && (ended_ || (!stalled_ && stream_.unread() < tls_slice_bytes &&
                                    output_.size() < 2 * tls_slice_bytes));
  }
  [[nodiscard]] std::size_t buffered() const override {
    return stream_.unread() + inner_->buffered() + output_.footprint();
  }
  [[nodiscard]] bool hung_up() const override { return hung_up_; }
  [[nodiscard]] bool finished() const override { return ended_ && output().empty(); }
  [[nodiscard]] const Client& client() const override { return inner_->client(); }
  [[nodiscard]] Alarm alarm() const override {
    if (ended_ || output_full()) return std::nullopt;
    return stream_.is_established() ? inner_->alarm() : handshake_deadline_;
  }

 private:
  /// Passes on what has arrived, for as long as there is room for it.
  void decrypt() {
    std::array<char, tls::record_bytes> buffer;
    stalled_ = false;
    while (inner_->wants_input()) {
      if (const std::string_view plain = stream_.read(buffer); !plain.empty()) {
        inner_->receive(plain);
        continue;
      }
      const std::optional<tls::Fault>& fault = stream_.fault();
      ended_ = fault && fault->kind != tls::Fault::Kind::closed;
      if (hung_up_ || (fault && !ended_)) inner_->hang_up();
      return;
    }
    stalled_ = true;
  }

  void encrypt() {
    const std::string_view plain = inner_->output().substr(0, tls_slice_bytes);
    for (encrypted_ = 0; encrypted_ < plain.size() && !ended_;) {
      const std::size_t taken = stream_.write(plain.substr(encrypted_));
      encrypted_ += taken;
      ended_ = taken == 0;
    }
    if (plain.empty() && inner_->finished()) {
      stream_.close();
      ended_ = true;
    }
  }

  tls::Stream stream_;
  std::unique_ptr<Session> inner_;
  std::string for_plain_text_;  ///< The answer, if the first byte begins no handshake.
  std::chrono::steady_clock::time_point handshake_deadline_ =
      std::chrono::steady_clock::now() + handshake_time;
  ByteQueue output_;
  std::size_t encrypted_ = 0;  ///< Of the inner output, which is unsent until some of ours is sent.
  bool stalled_ = false;
  bool hung_up_ = false;
  bool ended_ = false;
};

}  // namespace

WireProtocol over_tls(const WireProtocol& plain, std::shared_ptr<const Certificate> certificate) {
  return {plain.name,
          [plain, certificate = std::move(certificate)](Client client, Host& host,
                                                        Dispatcher& dispatcher) {
            return std::make_unique<TlsSession>(certificate->context(),
                                                plain.open(std::move(client), host, dispatcher),
                                                plain.turn_away("this port speaks only TLS"));
          },
          // Nothing can be said before a handshake.
          [](std::string_view) { return std::string{}; }};
}

}  // namespace muster::gateway
