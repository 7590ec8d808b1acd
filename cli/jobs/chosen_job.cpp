#include "cli/jobs/chosen_job.hpp"

#include <fmt/core.h>

#include "cli/connect.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {

GivenJob resolve(client::Client& client, const ChosenJob& job) {
  if (job.by_id) return *job.by_id;
  if (const auto found = client.call(protocol::find_job, {job.in_queue, job.name}))
    return {found->id, to_string(found->id)};
  throw Failure{fmt::format("there is no job named '{}' in queue '{}'",
                            runtime::printable(job.name), runtime::printable(job.in_queue))};
}

int run(const Find& find) {
  auto client = connect(find.client);
  print_id(find.client, resolve(client, find.job).text);
  return exit_success;
}

}  // namespace muster::cli
