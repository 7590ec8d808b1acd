#include "gateways/http/value.hpp"

#include "gateways/resp/crlf.hpp"
#include "gateways/resp/writer.hpp"
#include "runtime/model/text.hpp"

namespace muster::http {
namespace {

std::string_view take_bytes(std::string_view& text, std::size_t size) {
  const std::string_view bytes = text.substr(0, size);
  text.remove_prefix(size + resp::crlf.size());
  return bytes;
}

std::string_view take_line(std::string_view& text) {
  return take_bytes(text, text.find(resp::crlf));
}

}  // namespace

const Value& Value::operator[](std::string_view name) const {
  for (std::size_t i = 0; i + 1 < items.size(); i += 2) {
    if (items[i].bytes == name) return items[i + 1];
  }
  static const Value none;
  return none;
}

std::string to_resp(const Words& words) {
  std::string bytes;
  resp::Writer out{bytes, resp::Protocol::resp2};
  out.array(words.size());
  for (const std::string& word : words) out.bulk(word);
  return bytes;
}

Value take_reply(std::string_view& resp) {
  const char type = resp.front();
  const std::string_view line = take_line(resp).substr(1);
  if (type == '+') return {Value::Kind::text, std::string{line}};
  if (type == '-') return {Value::Kind::error, std::string{line}};
  if (type == ':') return {Value::Kind::number, std::string{line}};
  const auto size = runtime::parse_number(line);
  if (!size) return {};
  if (type == '$') return {Value::Kind::text, std::string{take_bytes(resp, *size)}};
  Value list{Value::Kind::list};
  list.items.reserve(*size);
  while (list.items.size() < *size) list.items.push_back(take_reply(resp));
  return list;
}

Value info_pairs(std::string_view text) {
  Value pairs{Value::Kind::list};
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view name = line.substr(0, colon);
    const bool is_text = name.ends_with("_version") || name == "node_id";
    pairs.items.push_back({Value::Kind::text, std::string{name}});
    pairs.items.push_back(
        {is_text ? Value::Kind::text : Value::Kind::number, std::string{line.substr(colon + 1)}});
  }
  return pairs;
}

}  // namespace muster::http
