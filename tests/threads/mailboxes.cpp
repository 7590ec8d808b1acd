// Tells ThreadSanitizer what CAF's mailboxes guarantee. They are lock-free, and Debian's CAF is not
// instrumented, so without this each message would look like a race. To suppress all that has CAF
// on its stack would hide the real races between actors too.
//
// Each function here stands in front of CAF's of the same name. Sending to an actor, and each of
// its turns, happen before its later turns.

#include <dlfcn.h>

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

Word take_turn(Function real, void* actor, Word a, Word b, Word c) {
  __tsan_acquire(actor);
  const Word result = real(actor, a, b, c);
  __tsan_release(actor);
  return result;
}

}  // namespace

#define MUSTER_WRAP(wrapper, symbol)                                                \
  extern "C" Word symbol(void* actor, Word a, Word b, Word c) {                     \
    static const auto real = reinterpret_cast<Function>(dlsym(RTLD_NEXT, #symbol)); \
    return wrapper(real, actor, a, b, c);                                           \
  }

// clang-format off
MUSTER_WRAP(send, _ZN3caf15scheduled_actor6launchEPNS_14execution_unitEbb)
MUSTER_WRAP(send, _ZN3caf15scheduled_actor7enqueueESt10unique_ptrINS_15mailbox_elementENS_6detail8disposerEEPNS_14execution_unitE)
MUSTER_WRAP(take_turn, _ZN3caf15scheduled_actor8activateEPNS_14execution_unitE)
MUSTER_WRAP(take_turn, _ZN3caf15scheduled_actor8activateEPNS_14execution_unitERNS_15mailbox_elementE)
MUSTER_WRAP(take_turn, _ZN3caf15scheduled_actor10reactivateERNS_15mailbox_elementE)
MUSTER_WRAP(take_turn, _ZN3caf15scheduled_actor7cleanupEONS_5errorEPNS_14execution_unitE)
// A report shows only instrumented frames, so these are wrapped for suppressions.txt to name them.
MUSTER_WRAP(send, _ZN3caf21intrusive_ptr_releaseEPNS_19actor_control_blockE)
MUSTER_WRAP(send, _ZNK3caf11ref_counted5derefEv)
// clang-format on
