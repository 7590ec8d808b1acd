#pragma once

// The parts of planners that a gateway also uses by itself.

#include <functional>
#include <vector>

#include "gateways/server/plan.hpp"
#include "protocol/operations/census.hpp"
#include "protocol/operations/inspection.hpp"
#include "protocol/operations/node.hpp"

namespace muster::gateway {

/// Without the totals, which only the shards know.
protocol::NodeInfo report_node(const Host& host);
protocol::ClusterReport report_cluster(const Host& host);

// These two take the items out of a scan's page.
protocol::JobListing list_page(runtime::JobPage& page, const protocol::ListJobs& request,
                               const Host& host);
protocol::QueueListing list_page(runtime::QueuePage& page, const protocol::ListQueues& request,
                                 const Host& host);

// These two give `next` another turn, and show it only what the client's token covers.
void await_trees(Responder& response,
                 std::function<void(Responder&, std::vector<protocol::TreeOfNode>)> next);
/// The host must have a census, and the request a figure that exists.
void await_ranking(Responder& response, const protocol::RankQueues& request,
                   std::function<void(Responder&, runtime::Result<protocol::Ranking>)> next);

}  // namespace muster::gateway
