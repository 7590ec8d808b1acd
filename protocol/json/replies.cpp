#include "protocol/json/replies.hpp"

#include "protocol/json/json.hpp"

namespace muster::protocol {
namespace {

class JsonEncoder final : public ReplyVisitor {
 public:
  JsonEncoder(std::string& json, Dialect dialect)
      : ReplyVisitor(Purpose::writes, dialect), json_(json) {}

  bool refusal(std::optional<runtime::Error>& error) override {
    if (!error) return false;
    field("code", name(error->code));
    field("detail", runtime::printable(error->message, 1024));
    return true;
  }

  std::size_t open_list(std::string_view name, std::size_t size) override {
    begin_part(name);
    json_ += '[';
    return size;
  }

  void close_list() override {
    if (json_.back() == ',') json_.pop_back();
    json_ += ']';
  }

 private:
  /// Names are the declarations' own words, and need no escapes.
  void begin_part(std::string_view name) {
    node_.is_value = name.empty();
    if (!name.empty()) json_.append(node_.parts++ == 0 ? "{\"" : ",\"").append(name).append("\":");
  }

  bool visit(std::string_view name, Leaf& leaf) override {
    begin_part(name);
    if (leaf.null) {
      json_ += "null";
      return false;
    }
    switch (leaf.type) {
      case Leaf::Type::text:
      case Leaf::Type::word: json_ += json_text(leaf.text); break;
      case Leaf::Type::number: json_ += std::to_string(leaf.number); break;
      case Leaf::Type::decimal: json_ += leaf.text; break;
      case Leaf::Type::boolean: json_ += leaf.number != 0 ? "true" : "false"; break;
      case Leaf::Type::payload: {
        const EncodedPayload payload = encode_payload(leaf.text);
        json_ += payload.json;
        field(leaf.encoding, payload.encoding);
      }
    }
    return false;
  }

  /// Each item ends in a comma, of which the last is taken back.
  void close_item() override { json_ += node_.is_value ? "," : node_.parts == 0 ? "{}," : "},"; }

  std::string& json_;
};

}  // namespace

void write_json(std::string& json, const AnyReply& reply, Dialect dialect) {
  JsonEncoder encoder{json, dialect};
  encoder.item([&] { reply.visit(encoder); });
  json.pop_back();
}

}  // namespace muster::protocol
