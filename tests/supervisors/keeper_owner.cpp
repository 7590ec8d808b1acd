// Runs its arguments as a command under a keeper, so that a test has an owner to kill.

#include "muster/supervisors/keeper.hpp"

int main(int argc, char** argv) {
  muster::supervisors::Keeper keeper;
  if (keeper.run({.argv = {argv + 1, argv + argc}})) return 2;
  return keeper.wait().succeeded() ? 0 : 1;
}
