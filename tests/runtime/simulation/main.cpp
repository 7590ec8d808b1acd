#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <span>

#include "tests/runtime/simulation/run.hpp"

namespace muster::simulation {
namespace {

/// In so many runs, every kind of sight must have been seen.
constexpr std::uint64_t thorough_count = 100;

struct Options {
  std::uint64_t seed = 1;
  std::uint64_t count = 1;
  bool trace = false;
};

std::optional<Options> parse(std::span<char*> words) {
  Options options;
  for (auto word = words.begin(); word != words.end();) {
    const std::string_view flag = *word++;
    if (flag == "--trace") {
      options.trace = true;
      continue;
    }
    if ((flag != "--seed" && flag != "--count") || word == words.end()) return std::nullopt;
    const std::string_view text = *word++;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(),
                                              flag == "--seed" ? options.seed : options.count);
    if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  }
  return options.count > 0 ? std::optional{options} : std::nullopt;
}

/// Made before each run, because a signal handler may not allocate.
std::string last_words;

void say_last_words(int signal) {
  [[maybe_unused]] const auto written = write(STDOUT_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

bool simulate(const Options& options) {
  Sightings sightings{};
  std::uint64_t digest = 0;
  std::uint64_t failures = 0;
  for (std::uint64_t done = 0; done < options.count; ++done) {
    const std::uint64_t seed = options.seed + done;
    last_words = fmt::format("seed {} crashed\n", seed);
    const Verdict verdict = run(seed, options.trace);
    if (verdict.failure) fmt::print("seed {} failed {}\n", seed, *verdict.failure);
    failures += verdict.failure ? 1 : 0;
    digest += verdict.digest;
    for (std::size_t i = 0; i < sightings.size(); ++i) sightings[i] += verdict.sightings[i];
  }
  bool thorough = true;
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    const bool missed = sightings[i] == 0 && options.count >= thorough_count;
    fmt::print("{:>10} {}{}\n", sightings[i], sight_names[i], missed ? ": there must be some" : "");
    thorough &= !missed;
  }
  fmt::print("{} of {} seeds failed; digest {:016x}\n", failures, options.count, digest);
  return failures == 0 && thorough;
}

}  // namespace
}  // namespace muster::simulation

int main(int argc, char** argv) {
  using namespace muster::simulation;
  const auto options = parse({argv + 1, argv + argc});
  if (!options) {
    fmt::print(stderr, "usage: muster-simulate [--seed FIRST] [--count SEEDS] [--trace]\n");
    return 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  for (const int signal : {SIGSEGV, SIGFPE, SIGABRT}) std::signal(signal, say_last_words);
  return simulate(*options) ? 0 : 1;
}
