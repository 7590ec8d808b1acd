#include "muster/supervisors/supervisor.hpp"

#include <utility>

#include "supervisors/core/await.hpp"
#include "supervisors/core/supervision.hpp"

namespace muster::supervisors {
namespace {

/// Answers a call exactly once. However the call is dropped (by a closed mailbox, from the queue
/// of a supervisor that ends, with a sequence that is cut short), its caller is not left waiting.
template <class T>
class PendingReply {
 public:
  explicit PendingReply(Reply<T> reply) : reply_(std::move(reply)) {}
  PendingReply(const PendingReply&) = delete;
  PendingReply& operator=(const PendingReply&) = delete;
  ~PendingReply() {
    if (reply_) reply_(Failure{Refusal::supervisor_down, "", "the supervisor has ended"});
  }

  void deliver(Result<T> result) {
    if (const auto reply = std::exchange(reply_, nullptr)) reply(std::move(result));
  }

 private:
  Reply<T> reply_;
};

/// Has the supervisor run `serve(supervision, reply)` in its turn.
template <class T, class Serve>
void call(Mailbox* mailbox, Reply<T> reply, Serve serve) {
  auto pending = std::make_shared<PendingReply<T>>(std::move(reply));
  if (mailbox == nullptr) return;
  mailbox->post(
      [pending = std::move(pending), serve = std::move(serve)](Supervision& self) mutable {
        self.enqueue([&self, pending = std::move(pending), serve = std::move(serve)]() mutable {
          serve(self, [pending](Result<T> result) { pending->deliver(std::move(result)); });
        });
      });
}

}  // namespace

Supervisor::Supervisor(std::shared_ptr<Mailbox> mailbox, ActorRef actor)
    : mailbox_(std::move(mailbox)), actor_(std::move(actor)) {}

void Supervisor::start_child(ChildSpec spec, Reply<ActorRef> reply) const {
  call(mailbox_.get(), std::move(reply),
       [spec = std::move(spec)](Supervision& self, const Reply<ActorRef>& answer) mutable {
         self.start_child(std::move(spec), answer);
       });
}

void Supervisor::start_dynamic_child(std::string label, std::string argument,
                                     Reply<ActorRef> reply) const {
  call(mailbox_.get(), std::move(reply),
       [label = std::move(label), argument = std::move(argument)](
           Supervision& self, const Reply<ActorRef>& answer) mutable {
         self.start_dynamic_child(std::move(label), std::move(argument), answer);
       });
}

void Supervisor::terminate_child(std::string id, Reply<> reply) const {
  call(mailbox_.get(), std::move(reply),
       [id = std::move(id)](Supervision& self, const Reply<>& answer) {
         self.terminate_child(id, answer);
       });
}

void Supervisor::terminate_child(ActorRef actor, Reply<> reply) const {
  call(mailbox_.get(), std::move(reply),
       [actor = std::move(actor)](Supervision& self, const Reply<>& answer) {
         self.terminate_child(actor, answer);
       });
}

void Supervisor::restart_child(std::string id, Reply<ActorRef> reply) const {
  call(mailbox_.get(), std::move(reply),
       [id = std::move(id)](Supervision& self, const Reply<ActorRef>& answer) {
         self.restart_child(id, answer);
       });
}

void Supervisor::delete_child(std::string id, Reply<> reply) const {
  call(mailbox_.get(), std::move(reply),
       [id = std::move(id)](Supervision& self, const Reply<>& answer) {
         self.delete_child(id, answer);
       });
}

void Supervisor::which_children(Reply<std::vector<ChildInfo>> reply) const {
  call(mailbox_.get(), std::move(reply),
       [](Supervision& self, const auto& answer) { answer(self.which_children()); });
}

void Supervisor::count_children(Reply<ChildCounts> reply) const {
  call(mailbox_.get(), std::move(reply),
       [](Supervision& self, const auto& answer) { answer(self.count_children()); });
}

Result<ActorRef> Supervisor::start_child(ChildSpec spec) const {
  return await<ActorRef>([&](auto reply) { start_child(std::move(spec), std::move(reply)); });
}

Result<ActorRef> Supervisor::start_dynamic_child(std::string label, std::string argument) const {
  return await<ActorRef>([&](auto reply) {
    start_dynamic_child(std::move(label), std::move(argument), std::move(reply));
  });
}

Result<> Supervisor::terminate_child(std::string id) const {
  return await([&](auto reply) { terminate_child(std::move(id), std::move(reply)); });
}

Result<> Supervisor::terminate_child(ActorRef actor) const {
  return await([&](auto reply) { terminate_child(std::move(actor), std::move(reply)); });
}

Result<ActorRef> Supervisor::restart_child(std::string id) const {
  return await<ActorRef>([&](auto reply) { restart_child(std::move(id), std::move(reply)); });
}

Result<> Supervisor::delete_child(std::string id) const {
  return await([&](auto reply) { delete_child(std::move(id), std::move(reply)); });
}

Result<std::vector<ChildInfo>> Supervisor::which_children() const {
  return await<std::vector<ChildInfo>>([&](auto reply) { which_children(std::move(reply)); });
}

Result<ChildCounts> Supervisor::count_children() const {
  return await<ChildCounts>([&](auto reply) { count_children(std::move(reply)); });
}

}  // namespace muster::supervisors
