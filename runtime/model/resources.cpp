#include "runtime/model/resources.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::runtime {
namespace {

bool is_resource_name(std::string_view name) {
  return !name.empty() && name.size() <= limits::resource_name_bytes &&
         std::ranges::all_of(name,
                             [](char c) { return c > ' ' && c < 0x7f && c != ',' && c != '='; });
}

std::uint64_t amount_of(const Resources& resources, const std::string& name) {
  const auto found = std::ranges::find(resources, name, &Resource::name);
  return found != resources.end() ? found->amount : 0;
}

}  // namespace

Result<Resources> parse_resources(std::string_view text) {
  Resources resources;
  const auto refuse = [&](const std::string& why) {
    return Error{ErrorCode::invalid,
                 "'" + printable(text) + "' is not a list such as gpu=1,ram=8: " + why};
  };
  for (std::size_t begin = 0; !text.empty() && begin <= text.size();) {
    const std::string_view item = text.substr(begin, text.find(',', begin) - begin);
    begin += item.size() + 1;
    const std::size_t sign = item.find('=');
    const std::string name{item.substr(0, sign)};
    const auto amount = sign == item.npos ? std::nullopt : parse_number(item.substr(sign + 1));
    if (!is_resource_name(name)) {
      return refuse("a name has 1 to " + std::to_string(limits::resource_name_bytes) +
                    " ASCII characters and no space");
    }
    if (!amount) return refuse(name + " needs a whole number");
    if (std::ranges::count(resources, name, &Resource::name) > 0)
      return refuse(name + " is named twice");
    if (resources.size() == limits::resources)
      return refuse("the limit is " + std::to_string(limits::resources) + " names");
    resources.push_back({name, *amount});
  }
  std::erase_if(resources, [](const Resource& resource) { return resource.amount == 0; });
  std::sort(resources.begin(), resources.end());
  return resources;
}

std::string to_string(const Resources& resources) {
  std::string text;
  for (const auto& [name, amount] : resources)
    text.append(text.empty() ? "" : ",").append(name).append("=").append(std::to_string(amount));
  return text;
}

bool is_well_formed(const Resources& resources) {
  if (resources.empty()) return true;
  auto parsed = parse_resources(to_string(resources));
  return parsed && *parsed == resources;
}

bool fits(const Resources& needs, const Resources& offers) {
  return std::ranges::all_of(
      needs, [&](const Resource& need) { return need.amount <= amount_of(offers, need.name); });
}

Resources subtract(const Resources& from, const Resources& taken) {
  Resources rest;
  for (const auto& [name, amount] : from) {
    const std::uint64_t less = amount_of(taken, name);
    if (amount > less) rest.push_back({name, amount - less});
  }
  return rest;
}

}  // namespace muster::runtime
