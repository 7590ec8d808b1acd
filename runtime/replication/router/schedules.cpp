#include "runtime/replication/router/schedules.hpp"

#include "runtime/model/cron/cron_rules.hpp"

namespace muster::runtime {

void run_schedule(ShardClient& home, const RunSchedule& run,
                  std::function<void(Add&&, Answer&&)> add, Answer answer) {
  home.read(Query{ShowSchedule{run.name}}, [add = std::move(add),
                                            answer = std::move(answer)](Reply&& reply) {
    auto* info = std::get_if<ScheduleInfo>(&reply);
    if (info == nullptr) return answer(std::move(reply));
    Add job{.cause = cause_of(info->schedule) + ", on request"};
    job.job = job_of(std::move(info->schedule));
    const bool replaces = !job.job.options.scheduling->debounce.empty();
    add(std::move(job), [answer, replaces](Reply&& outcome) {
      const auto* added = std::get_if<Added>(&outcome);
      if (added == nullptr || !added->existed || replaces) return answer(std::move(outcome));
      answer(Error{ErrorCode::conflict,
                   "nothing was added, as it would overlap or repeat job " + to_string(added->id)});
    });
  });
}

}  // namespace muster::runtime
