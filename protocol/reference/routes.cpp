// The tables of HTTP's routes, with their fields and their replies.

#include "protocol/operations/selection.hpp"
#include "protocol/reference/passages.hpp"

namespace muster::protocol::reference {
namespace {

/// Writes a reply as `{cursor, jobs: [{id, body}]}`.
class Outline final : public ReplyVisitor {
 public:
  static std::string of(const AnySpec& spec) {
    Outline outline;
    spec.describe_reply(outline);
    return '{' + outline.open_.back() + '}';
  }

 private:
  Outline() : ReplyVisitor(Purpose::describes, Dialect::json) {}

  std::size_t open_list(std::string_view name, std::size_t /*size*/) override {
    add_to_list(open_.back(),
                std::string{name} + (std::exchange(list_is_optional_, false) ? "?" : ""));
    open_.emplace_back();
    return 1;
  }

  void close_list() override {
    const std::string fields = std::move(open_.back());
    open_.pop_back();
    open_.back() += fields.empty() ? ": […]" : ": [{" + fields + "}]";
  }

  bool visit(std::string_view name, Leaf& leaf) override {
    add_to_list(open_.back(), std::string{name} + (leaf.sometimes ? "?" : ""));
    return false;
  }

  std::vector<std::string> open_{1};
};

std::string reply_of(const AnySpec& spec) {
  // The page says once what a job, a queue and an entry have.
  std::string outline = Outline::of(spec);
  for (const auto& [name, command] :
       {std::pair{"job", "SHOW"}, std::pair{"queue", "QSTAT"}, std::pair{"entry", "STEPSHOW"}})
    outline = replace_all(outline, Outline::of(*find_command(command)->specs.front()), name);

  std::string reply = (spec.route.creates ? "201 " : "") + code(outline);
  if (spec.route.streams) return "[events](#the-event-stream) of " + reply;
  if (!spec.may_be_absent) return reply;
  return reply +
         (spec.absence.of.empty() ? "; 204 if the time runs out" : "; 404 if there is none");
}

/// Puts one term in place of a set of options, if the fields have them all.
void abbreviate(Words& fields, const std::vector<Parameter>& options, const char* term) {
  Words rest = fields;
  for (const Parameter& option : options) {
    // A route that has a name of its own takes none for the job.
    const std::string name = option.json_name();
    if (option.in_json && std::erase(rest, name + '?') == 0 && name != "name") return;
  }
  fields = std::move(rest);
  fields.emplace_back(term);
}

std::string fields_of(const Parameters& parameters, std::string_view path = {}) {
  Words fields;
  for (const Parameter& parameter : parameters.list) {
    const std::string name = parameter.json_name();
    if (!parameter.in_json || path.find('{' + name + '}') != path.npos) continue;
    std::string& field = fields.emplace_back(parameter.required ? name : name + '?');
    if (parameter.codec->kind == Kind::settings) field = "any settings";
    if (parameter.codec->kind != Kind::object) continue;
    Parameters item{Dialect::json};
    parameter.codec->bind_item(parameter.member, Codec::appended, item);
    field += ": [{" + fields_of(item) + "}]";
  }
  JobSelection selection;
  Parameters filter{Dialect::json};
  selection_options(filter, selection);
  abbreviate(fields, filter.list, "filter");
  abbreviate(fields, declared_options(), "job options");
  runtime::JobOptions blank;
  Parameters of_message{Dialect::json};
  message_options(of_message, blank);
  abbreviate(fields, of_message.list, "message options");

  std::string list;
  for (const std::string& field : fields) add_to_list(list, field);
  return list;
}

}  // namespace

std::string route_table(Commands chosen) {
  std::string table = heading({"Route", "Command", "Fields", "Reply"});
  for (const CommandInfo* command : chosen) {
    for (const AnySpec* spec : command->specs) {
      if (spec->route.request.empty()) continue;
      const auto blank = spec->invoke();
      Parameters parameters{Dialect::json};
      blank->bind(parameters);
      const std::string fields = fields_of(parameters, spec->route.path());
      std::string words{command->name};
      if (!spec->subcommand.empty()) words.append(" ").append(spec->subcommand);
      table += row({code(spec->route.request), code(words), fields.empty() ? "" : code(fields),
                    reply_of(*spec)});
    }
  }
  return table;
}

std::string option_fields() {
  std::string list;
  for (const Parameter& option : declared_options()) add_to_list(list, code(option.json_name()));
  return "*Job options* are " + list + ".\n";
}

}  // namespace muster::protocol::reference
