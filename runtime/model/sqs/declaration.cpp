#include "runtime/model/sqs/declaration.hpp"

#include <algorithm>

#include "runtime/model/text.hpp"

namespace muster::runtime {

std::optional<Error> relabel(Labels& labels, const Relabel& change) {
  for (const std::string& name : change.unset)
    std::erase_if(labels, [&](const Label& label) { return label.name == name; });
  for (const Label& label : change.set) {
    if (label.name.size() + label.value.size() > limits::label_bytes) {
      return Error{ErrorCode::too_big, "'" + printable(label.name) + "' may have " +
                                           std::to_string(limits::label_bytes) + " bytes"};
    }
    const auto place = std::ranges::lower_bound(labels, label.name, {}, &Label::name);
    if (place != labels.end() && place->name == label.name) {
      *place = label;
    } else if (labels.size() < limits::labels) {
      labels.insert(place, label);
    } else {
      return Error{ErrorCode::too_big,
                   "there may be at most " + std::to_string(limits::labels) + " tags"};
    }
  }
  return std::nullopt;
}

std::string_view find_label(const Labels& labels, std::string_view name) {
  const auto found = std::ranges::find(labels, name, &Label::name);
  return found != labels.end() ? std::string_view{found->value} : std::string_view{};
}

}  // namespace muster::runtime
