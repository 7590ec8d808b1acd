// The steps of a scenario that are an operator's: deleting, limiting, and watching workers.

#include "runtime/model/text.hpp"
#include "tests/runtime/interpreter/interpreter.hpp"

namespace muster::runtime::test {
namespace {

CheckIn check_in_step(Step& step) {
  return {.worker = {.name = step.words.at(0),
                     .queues = {step.words.begin() + 1, step.words.end()},
                     .running = step.number("running").value_or(0)},
          .instance = step.number("instance").value_or(0),
          .leaving = step.flag("leave")};
}

std::string tenant_word(const TenantInfo& tenant) {
  const auto& [concurrency, rate] = tenant.limits;
  return tenant.name + ':' + (concurrency ? std::to_string(*concurrency) : "-") + ':' +
         (rate ? to_string(*rate) : "-") + ':' + std::to_string(tenant.running) + '+' +
         std::to_string(tenant.ready);
}

}  // namespace

std::optional<Operation> Interpreter::operator_operation(Step& step) {
  const std::string& verb = step.verb;
  if (verb == "drop") return Command{DropQueue{step.words.at(0)}};
  if (verb == "drop-topic") return Command{TopicCommand{DropTopic{step.words.at(0)}}};
  if (verb == "correct")
    return Command{Redrive{job(step.words.at(0)).id, step.text("body"), step.text("from")}};
  if (verb == "limit") {
    const auto rate = step.text("rate");
    return Command{
        LimitTenant{step.words.at(0),
                    step.words.at(1),
                    {step.number("concurrency"), rate ? parse_rate(*rate) : std::nullopt}}};
  }
  if (verb == "limits") return Query{ListTenants{step.words.at(0)}};
  if (verb == "check-in") return Command{check_in_step(step)};
  if (verb == "drain") return Command{DrainWorker{step.words.at(0)}};
  if (verb == "workers") return Query{ScanWorkers{}};
  return std::nullopt;
}

std::optional<std::string> Interpreter::operator_word(const Reply& reply) {
  if (const auto* orders = std::get_if<WorkerOrders>(&reply)) return orders->drain ? "drain" : "ok";
  std::vector<std::string> words;
  if (const auto* list = std::get_if<TenantList>(&reply)) {
    for (const TenantInfo& tenant : list->tenants) words.push_back(tenant_word(tenant));
  } else if (const auto* page = std::get_if<WorkerPage>(&reply)) {
    for (const auto& [worker, since, silent, router] : page->workers) {
      words.push_back(worker.name + ':' + std::to_string(worker.running) +
                      (worker.draining ? ":draining" : ""));
    }
    std::ranges::sort(words);
  } else {
    return std::nullopt;
  }
  return join(words);
}

}  // namespace muster::runtime::test
