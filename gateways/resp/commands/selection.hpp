#pragma once

// How jobs are selected, to be listed or to be acted on in bulk.

#include <array>
#include <vector>

#include "gateways/resp/arguments.hpp"
#include "runtime/model/query.hpp"

namespace muster::resp {

class Selection {
 public:
  /// Reads one option, or returns false if the next argument selects nothing.
  bool accept(Arguments& arguments);

  /// Those that STATE and STATUS select between them; with neither, the unfinished ones.
  [[nodiscard]] std::vector<runtime::Status> statuses() const;
  [[nodiscard]] bool names_statuses() const { return given_; }

  runtime::JobFilter filter;

 private:
  void read_state(Arguments& arguments);
  void read_status(Arguments& arguments);
  bool select(std::string_view word, std::string_view (*word_for)(runtime::Status));

  bool given_ = false;
  std::array<bool, runtime::status_count> selected_{};
};

}  // namespace muster::resp
