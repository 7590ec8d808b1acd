#include "cli/output/report.hpp"

#include "protocol/operations/steps.hpp"
#include "protocol/resp/replies.hpp"

namespace muster::cli {
namespace {

protocol::RespValue resp_value(const Answer& answer) {
  protocol::RespValue value{static_cast<protocol::RespValue::Kind>(answer.kind), answer.bytes,
                            answer.integer};
  for (const Answer& item : answer.items) value.items.push_back(resp_value(item));
  return value;
}

}  // namespace

std::string json_job(const Answer& job) {
  return json_job(read_reply(protocol::get_job, {}, resp_value(job))->value());
}

std::string json_child(const Answer& child) {
  const protocol::RespValue list{.kind = protocol::RespValue::Kind::list,
                                 .items = {resp_value(child)}};
  return json_child(read_reply(protocol::join_children, {}, list)->children.front());
}

}  // namespace muster::cli
