// `muster top`. The servers are asked on a thread of their own, so that the keys work while one is
// slow or frozen.

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "cli/commands.hpp"
#include "cli/top/frame.hpp"

namespace muster::cli {
namespace {

using namespace std::chrono_literals;

/// How soon a new survey or a new size shows.
constexpr auto frame_pause = 100ms;
constexpr const char* keys_help =
    "[q]uit  sort by: [n]ame [r]eady r[u]n [s]ched [w]ait [d]ead [i]n [o]ut [a]ge wor[k]ers [f]ail "
    "[p]95 [m]edian";

/// It takes two surveys, since a rate is the difference between them.
int print_survey(const Top& top, Surveyor& surveyor) {
  surveyor.survey();
  std::this_thread::sleep_for(top.interval);
  Survey survey = surveyor.survey();
  sort_queues(survey, 'r');
  const std::string problem = std::exchange(survey.problem, {});
  std::string text;
  if (top.client.json) {
    text = survey_json(survey) + '\n';
  } else {
    constexpr ScreenSize boundless{.rows = UINT32_MAX, .columns = 4'096};
    for (const Screen::Row& line : survey_lines(survey, 'r', boundless)) text += line.text + '\n';
  }
  print(text);
  if (!problem.empty()) throw Failure{problem};
  return exit_success;
}

/// Takes one survey after another, until the process ends.
class SurveyThread {
 public:
  SurveyThread(Surveyor surveyor, runtime::Millis interval) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    std::thread{[shared = shared_, surveyor = std::move(surveyor), interval]() mutable {
      for (;; std::this_thread::sleep_for(interval)) {
        Survey survey = surveyor.survey();
        const std::lock_guard lock{shared->mutex};
        shared->latest = std::move(survey);
      }
    }}.detach();
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }

  std::optional<Survey> take_latest() {
    const std::lock_guard lock{shared_->mutex};
    return std::exchange(shared_->latest, std::nullopt);
  }

 private:
  struct Shared {
    std::mutex mutex;
    std::optional<Survey> latest;
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

void watch_surveys(SurveyThread& surveys, runtime::Millis interval) {
  Screen screen;
  Survey survey{.problem = "waiting for the first answers"};
  for (char order = 'r';;) {
    if (auto latest = surveys.take_latest()) sort_queues(survey = std::move(*latest), order);
    ScreenSize size = screen_size(STDOUT_FILENO);
    --size.rows;
    std::vector<Screen::Row> lines = survey_lines(survey, order, size);
    lines.resize(size.rows);
    const auto age = std::chrono::steady_clock::now() - survey.taken;
    const std::string silence = rough_duration(std::chrono::floor<std::chrono::seconds>(age));
    lines.push_back({age < interval + 3s ? keys_help : "[q]uit  no news for " + silence, true});
    screen.draw(lines);

    const auto keys = Screen::read_keys(frame_pause);
    if (!keys || keys->find_first_of("qQ") != keys->npos) return;
    for (const char key : *keys) {
      if (sort_queues(survey, key)) order = key;
    }
  }
}

}  // namespace

int run(const Top& top) {
  Surveyor surveyor{top.client};
  if (top.once || top.client.json || !can_draw_on(STDOUT_FILENO) || isatty(STDIN_FILENO) != 1)
    return print_survey(top, surveyor);
  SurveyThread surveys{std::move(surveyor), top.interval};
  int code = exit_success;
  try {
    watch_surveys(surveys, top.interval);
  } catch (const std::exception& failure) {
    complain(failure.what());
    code = exit_failure;
  }
  // The surveys' thread may be in the middle of a call, and must not meet the libraries' clean-up.
  std::_Exit(code);
}

}  // namespace muster::cli
