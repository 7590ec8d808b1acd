#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>
#include <thread>

#include "actors/node/children.hpp"
#include "muster/supervisors/reasons.hpp"

namespace muster::actors {
namespace {

class ServiceActor : public caf::event_based_actor {
 public:
  ServiceActor(caf::actor_config& config, std::unique_ptr<Service>* service)
      : event_based_actor(config), service_(std::move(*service)) {}

  caf::behavior make_behavior() override {
    set_exit_handler([this](const caf::exit_msg&) {
      draining_ = true;
      service_->drain();
    });
    thread_ = std::thread{[this, self = caf::actor{this}] { caf::anon_send(self, run()); }};
    return {[this](const std::string& why) {
      quit(draining_ ? supervisors::shutdown_reason() : supervisors::crash_reason(why));
    }};
  }

  void on_exit() override {
    service_->abort();
    if (thread_.joinable()) thread_.join();
    service_.reset();
  }

 private:
  /// Returns why the service has ended.
  std::string run() {
    try {
      service_->run();
      return "its loop has ended";
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  std::unique_ptr<Service> service_;
  std::thread thread_;
  bool draining_ = false;
};

}  // namespace

supervisors::ChildSpec service_child(std::string id, ServiceFactory make) {
  const auto start = [make = std::move(make)](const supervisors::ChildContext& child) {
    std::unique_ptr<Service> service = make();
    // It waits for the service's thread as it exits, so it has one of its own.
    return child.system.spawn<ServiceActor, caf::detached>(&service);
  };
  return supervisors::worker(std::move(id), start, {.abandon_after = supervisors::forever});
}

}  // namespace muster::actors
