#pragma once

// The operands and flags of a new job. The flags come from protocol/operations/new_job.cpp.

#include "cli/arguments/syntax.hpp"
#include "protocol/parameters.hpp"

namespace muster::cli {

using OptionCategory = protocol::OptionTraits::Category;

void describe_queue_and_body(Syntax& syntax, runtime::NewJob& job);
/// A flag for each option of a job, but those of the categories that the subcommand has no use for,
/// and the one with the label `nor`.
void describe_job(Syntax& syntax, runtime::JobOptions& job,
                  std::initializer_list<OptionCategory> without = {}, std::string_view nor = {});
/// The flags that suit a message to an actor.
void describe_message(Syntax& syntax, runtime::JobOptions& job);
/// The flag of just one.
void describe_job_option(Syntax& syntax, runtime::JobOptions& job, std::string_view label);

}  // namespace muster::cli
