#include <spdlog/spdlog.h>

#include "actors/node/children.hpp"
#include "actors/system.hpp"
#include "cli/daemon.hpp"
#include "cli/failure.hpp"
#include "cli/outbox/service.hpp"
#include "cli/outbox/table.hpp"
#include "cli/output/terminal.hpp"
#include "muster/supervisors/root.hpp"

namespace muster::cli {

int run(const Outbox& options) {
  using namespace std::chrono_literals;

  const std::string schema = outbox::schema_of(options.table);  // Which checks the name.
  if (options.schema) {
    print(schema);
    return exit_success;
  }
  outbox::check_url(options.url);

  StopSignals signals;
  start_log(options.log_level, options.client.json);
  supervisors::ChildSpec relay =
      actors::service_child("relay", [&options] { return outbox::make_service(options); });
  // Either side may be down for any length of time, so the supervisor never gives up.
  relay.settings.backoff = supervisors::Backoff{.min = 100ms, .max = 5s};
  relay.settings.spends_budget = false;
  const auto system = actors::make_actor_system();
  auto root = supervisors::Root::start(*system, supervisors::one_for_one({relay}),
                                       {.name = "outbox", .on_event = actors::log_event});
  if (!root) throw Failure{root.failure().message()};

  signals.wait();
  root->stop();
  spdlog::info("stopped");
  return exit_success;
}

}  // namespace muster::cli
