#include "runtime/shard/sessions.hpp"

#include "runtime/model/weight.hpp"

namespace muster::runtime {
namespace {

IndexKey use_key(const Session& session, std::uint64_t id) {
  return {0, static_cast<std::uint64_t>(session.used.time_since_epoch().count()), id};
}

/// Two for each session that opens, so that old ones go faster than new ones come, with no timer.
void forget_old_sessions(Turn& turn) {
  State& state = turn.state;
  for (int n = 0; n < 2; ++n) {
    const auto oldest = state.sessions_by_use.first(0);
    if (!oldest) return;
    const bool idle = ActiveTime{Micros{oldest->order}} + session_life < turn.now.active;
    if (!idle && state.header.sessions < max_sessions) return;
    state.sessions_by_use.erase(*oldest);
    state.sessions.erase(oldest->item);
    --state.header.sessions;
  }
}

void forget_confirmed(State& state, Session& session, std::uint64_t confirmed) {
  std::erase_if(session.unconfirmed, [&](const AnsweredBatch& old) {
    if (old.number > confirmed) return false;
    state.kept_reply_bytes -= std::min(state.kept_reply_bytes, weight(old.replies));
    return true;
  });
}

/// Most replies are confirmed a moment later, and writing them out would be a waste. So they fill
/// the cache only once they pile up, as when many workers each take a large job.
void keep_replies(State& state, Session& session, AnsweredBatch answered) {
  state.kept_reply_bytes += weight(answered.replies);
  if (state.kept_reply_bytes > 2 * limits::response_bytes)
    state.copied_bytes += std::exchange(state.kept_reply_bytes, 0);
  session.unconfirmed.push_back(std::move(answered));
}

}  // namespace

void apply_once(Turn& turn, const Batch& batch, const std::function<std::vector<Reply>()>& run) {
  State& state = turn.state;
  const auto id = static_cast<std::uint64_t>(batch.session);
  Session* session = state.sessions.edit(id);
  if (batch.number != (session != nullptr ? session->applied : 0) + 1) return;
  if (session == nullptr) {
    forget_old_sessions(turn);
    session = &state.sessions.insert(id, {});
    ++state.header.sessions;
  } else {
    state.sessions_by_use.erase(use_key(*session, id));
  }
  session->applied = batch.number;
  session->used = turn.now.active;
  state.sessions_by_use.insert(use_key(*session, id));
  forget_confirmed(state, *session, batch.confirmed);
  keep_replies(state, *session, {batch.number, run()});
}

}  // namespace muster::runtime
