#include "gateways/sqs/output.hpp"

#include <algorithm>
#include <array>

#include "gateways/sqs/digests.hpp"
#include "gateways/sqs/text.hpp"

namespace muster::sqs {
namespace {

/// A list or a map of SQS's, which XML has as one element for each item.
struct Flattened {
  std::string_view name;
  std::string_view item;  ///< If empty, it is named after the action.
  std::string_view key;   ///< Of a map.
};

constexpr auto flattened = std::to_array<Flattened>({
    {"Attributes", "Attribute", "Name"},
    {"Failed", "BatchResultErrorEntry"},
    {"MessageAttributes", "MessageAttribute", "Name"},
    {"Messages", "Message"},
    {"QueueUrls", "QueueUrl"},
    {"Results"},
    {"Successful"},
    {"Tags", "Tag", "Key"},
    {"queueUrls", "QueueUrl"},
});

class Xml {
 public:
  Xml(Protocol protocol, std::string_view action, const std::string& root)
      : is_sns_(protocol == Protocol::sns_query), action_(action), root_(root) {
    out_ = R"(<?xml version="1.0" encoding="UTF-8"?><)" + root + R"( xmlns=")" +
           (is_sns_ ? "http://sns.amazonaws.com/doc/2010-03-31/"
                    : "http://queue.amazonaws.com/doc/2012-11-05/") +
           R"(">)";
  }

  void element(std::string_view name, const Json& value) {
    open(name);
    if (value.is_object()) {
      for (auto each = value.begin(); each != value.end(); ++each) member(each.key(), *each);
    } else if (value.is_array()) {
      for (const Json& item : value) element("member", item);
    } else if (value.is_string()) {
      text(value.get_ref<const std::string&>());
    } else {
      out_ += value.dump();
    }
    close(name);
  }

  std::string finish() {
    close(root_);
    return std::move(out_);
  }

 private:
  void open(std::string_view name) { out_.append("<").append(name).append(">"); }
  void close(std::string_view name) { out_.append("</").append(name).append(">"); }

  void member(const std::string& name, const Json& value) {
    const auto* flat = std::ranges::find(flattened, name, &Flattened::name);
    if (is_sns_ && name == "Attributes") {
      open(name);
      entries(value, "entry", "key", "value");
      close(name);
    } else if (is_sns_ || flat == flattened.end()) {
      element(name, value);
    } else if (!flat->key.empty()) {
      entries(value, flat->item, flat->key, "Value");
    } else {
      for (const Json& item : value)
        element(flat->item.empty() ? action_ + "ResultEntry" : std::string{flat->item}, item);
    }
  }

  void entries(const Json& map, std::string_view entry, std::string_view key,
               std::string_view value) {
    for (auto each = map.begin(); each != map.end(); ++each) {
      open(entry);
      element(key, each.key());
      element(value, *each);
      close(entry);
    }
  }

  void text(std::string_view rest) {
    while (!rest.empty()) {
      const std::size_t length = xml_character(rest);
      switch (rest.front()) {
        case '<': out_ += "&lt;"; break;
        case '>': out_ += "&gt;"; break;
        case '&': out_ += "&amp;"; break;
        case '\r': out_ += "&#xD;"; break;  // A parser would read it as a line feed.
        default: out_ += length > 0 ? rest.substr(0, length) : "\uFFFD";
      }
      rest.remove_prefix(std::max<std::size_t>(length, 1));
    }
  }

  bool is_sns_;
  std::string action_;
  std::string root_;
  std::string out_;
};

web::Response blank_response(Protocol protocol, int status, const std::string& id) {
  return {.status = status,
          .type = protocol == Protocol::sqs_json ? "application/x-amz-json-1.0" : "text/xml",
          .headers = {{"x-amzn-RequestId", id}}};
}

std::string dumped(const Json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string_view last_word(std::string_view code) { return code.substr(code.rfind('.') + 1); }

}  // namespace

web::Response spell_result(Protocol protocol, std::string_view action, const Json& result) {
  const std::string id = new_request_id();
  web::Response response = blank_response(protocol, 200, id);
  if (protocol == Protocol::sqs_json) {
    response.body = result.is_null() ? "{}" : dumped(result);
    return response;
  }
  Xml xml{protocol, action, std::string{action} + "Response"};
  if (!result.is_null()) xml.element(std::string{action} + "Result", result);
  xml.element("ResponseMetadata", {{"RequestId", id}});
  response.body = xml.finish();
  return response;
}

web::Response spell_fault(Protocol protocol, const Fault& fault) {
  const Code& code = *fault.code;
  const std::string id = new_request_id();
  const std::string blame = fault.is_senders() ? "Sender" : "Receiver";
  const bool other_status = protocol == Protocol::sns_query && code.sns_status != 0;
  web::Response response =
      blank_response(protocol, other_status ? code.sns_status : code.status, id);
  if (protocol == Protocol::sqs_json) {
    const std::string shape{code.shape.empty() ? last_word(code.query) : code.shape};
    response.body = dumped({{"__type", "com.amazonaws.sqs#" + shape}, {"message", fault.message}});
    response.headers.emplace_back("x-amzn-query-error", std::string{code.query} + ';' + blame);
    return response;
  }
  Xml xml{protocol, "", "ErrorResponse"};
  xml.element("Error",
              {{"Type", blame}, {"Code", code_in(protocol, code)}, {"Message", fault.message}});
  xml.element("RequestId", id);
  response.body = xml.finish();
  return response;
}

std::string_view code_in(Protocol protocol, const Code& code) {
  if (protocol != Protocol::sns_query) return code.query;
  return code.sns.empty() ? last_word(code.query) : code.sns;
}

}  // namespace muster::sqs
