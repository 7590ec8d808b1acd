// Tells ThreadSanitizer what CAF's mailboxes guarantee. They are lock-free, and Debian's CAF is not
// instrumented, so without this each message would look like a race. To suppress all that has CAF
// on its stack would hide the real races between actors too.
//
// Each function here stands in front of CAF's of the same name. Sending to an actor, and each of
// its turns, happen before its later turns. All who held it happen before its destruction.

#include <dlfcn.h>

#include <atomic>
#include <bit>
#include <caf/actor_control_block.hpp>
#include <cstdint>

extern "C" void __tsan_acquire(void* address);
extern "C" void __tsan_release(void* address);

namespace {

/// Arguments and results are pointers, references or flags, which all pass in a register.
using Word = std::uintptr_t;
using Function = Word (*)(void* actor, Word, Word, Word);

Word send(Function real, void* actor, Word a, Word b, Word c) {
  __tsan_release(actor);
  return real(actor, a, b, c);
}

/// The element may come while the actor is closing its mailbox, and so after its last turn began.
Word enqueue(Function real, void* actor, Word element_pointer, Word b, Word c) {
  __tsan_release(*std::bit_cast<void**>(element_pointer));
  return send(real, actor, element_pointer, b, c);
}

Word bounce(Function real, void* bouncer, Word element, Word b, Word c) {
  __tsan_acquire(std::bit_cast<void*>(element));
  return real(bouncer, element, b, c);
}

Word take_turn(Function real, void* actor, Word a, Word b, Word c) {
  __tsan_acquire(actor);
  const Word result = real(actor, a, b, c);
  __tsan_release(actor);
  return result;
}

Word await_mail(Function real, void* actor, Word a, Word b, Word c) {
  const Word result = real(actor, a, b, c);
  __tsan_acquire(actor);
  return result;
}

/// Drops a reference where ThreadSanitizer sees it, unless it is the last.
bool drop_shared(std::atomic<std::size_t>& references) {
  for (std::size_t count = references.load(std::memory_order_relaxed); count > 1;) {
    if (references.compare_exchange_weak(count, count - 1, std::memory_order_release,
                                         std::memory_order_relaxed))
      return true;
  }
  __tsan_acquire(&references);
  return false;
}

Word drop_strong(Function real, void* block, Word a, Word b, Word c) {
  auto& control = *static_cast<caf::actor_control_block*>(block);
  if (drop_shared(control.strong_refs)) return 0;
  __tsan_acquire(control.get());
  return real(block, a, b, c);
}

Word drop_weak(Function real, void* block, Word a, Word b, Word c) {
  if (drop_shared(static_cast<caf::actor_control_block*>(block)->weak_refs)) return 0;
  return real(block, a, b, c);
}

}  // namespace

#define MUSTER_WRAP(wrapper, symbol)                                                \
  extern "C" Word symbol(void* actor, Word a, Word b, Word c) {                     \
    static const auto real = reinterpret_cast<Function>(dlsym(RTLD_NEXT, #symbol)); \
    return wrapper(real, actor, a, b, c);                                           \
  }

// clang-format off
MUSTER_WRAP(send, _ZN3caf15scheduled_actor6launchEPNS_14execution_unitEbb)
MUSTER_WRAP(enqueue, _ZN3caf15scheduled_actor7enqueueESt10unique_ptrINS_15mailbox_elementENS_6detail8disposerEEPNS_14execution_unitE)
MUSTER_WRAP(bounce, _ZNK3caf6detail20sync_request_bouncerclERKNS_15mailbox_elementE)
MUSTER_WRAP(take_turn, _ZN3caf15scheduled_actor8activateEPNS_14execution_unitE)
MUSTER_WRAP(take_turn, _ZN3caf15scheduled_actor8activateEPNS_14execution_unitERNS_15mailbox_elementE)
MUSTER_WRAP(take_turn, _ZN3caf15scheduled_actor10reactivateERNS_15mailbox_elementE)
MUSTER_WRAP(take_turn, _ZN3caf15scheduled_actor7cleanupEONS_5errorEPNS_14execution_unitE)
MUSTER_WRAP(send, _ZN3caf14blocking_actor7enqueueESt10unique_ptrINS_15mailbox_elementENS_6detail8disposerEEPNS_14execution_unitE)
MUSTER_WRAP(await_mail, _ZN3caf14blocking_actor10await_dataEv)
MUSTER_WRAP(await_mail, _ZN3caf14blocking_actor10await_dataENSt6chrono10time_pointINS1_3_V212system_clockENS1_8durationIlSt5ratioILl1ELl1000000000EEEEEE)
MUSTER_WRAP(drop_strong, _ZN3caf21intrusive_ptr_releaseEPNS_19actor_control_blockE)
MUSTER_WRAP(drop_weak, _ZN3caf26intrusive_ptr_release_weakEPNS_19actor_control_blockE)
// A report shows only instrumented frames, so this is wrapped for suppressions.txt to name it.
MUSTER_WRAP(send, _ZNK3caf11ref_counted5derefEv)
// clang-format on
