#pragma once

#include <string>
#include <vector>

namespace muster::load {

struct Job {
  std::string id;
  std::string body;
};

/// One connection to one queue. Each call returns only once the server has confirmed it, or throws.
class Client {
 public:
  virtual ~Client() = default;

  virtual void create_queue() {}
  virtual void add(const std::vector<std::string>& bodies) = 0;
  /// Up to a window of jobs, or none after a short wait.
  virtual std::vector<Job> fetch() = 0;
  /// Takes the jobs of the last fetch.
  virtual void acknowledge(const std::vector<Job>& jobs) = 0;
};

}  // namespace muster::load
