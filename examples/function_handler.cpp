#include <iostream>
#include <muster/muster.hpp>

int main() {
  auto node = muster::Node::open("greetings-data");
  node.work<std::string>("greetings", {.concurrency = 4},
                         [](const std::string& name) { return "Hello, " + name + "!"; });
  std::cout << node.add("greetings", "world").wait<std::string>() << '\n';
}
