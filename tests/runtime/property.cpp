#include "tests/runtime/property.hpp"

#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <cstdlib>
#include <sstream>

namespace muster::runtime::test {

std::string falsify(int runs, int steps,
                    const std::function<void(const std::vector<Dice>&)>& property) {
  rc::detail::TestParams params{};
  params.seed = 1;
  params.maxSuccess = runs;
  if (std::getenv("RC_PARAMS") != nullptr) params = rc::detail::configuration().testParams;
  params.maxSize = steps;

  const auto dice = rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<Dice>());
  rc::detail::TestListenerAdapter silent;
  const auto result =
      rc::detail::checkTestable([&] { property(*rc::gen::container<std::vector<Dice>>(dice)); },
                                rc::detail::TestMetadata{}, params, silent);
  if (result.is<rc::detail::SuccessResult>()) return {};
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  return report.str();
}

}  // namespace muster::runtime::test
