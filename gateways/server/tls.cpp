#include "gateways/server/tls.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <utility>

#include "gateways/server/byte_queue.hpp"
#include "gateways/server/session.hpp"

namespace muster::resp {
namespace {

constexpr std::chrono::seconds handshake_time{10};
/// The most that is read ahead, or encrypted ahead.
constexpr std::size_t tls_slice_bytes = 256 << 10;
constexpr char handshake_record = 0x16;

class TlsSession final : public Session {
 public:
  TlsSession(SSL_CTX* context, std::unique_ptr<Session> inner, std::string for_plain_text)
      : ssl_(SSL_new(context), SSL_free),
        inner_(std::move(inner)),
        for_plain_text_(std::move(for_plain_text)) {
    if (!ssl_) throw std::bad_alloc{};
    SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
    SSL_set_accept_state(ssl_.get());
  }

  void receive(std::string_view bytes) override {
    if (ended_ || bytes.empty()) return;
    if (const std::string refusal = std::exchange(for_plain_text_, {});
        !refusal.empty() && bytes.front() != handshake_record) {
      output_.back() += refusal;
      ended_ = true;
      return;
    }
    BIO_write(SSL_get_rbio(ssl_.get()), bytes.data(), static_cast<int>(bytes.size()));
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
    if (!is_established() && handshake_deadline_ <= std::chrono::steady_clock::now()) ended_ = true;
    BIO* records = SSL_get_wbio(ssl_.get());
    char* start = nullptr;
    if (const long size = BIO_get_mem_data(records, &start); size > 0) {
      output_.back().append(start, size);
      BIO_reset(records);
    }
    // What has arrived may have been left for lack of room, which there may now be.
    return has_more || (stalled_ && inner_->wants_input());
  }

  [[nodiscard]] std::string_view output() const override { return output_.bytes(); }
  [[nodiscard]] bool output_full() const override { return output_.size() > 0; }
  [[nodiscard]] bool wants_input() const override {
    return !hung_up_ && (ended_ || (!stalled_ && unread() < tls_slice_bytes &&
                                    output_.size() < 2 * tls_slice_bytes));
  }
  [[nodiscard]] std::size_t buffered() const override {
    return unread() + inner_->buffered() + output_.footprint();
  }
  [[nodiscard]] bool hung_up() const override { return hung_up_; }
  [[nodiscard]] bool finished() const override { return ended_ && output().empty(); }
  [[nodiscard]] const Client& client() const override { return inner_->client(); }
  [[nodiscard]] Alarm alarm() const override {
    if (ended_ || output_full()) return std::nullopt;
    return is_established() ? inner_->alarm() : handshake_deadline_;
  }

 private:
  [[nodiscard]] bool is_established() const { return SSL_is_init_finished(ssl_.get()) == 1; }
  [[nodiscard]] std::size_t unread() const { return BIO_ctrl_pending(SSL_get_rbio(ssl_.get())); }

  /// Passes on what has arrived, for as long as there is room for it.
  void decrypt() {
    std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> plain;  // A whole record, so that none is left over.
    stalled_ = false;
    while (inner_->wants_input()) {
      ERR_clear_error();
      const int size = SSL_read(ssl_.get(), plain.data(), static_cast<int>(plain.size()));
      if (size > 0) {
        inner_->receive({plain.data(), static_cast<std::size_t>(size)});
        continue;
      }
      const int error = SSL_get_error(ssl_.get(), size);
      ended_ = error != SSL_ERROR_WANT_READ && error != SSL_ERROR_ZERO_RETURN;
      if (hung_up_ || error == SSL_ERROR_ZERO_RETURN) inner_->hang_up();
      return;
    }
    stalled_ = true;
  }

  void encrypt() {
    const std::string_view plain = inner_->output().substr(0, tls_slice_bytes);
    if (!plain.empty()) {
      ended_ = SSL_write_ex(ssl_.get(), plain.data(), plain.size(), &encrypted_) != 1;
    } else if (inner_->finished()) {
      if (is_established()) SSL_shutdown(ssl_.get());
      ended_ = true;
    }
  }

  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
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

Dialect over_tls(const Dialect& plain, std::shared_ptr<const Certificate> certificate) {
  return {plain.name,
          [plain, certificate = std::move(certificate)](Client client, Host& host,
                                                        Dispatcher& dispatcher) {
            return std::make_unique<TlsSession>(certificate->context().get(),
                                                plain.open(std::move(client), host, dispatcher),
                                                plain.turn_away("this port speaks only TLS"));
          },
          // Nothing can be said before a handshake.
          [](std::string_view) { return std::string{}; }};
}

}  // namespace muster::resp
