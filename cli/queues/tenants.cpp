// The commands for tenants' own limits: queue limit, and queue limits.

#include "cli/connect.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/queues.hpp"

namespace muster::cli {
namespace {

std::string tenants_text(const runtime::TenantList& list) {
  Table table;
  table.add({"TENANT", "CONCURRENCY", "RATE", "RUNNING", "READY"});
  for (const runtime::TenantInfo& tenant : list.tenants) {
    const auto& [concurrency, rate] = tenant.limits;
    table.add({runtime::printable(tenant.name, runtime::limits::name_bytes),
               concurrency ? std::to_string(*concurrency) : "-", rate ? to_string(*rate) : "-",
               std::to_string(tenant.running), std::to_string(tenant.ready)});
  }
  return table.render();
}

}  // namespace

int run(const QueueLimit& limit) {
  connect(limit.client).call(protocol::limit_tenant, {limit.queue, limit.tenant, limit.limits});
  print_done(limit.client, limit.limits == runtime::TenantLimits{} ? "reset" : "limited",
             limit.tenant);
  return exit_success;
}

int run(const QueueLimits& list) {
  auto tenants = connect(list.client).call(protocol::list_tenants, {list.queue});
  print(list.client.json ? json_reply(protocol::list_tenants, tenants) + '\n'
                         : tenants_text(tenants));
  return exit_success;
}

}  // namespace muster::cli
