#include <iostream>
#include <muster/actor.hpp>

struct Adder : muster::Actor<int> {
  using Actor::Actor;
  void work(muster::Delivery job, int number) override { job.finish(total += number); }
  int total = 0;
};

int main() {
  auto node = muster::Node::open("totals-data");
  node.work_actor<Adder>("totals");
  for (int number : {1, 2, 3}) std::cout << node.add("totals", number).wait<int>() << '\n';
}
