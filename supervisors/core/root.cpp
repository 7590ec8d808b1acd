#include "muster/supervisors/root.hpp"

#include <random>
#include <utility>

#include "supervisors/core/await.hpp"
#include "supervisors/core/launch.hpp"

namespace muster::supervisors {
namespace {

double random_fraction() {
  thread_local std::minstd_rand generator{std::random_device{}()};
  return std::uniform_real_distribution<double>{}(generator);
}

}  // namespace

Supervisor spawn_root(caf::actor_system& system, SupervisorSpec spec, RootOptions options,
                      Reply<> started) {
  if (!options.registry) options.registry = std::make_shared<Registry>();
  if (!options.on_event) options.on_event = [](const Event&) {};
  if (!options.on_end) options.on_end = [](const Exit&) {};
  if (!options.random) options.random = random_fraction;
  if (!started) started = [](const Result<>&) {};

  // The root has no supervisor to keep its entry up to date.
  const Listing listing = Listing::root(*options.registry, options.name);
  listing.show_state(State::starting, 0);
  auto ready = [listing, started] {
    listing.show_state(State::running, 0);
    started({});
  };
  auto ended = [listing, started, on_end = std::move(options.on_end)](
                   const Exit& exit, const std::optional<Failure>& failure) {
    listing.show_exit(failure ? failure->message() : exit.reason);
    listing.show_state(State::stopped, 0);
    failure ? started(*failure) : on_end(exit);
  };
  auto environment = std::make_shared<const Environment>(Environment{
      system, std::move(options.registry), std::move(options.on_event), std::move(options.random)});
  return launch(std::move(environment), std::move(spec), listing, {ready, ended});
}

Result<Root> Root::start(caf::actor_system& system, SupervisorSpec spec, RootOptions options) {
  if (!options.registry) options.registry = std::make_shared<Registry>();
  auto registry = options.registry;
  auto end = std::make_shared<std::promise<Exit>>();
  options.on_end = [end, on_end = std::move(options.on_end)](const Exit& exit) {
    if (on_end) on_end(exit);
    end->set_value(exit);
  };

  Supervisor supervisor;
  const Result<> started = await([&](Reply<> reply) {
    supervisor = spawn_root(system, std::move(spec), std::move(options), std::move(reply));
  });
  if (!started) return started.failure();
  return Root{std::move(supervisor), std::move(registry), end->get_future()};
}

Root::Root(Supervisor supervisor, std::shared_ptr<Registry> registry, std::shared_future<Exit> end)
    : supervisor_(std::move(supervisor)), registry_(std::move(registry)), end_(std::move(end)) {}

Root::~Root() {
  if (end_.valid()) stop();
}

Exit Root::stop() const {
  supervisor_.actor().ask_to_stop();
  return wait();
}

Exit Root::wait() const { return end_.get(); }

std::optional<Exit> Root::wait_for(Duration timeout) const {
  // A longer wait would overflow the clock's nanoseconds.
  if (timeout <= max_duration && end_.wait_for(timeout) != std::future_status::ready) {
    return std::nullopt;
  }
  return wait();
}

}  // namespace muster::supervisors
