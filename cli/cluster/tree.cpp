// The commands about the supervision tree: tree and restart.

#include "cli/connect.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "protocol/operations/node.hpp"

namespace muster::cli {
namespace {

/// `own_lines` is drawn before its path, and `lines_below` before those of its children.
void add_branch(Table& table, const protocol::Branch& branch, const std::string& own_lines,
                const std::string& lines_below) {
  using runtime::printable;
  table.add({own_lines + printable(branch.path, 2'000), printable(branch.kind),
             printable(branch.state), std::to_string(branch.restarts),
             printable(branch.last_exit, Table::cell_bytes)});
  for (const protocol::Branch& child : branch.children) {
    const bool last = &child == &branch.children.back();
    add_branch(table, child, lines_below + (last ? "└─ " : "├─ "),
               lines_below + (last ? "   " : "│  "));
  }
}

}  // namespace

int run(const Tree& tree) {
  auto nodes = connect(tree.client).call(protocol::get_tree, {});
  Table table;
  table.add({"PATH", "KIND", "STATE", "RESTARTS", "LAST EXIT"});
  for (const protocol::TreeOfNode& node : nodes) add_branch(table, node.root, "", "");
  print(tree.client.json ? json_reply(protocol::get_tree, nodes) + '\n' : table.render());
  return exit_success;
}

int run(const Restart& restart) {
  connect(restart.client).call(protocol::restart_actor, {restart.path});
  print_done(restart.client, "killed", restart.path);
  return exit_success;
}

}  // namespace muster::cli
