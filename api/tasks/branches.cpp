#include "api/tasks/branches.hpp"

#include <exception>
#include <thread>

#include "muster/error.hpp"

namespace muster::detail {
namespace {

struct BranchEnd {
  std::exception_ptr error;
  bool interrupted = false;
};

BranchEnd run_branch(Journal& journal, Journal::Group& group, const std::function<void()>& work) {
  Frame frame{journal, Frame::Kind::branch, group.parent};
  frame.group_failed = &group.failed;
  journal.begin_branch(frame.branch());
  BranchEnd end;
  try {
    work();
  } catch (const Interrupted&) {
    end.interrupted = true;
  } catch (...) {
    end.error = std::current_exception();
  }
  journal.end_branch(group, &frame, end.error != nullptr);
  return end;
}

}  // namespace

void run_branches(Journal& journal, const std::vector<std::function<void()>>& branches) {
  if (branches.size() > max_branches) {
    throw Error{ErrorCode::too_big, "all() takes at most " + std::to_string(max_branches) +
                                        " branches, and was given " +
                                        std::to_string(branches.size()) + "; use map() for more"};
  }
  if (branches.empty()) return;
  std::vector<BranchEnd> ends(branches.size());
  std::vector<std::thread> threads;
  threads.reserve(branches.size());
  Journal::Group group{.parent = Frame::current(journal), .unfinished = branches.size()};
  journal.begin_group(group);
  for (std::size_t i = 0; i < branches.size(); ++i) {
    try {
      threads.emplace_back([&, i] { ends[i] = run_branch(journal, group, branches[i]); });
    } catch (const std::exception&) {
      // A branch that gets no thread fails with that error.
      ends[i] = run_branch(journal, group, [] { throw; });
    }
  }
  for (std::thread& thread : threads) thread.join();

  for (const BranchEnd& end : ends) {
    if (end.error) std::rethrow_exception(end.error);
  }
  for (const BranchEnd& end : ends) {
    if (end.interrupted) journal.interrupt();
  }
}

}  // namespace muster::detail
