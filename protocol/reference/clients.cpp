// A job's options in the Python and the TypeScript client: their type, and their words.

#include <fmt/core.h>

#include <cctype>
#include <stdexcept>

#include "protocol/reference/passages.hpp"

namespace muster::protocol::reference {
namespace {

/// How a language declares an option, and the expression that spells it, in which `@` stands for
/// it.
struct Binding {
  std::string_view type;
  std::string_view spelling = "@";
};

struct Bindings {
  Binding python;
  Binding typescript;
};

Bindings bindings_of(const Parameter& option) {
  switch (option.codec->kind) {
    case Kind::text:
      if (!option.usage.ends_with(" time")) return {{"str | None = None"}, {"string"}};
      return {{"datetime | None = None", "moment(@)"}, {"Date", "@?.toISOString()"}};
    case Kind::flag: return {{"bool = False"}, {"boolean"}};
    case Kind::number: return {{"int | None = None"}, {"number"}};
    case Kind::duration: return {{"Duration | None = None", "span(@)"}, {"Duration", "span(@)"}};
    case Kind::two_durations:
      return {{"tuple[Duration, Duration] | None = None"},
              {"[shortest: Duration, longest: Duration]"}};
    case Kind::resources:
      return {{"Mapping[str, int] = field(default_factory=dict)", "amounts(@)"},
              {"Record<string, number>", "amounts(Object.entries(@ ?? {}))"}};
    default:
      throw std::runtime_error{"the clients have no type for " + std::string{option.usage} +
                               "; add one to protocol/reference/clients.cpp"};
  }
}

std::string camel_case(std::string_view label) {
  std::string name{label};
  for (std::size_t dash = name.find('-'); dash != name.npos; dash = name.find('-'))
    name.replace(dash, 2, 1, static_cast<char>(std::toupper(name[dash + 1])));
  return name;
}

}  // namespace

std::string python_options() {
  std::string fields;
  std::string singles;
  std::string pairs;
  for (const Parameter& option : declared_options()) {
    const Binding binding = bindings_of(option).python;
    const std::string name = replace_all(option.label, "-", "_");
    const std::string value = replace_all(binding.spelling, "@", "self." + name);
    fields += fmt::format("    #: {}\n    {}: {}\n", plain_help(option), name, binding.type);
    if (option.codec->kind == Kind::two_durations) {
      pairs += fmt::format(" + named_spans(\"{}\", {})", option.keyword, value);
    } else if (option.codec->kind == Kind::flag) {
      pairs += fmt::format(" + ([\"{}\"] if {} else [])", option.keyword, value);
    } else {
      singles += fmt::format("            {}={},\n", option.keyword, value);
    }
  }
  return fmt::format(R"({}
    def words(self) -> list[Word]:
        return named(
{}        ){}
)",
                     fields, singles, pairs);
}

std::string typescript_options() {
  std::string fields;
  std::string singles;
  std::string pairs;
  for (const Parameter& option : declared_options()) {
    const Binding binding = bindings_of(option).typescript;
    const std::string name = camel_case(option.label);
    const std::string value = replace_all(binding.spelling, "@", "options." + name);
    fields += fmt::format("  /** {} */\n  {}?: {};\n", plain_help(option), name, binding.type);
    if (option.codec->kind == Kind::two_durations) {
      pairs += fmt::format("  ...namedSpans(\"{}\", {}),\n", option.keyword, value);
    } else if (option.codec->kind == Kind::flag) {
      pairs += fmt::format("  ...({} ? [\"{}\"] : []),\n", value, option.keyword);
    } else {
      singles += fmt::format("    {}: {},\n", option.keyword, value);
    }
  }
  return fmt::format(R"(/** Those of ADDJOB. What is left out comes from the queue's settings. */
export interface JobOptions {{
{}}}

export const optionWords = (options: JobOptions): Word[] => [
  ...named({{
{}  }}),
{}];
)",
                     fields, singles, pairs);
}

}  // namespace muster::protocol::reference
