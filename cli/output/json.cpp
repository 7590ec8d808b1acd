#include "cli/output/json.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/output/terminal.hpp"
#include "protocol/json/json.hpp"

namespace muster::cli {
namespace {

using protocol::Leaf;

std::optional<std::string> quote_utf8(std::string_view bytes) try {
  return nlohmann::json(bytes).dump(-1, ' ', /*ensure_ascii=*/true);
} catch (const nlohmann::json::type_error&) {
  return std::nullopt;
}

class JsonWriter final : public ReplyVisitor {
 public:
  explicit JsonWriter(Payloads payloads)
      : ReplyVisitor(Purpose::writes, protocol::Dialect::resp), payloads_(payloads) {}

  std::size_t open_list(std::string_view name, std::size_t size) override {
    write_held_payloads();
    write_part(name, "[");
    return size;
  }

  void close_list() override {
    if (json.back() == ',') json.pop_back();
    json += ']';
  }

  std::string json;  ///< Each item ends in a comma, of which a list takes back the last.

 private:
  bool visit(std::string_view name, Leaf& leaf) override {
    if (leaf.type == Leaf::Type::payload && !leaf.null && payloads_ != Payloads::as_text) {
      if (payloads_ == Payloads::encoded) held_.emplace_back(name, leaf.text);
    } else if (leaf.null) {
      write_part(name, "null");
    } else if (leaf.type == Leaf::Type::boolean) {
      write_part(name, leaf.number != 0 ? "true" : "false");
    } else {
      const bool is_number = leaf.type == Leaf::Type::number;
      write_part(name, is_number ? std::to_string(leaf.number) : json_string(leaf.text));
    }
    return false;
  }

  void close_item() override {
    write_held_payloads();
    json += node_.layout == Layout::bare ? "," : "},";
  }

  void write_part(std::string_view name, std::string_view value) {
    if (node_.layout != Layout::bare)
      json.append(node_.parts++ == 0 ? "{\"" : ",\"").append(name).append("\":");
    json += value;
  }

  void write_held_payloads() {
    if (held_.empty()) return;
    const bool is_text =
        std::ranges::all_of(held_, [](const auto& each) { return is_utf8(each.second); });
    write_part("encoding", json_string(is_text ? "text" : "base64"));
    for (const auto& [name, bytes] : std::exchange(held_, {}))
      write_part(name, json_string(is_text ? bytes : protocol::encode_base64(bytes)));
  }

  Payloads payloads_;
  std::vector<std::pair<std::string_view, std::string_view>> held_;  ///< Names and bytes.
};

}  // namespace

std::string to_json(const std::function<void(ReplyVisitor&)>& declare, Payloads payloads) {
  JsonWriter writer{payloads};
  writer.item([&] { declare(writer); });
  writer.json.pop_back();
  return std::move(writer.json);
}

std::string json_job(protocol::JobReport& job) {
  return to_json([&](ReplyVisitor& out) { reply_job(out, job); });
}

std::string json_child(const runtime::ChildOutcome& child) {
  return to_json([&](ReplyVisitor& out) {
    out.record();
    out.field("name", child.name);
    out.field("id", child.id != runtime::JobId{} ? to_string(child.id) : "");
    out.field("status", child.status);
    out.payload(child.status == runtime::Status::succeeded ? "result" : "error", child.text);
  });
}

std::string json_value(const std::string& bytes) {
  return to_json([&](ReplyVisitor& out) {
    out.record();
    out.payload("value", bytes);
  });
}

std::string json_string(std::string_view bytes) {
  if (auto quoted = quote_utf8(bytes)) return std::move(*quoted);
  return quote_utf8(printable_lines(bytes)).value();
}

void print_id(const ClientOptions& options, const std::string& id) {
  print(options.json ? fmt::format("{{\"id\":{}}}\n", json_string(id)) : id + '\n');
}

void print_done(const ClientOptions& options, std::string_view verb, std::string_view name) {
  print(options.json ? fmt::format("{{\"{}\":{}}}\n", verb, json_string(name))
                     : fmt::format("{} {}\n", verb, runtime::printable(name)));
}

}  // namespace muster::cli
