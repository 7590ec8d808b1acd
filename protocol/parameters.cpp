#include "protocol/parameters.hpp"

namespace muster::protocol {
namespace {

void add_reach(const Parameters& parameters, Reach& reach) {
  for (const Parameter& parameter : parameters.list) {
    for (std::size_t i = 0; parameter.codec->bind_item != nullptr; ++i) {
      Parameters item{Dialect::resp};
      if (!parameter.codec->bind_item(parameter.member, i, item)) break;
      add_reach(item, reach);
    }
    if (parameter.names == Names::nothing) continue;
    Words values;
    Spelling spelling{values};
    parameter.codec->spell(parameter.member, spelling);
    for (std::string& value : values) {
      if (parameter.names != Names::job) {
        (parameter.names == Names::glob ? reach.globs : reach.names).push_back(std::move(value));
      } else if (auto job = runtime::parse_job_ref(value)) {
        reach.jobs.push_back(job->id);
      }
    }
  }
}

/// An empty setting names nothing: it takes the name away.
struct NameIfAny : Text {
  static void spell(const std::optional<std::string>& name, Spelling& out) {
    if (name && !name->empty()) out.add({*name});
  }
};

}  // namespace

void Parameter::spell(Words& words) const {
  Spelling spelling{words, keyword};
  codec->spell(member, spelling);
}

std::string Parameter::json_name() const {
  return name.empty() ? lower_case(keyword) : std::string{name};
}

void Parameters::group_from(std::size_t first, std::string_view term) {
  for (std::size_t i = first; i < list.size(); ++i) list[i].group = term;
}

void Parameters::queue(std::string& name) {
  argument<Text>("queue", "the queue", name).naming(Names::queue);
}

void Parameters::topic(std::string& name) {
  argument<Text>("topic", "the topic", name).naming(Names::queue);
}

void Parameters::job(runtime::JobId& id) {
  argument<Id>("id", "the job id", id).naming(Names::job);
}

void Parameters::token(runtime::JobRef& token) {
  argument<LeaseToken>("token", "the job id", token).naming(Names::job);
}

void Parameters::reaches(std::optional<std::string>& name) {
  argument<NameIfAny>("", "", name).naming(Names::queue).resp_only().json_only();
}

Reach reach_of(const Parameters& parameters) {
  Reach reach;
  add_reach(parameters, reach);
  return reach;
}

}  // namespace muster::protocol
