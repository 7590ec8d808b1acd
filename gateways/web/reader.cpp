#include "gateways/web/reader.hpp"

#include <boost/beast/http/basic_parser.hpp>

#include "gateways/web/limits.hpp"

namespace muster::web {
namespace {

namespace beast = boost::beast;
using beast::error_code;
using Fault = beast::http::error;

Problem problem_with(const error_code& error) {
  if (error == Fault::header_limit) {
    return {
        431, "TOOBIG",
        "the request's line and headers may have " + std::to_string(limits::head_bytes) + " bytes"};
  }
  if (error == Fault::body_limit) {
    return {413, "TOOBIG",
            "the request's body may have " + std::to_string(limits::body_bytes) + " bytes"};
  }
  return {400, "ERR",
          "this port speaks HTTP/1.1, and the request is malformed: " + error.message()};
}

}  // namespace

class Reader::Parser final : public beast::http::basic_parser<true> {
 public:
  Request request;

 private:
  using Text = beast::string_view;

  void on_request_impl(beast::http::verb, Text method, Text target, int, error_code&) override {
    request.method = method;
    request.target = target;
  }
  void on_field_impl(beast::http::field, Text name, Text value, error_code&) override {
    if (!past_head_) request.headers.emplace_back(name, value);  // A trailer is no header.
  }
  void on_header_impl(error_code&) override { past_head_ = true; }
  std::size_t on_body_impl(Text bytes, error_code&) override {
    request.body.append(bytes.data(), bytes.size());
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_response_impl(int, Text, int, error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  bool past_head_ = false;
};

Reader::Reader() : parser_(std::make_unique<Parser>()) {
  parser_->header_limit(limits::head_bytes);
  parser_->body_limit(limits::body_bytes);
}

Reader::~Reader() = default;

Request& Reader::request() const { return parser_->request; }

Reader::Outcome Reader::read(std::string_view& input) {
  while (!parser_->is_done()) {
    if (input.empty()) return Outcome::incomplete;
    const bool in_head = !parser_->is_header_done();
    error_code error;
    input.remove_prefix(parser_->put(boost::asio::const_buffer{input.data(), input.size()}, error));
    if (error == Fault::need_more) {
      // Beast does not bound a chunk's line, or the trailers.
      if (input.size() > limits::head_bytes) throw problem_with(Fault::header_limit);
      return Outcome::incomplete;
    }
    if (error) throw problem_with(error);
    if (in_head && parser_->is_header_done()) {
      request().keep_alive = parser_->keep_alive();
      return Outcome::head;
    }
  }
  return Outcome::request;
}

}  // namespace muster::web
