#include "protocol/resp/replies.hpp"

#include <algorithm>
#include <cstdlib>
#include <span>

#include "protocol/json/json.hpp"
#include "protocol/json/replies.hpp"

namespace muster::protocol {
namespace {

class RespEncoder final : public ReplyVisitor {
 public:
  explicit RespEncoder(RespWriter out) : ReplyVisitor(Purpose::writes, Dialect::resp), out_(out) {}

  bool refusal(std::optional<runtime::Error>& error) override {
    if (!error) return false;
    begin_part("");
    out_.error(*error);
    return true;
  }

  std::size_t open_list(std::string_view name, std::size_t size) override {
    begin_part(name);
    out_.array(size);
    return size;
  }

  void null_list() override {
    begin_part("");
    out_.null_array();
  }

 private:
  void begin_part(std::string_view name) {
    ++node_.parts;
    if (node_.layout != Layout::record) return;
    ++node_.parts;
    out_.bulk(name);
  }

  bool visit(std::string_view name, Leaf& leaf) override {
    begin_part(name);
    if (leaf.null) {
      out_.null_bulk();
    } else if (leaf.type == Leaf::Type::number || leaf.type == Leaf::Type::boolean) {
      out_.integer(leaf.number);
    } else {
      leaf.type == Leaf::Type::word ? out_.simple(leaf.text) : out_.bulk(leaf.text);
    }
    return false;
  }

  void lay_out(Layout layout) override {
    if (std::exchange(node_.layout, layout) == Layout::bare) node_.start = out_.open_array();
  }

  void close_item() override {
    if (node_.layout != Layout::bare) return out_.close_array(node_.start, node_.parts);
    if (node_.parts == 0) out_.ok();
  }

  RespWriter out_;
};

/// The lines of INFO, which has no lists.
class InfoEncoder final : public ReplyVisitor {
 public:
  InfoEncoder() : ReplyVisitor(Purpose::writes, Dialect::resp) {}

  void heading(std::string_view title) override {
    text.append(text.empty() ? "# " : "\r\n# ").append(title).append("\r\n");
  }
  std::size_t open_list(std::string_view /*name*/, std::size_t size) override { return size; }

  std::string text;

 private:
  bool visit(std::string_view name, Leaf& leaf) override {
    text.append(name).append(":");
    text.append(leaf.type == Leaf::Type::number ? std::to_string(leaf.number) : leaf.text);
    text.append("\r\n");
    return false;
  }
};

class RespDecoder final : public ReplyVisitor {
 public:
  explicit RespDecoder(const RespValue& reply) : ReplyVisitor(Purpose::reads, Dialect::resp) {
    lists_.push_back({&reply, &reply + 1});
  }

  bool refusal(std::optional<runtime::Error>& error) override {
    if (items_.back()->kind == RespValue::Kind::error) error = error_of(*items_.back());
    return error.has_value();
  }

  std::size_t open_list(std::string_view name, std::size_t /*size*/) override {
    const RespValue* list = find(name);
    lists_.emplace_back();
    if (list != nullptr && list->kind != RespValue::Kind::null) lists_.back() = items_of(*list);
    return lists_.back().size();
  }

  void close_list() override { lists_.pop_back(); }

 private:
  static std::span<const RespValue> items_of(const RespValue& list) {
    if (list.kind != RespValue::Kind::list) throw MalformedReply{};
    return list.items;
  }

  /// A record of an earlier release may lack a name. Its value then stays as it is.
  const RespValue* find(std::string_view name) {
    if (node_.layout == Layout::bare) return items_.back();
    const std::span<const RespValue> parts = items_of(*items_.back());
    if (node_.layout == Layout::tuple) {
      if (node_.parts >= parts.size()) throw MalformedReply{};
      return &parts[node_.parts++];
    }
    for (std::size_t i = node_.parts; i + 1 < parts.size(); i += 2) {
      if (parts[i].bytes != name) continue;
      if (i == node_.parts) node_.parts += 2;  // As a rule they come in order.
      return &parts[i + 1];
    }
    return nullptr;
  }

  bool visit(std::string_view name, Leaf& leaf) override {
    const RespValue* value = find(name);
    if (value == nullptr) return false;
    leaf.null = value->kind == RespValue::Kind::null;
    const bool wants_number = leaf.type == Leaf::Type::number || leaf.type == Leaf::Type::boolean;
    const auto wanted = wants_number ? RespValue::Kind::number : RespValue::Kind::text;
    if (leaf.null ? !leaf.nullable : value->kind != wanted) throw MalformedReply{};
    leaf.number = value->integer;
    leaf.text = value->bytes;
    return true;
  }

  void open_item() override {
    items_.push_back(&lists_.back().front());
    lists_.back() = lists_.back().subspan(1);
  }

  void close_item() override { items_.pop_back(); }

  std::vector<std::span<const RespValue>> lists_;  ///< What is left of each open list.
  std::vector<const RespValue*> items_;
};

/// An object becomes a list of names and values.
RespValue from_json(const Datum& datum) {
  using Kind = RespValue::Kind;
  RespValue value{.kind = Kind::list};
  switch (datum.type) {
    case Datum::Type::null: return {};
    case Datum::Type::boolean:
      return {.kind = Kind::number, .integer = datum.raw == "true" ? 1 : 0};
    case Datum::Type::number:
      return {.kind = Kind::number, .integer = std::strtoll(datum.text().c_str(), nullptr, 10)};
    case Datum::Type::untyped:
    case Datum::Type::string: return {Kind::text, datum.text()};
    case Datum::Type::array:
      for (const Datum& item : items_of(datum)) value.items.push_back(from_json(item));
      break;
    case Datum::Type::object:
      for (auto& [name, member] : members_of(datum)) {
        value.items.push_back({Kind::text, std::move(name)});
        value.items.push_back(from_json(member));
      }
  }
  return value;
}

}  // namespace

void write_resp(RespWriter out, const AnySpec& spec, const AnyReply& reply) {
  if (spec.wrapping == Wrapping::json_text) {
    std::string json;
    write_json(json, reply, Dialect::resp);
    return out.bulk(json);
  }
  if (spec.wrapping == Wrapping::info_text) {
    InfoEncoder lines;
    reply.visit(lines);
    return out.bulk(lines.text);
  }
  RespEncoder encoder{out};
  encoder.item([&] { reply.visit(encoder); });
}

runtime::Error error_of(const RespValue& error) {
  const std::string_view code = std::string_view{error.bytes}.substr(0, error.bytes.find(' '));
  // A node that is stopping ends a fetch with LEAVING, which passes as any outage does.
  const auto known =
      code == "LEAVING" ? runtime::ErrorCode::unavailable : runtime::parse_error_code(code);
  // A code that this release does not know stays in the message.
  if (known == runtime::ErrorCode::invalid && code != "ERR") return {known, error.bytes};
  return {known, error.bytes.substr(std::min(code.size() + 1, error.bytes.size()))};
}

void read_resp(const RespValue& value, const AnySpec& spec, const AnyReply& reply) {
  RespValue unwrapped;
  try {
    if (spec.wrapping == Wrapping::json_text) unwrapped = from_json(read_json(value.bytes));
  } catch (const BadRequest&) {
    throw MalformedReply{};
  }
  RespDecoder decoder{spec.wrapping == Wrapping::json_text ? unwrapped : value};
  decoder.item([&] { reply.visit(decoder); });
}

}  // namespace muster::protocol
