// Runs the inputs that are kept in FOLDER/TARGET/ through their targets, with any compiler.

#include <filesystem>
#include <iostream>
#include <map>

#include "runtime/storage/folder/durable_file.hpp"
#include "tests/fuzz/targets.hpp"

int main(int argc, char** argv) {
  using namespace muster::fuzz;
  if (argc != 2) {
    std::cerr << "Usage: fuzz-replay FOLDER\n";
    return 2;
  }
  const std::map<std::string, void (*)(std::string_view)> targets{
      {"apply", fuzz_apply},       {"commands", fuzz_commands}, {"cron", fuzz_cron},
      {"encoding", fuzz_encoding}, {"http", fuzz_http},         {"peer", fuzz_peer},
      {"resp", fuzz_resp},         {"text", fuzz_text},         {"segment", fuzz_segment}};
  int status = 0;
  for (const auto& [name, target] : targets) {
    for (const auto& file : std::filesystem::directory_iterator{argv[1] + ('/' + name)}) {
      std::cout << file.path().string() << std::endl;  // Flushed, as the target may crash.
      try {
        target(muster::runtime::read_file(file.path()));
      } catch (const std::exception& fault) {
        std::cout << "  FAILED: " << fault.what() << '\n';
        status = 1;
      }
    }
  }
  return status;
}
