#pragma once

// All of Muster's C++ interface, except handlers that are CAF actors: see <muster/actor.hpp>.

#include "muster/context.hpp"
#include "muster/cron.hpp"
#include "muster/durable_actor.hpp"
#include "muster/error.hpp"
#include "muster/job.hpp"
#include "muster/json.hpp"
#include "muster/node.hpp"
#include "muster/process.hpp"
#include "muster/queue.hpp"
#include "muster/task.hpp"
#include "muster/test_node.hpp"
#include "muster/topic.hpp"
