#pragma once

#include <string>
#include <utility>

#include "muster/handler.hpp"

namespace muster {

namespace detail {
void declare_process_handler(const std::string& name, Handler handler);
}

/// A handler that runs in a child process, so that it may crash, leak or hang. The child is a
/// second run of this program, which finds the handler by name, so declare it at namespace scope:
///
///   const muster::ProcessHandler<Image> resize{"resize", [](const Image& image) { ... }};
///
/// `function` is as for `Node::work`. It shares no memory with the parent.
template <class T>
class ProcessHandler {
 public:
  template <class Function>
  ProcessHandler(std::string name, Function function) : name_(std::move(name)) {
    detail::declare_process_handler(name_, detail::make_handler<T>(std::move(function)));
  }

  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// In the child of a `ProcessHandler`, serves jobs and never returns; anywhere else, does nothing.
/// Opening a node calls it. Call it first in `main` if children must skip what comes before that.
void serve_if_child();

}  // namespace muster
