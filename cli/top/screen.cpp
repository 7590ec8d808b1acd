#include "cli/top/screen.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

#include "cli/output/terminal.hpp"

namespace muster::cli {
namespace {

// The second screen, no cursor and no wrapping; and the reverse.
constexpr std::string_view enter_codes = "\033[?1049h\033[?25l\033[?7l";
constexpr std::string_view leave_codes = "\033[m\033[?7h\033[?25h\033[?1049l";

constexpr std::array handled_signals{SIGINT,  SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2,
                                     SIGALRM, SIGABRT, SIGBUS, SIGSEGV, SIGTSTP};

// The signal handler uses these, and calls only what is safe in one.
termios usual_mode;
std::array<struct sigaction, NSIG> usual_actions;
volatile std::sig_atomic_t screen_was_wiped = 0;

void switch_screen(const termios& mode, std::string_view codes) {
  tcsetattr(STDIN_FILENO, TCSANOW, &mode);
  [[maybe_unused]] const auto written = write(STDOUT_FILENO, codes.data(), codes.size());
}

void enter_screen() {
  termios mode = usual_mode;
  mode.c_lflag &= ~(ICANON | ECHO);
  mode.c_cc[VMIN] = 1;
  mode.c_cc[VTIME] = 0;
  switch_screen(mode, enter_codes);
  screen_was_wiped = 1;
}

/// Lets the signal do what it would have done, with the terminal as it was.
void pass_signal_on(int signal) {
  const int saved_errno = errno;
  switch_screen(usual_mode, leave_codes);
  struct sigaction ours {};
  sigaction(signal, &usual_actions[signal], &ours);
  raise(signal);
  sigaction(signal, &ours, nullptr);
  enter_screen();
  errno = saved_errno;
}

}  // namespace

Screen::Screen() {
  if (tcgetattr(STDIN_FILENO, &usual_mode) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot use the terminal"};
  struct sigaction ours {};
  ours.sa_handler = pass_signal_on;
  ours.sa_flags = SA_NODEFER | SA_RESTART;
  for (const int signal : handled_signals) {
    sigaction(signal, nullptr, &usual_actions[signal]);
    if (usual_actions[signal].sa_handler != SIG_IGN) sigaction(signal, &ours, nullptr);
  }
  enter_screen();
}

Screen::~Screen() {
  switch_screen(usual_mode, leave_codes);
  for (const int signal : handled_signals) sigaction(signal, &usual_actions[signal], nullptr);
}

void Screen::draw(const std::vector<Row>& lines) {
  const auto [rows, columns] = screen_size(STDOUT_FILENO);
  std::string frame;
  for (std::size_t row = 0; row < rows; ++row) {
    const Row line = row < lines.size() ? lines[row] : Row{};
    // Erasing after a full line would take its last character.
    const std::string_view text = fit(line.text, columns - 1);
    frame += fmt::format("\033[{}H", row + 1);
    frame +=
        line.heading ? fmt::format("\033[7m{:<{}}\033[m", text, columns - 1) : std::string{text};
    frame += "\033[K";
  }
  if (frame == shown_ && screen_was_wiped == 0) return;
  screen_was_wiped = 0;
  print(shown_ = std::move(frame));
}

std::optional<std::string> Screen::read_keys(std::chrono::milliseconds within) {
  pollfd input{STDIN_FILENO, POLLIN};
  if (poll(&input, 1, static_cast<int>(within.count())) <= 0) return "";
  std::array<char, 64> keys;
  const ssize_t size = read(STDIN_FILENO, keys.data(), keys.size());
  if (size <= 0) return std::nullopt;
  return std::string(keys.data(), size);
}

}  // namespace muster::cli
