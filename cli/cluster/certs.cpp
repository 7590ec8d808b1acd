// `muster certs`: the files of a cluster's authority and of its nodes.

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "cli/cluster/authority.hpp"
#include "cli/commands.hpp"
#include "cli/failure.hpp"
#include "cli/input/input.hpp"
#include "cli/output/terminal.hpp"
#include "runtime/model/text.hpp"
#include "runtime/storage/folder/durable_file.hpp"
#include "supervisors/process/descriptor.hpp"
#include "tls/certificate.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t max_pem_bytes = 1 << 20;
constexpr std::size_t max_host_bytes = 250;

struct PemFile {
  std::filesystem::path path;
  std::string text;
  mode_t mode;
};

bool is_host_name(std::string_view name) {
  return !name.empty() && name.size() <= max_host_bytes && name.front() != '.' &&
         name.front() != '-' && std::ranges::all_of(name, [](unsigned char letter) {
           return std::isalnum(letter) != 0 || letter == '.' || letter == '-' || letter == '_';
         });
}

/// With those by which a node's own machine reaches it.
std::vector<std::string> hosts_of_node(const std::string& node) {
  std::vector<std::string> hosts;
  for (std::size_t start = 0; start <= node.size(); start += hosts.back().size() + 1) {
    const std::string& host = hosts.emplace_back(node.substr(start, node.find(',', start) - start));
    if (!tls::is_ip_address(host) && !is_host_name(host))
      refuse_value("a node", "host names or IP addresses, without ports, between commas", node);
  }
  for (const char* own : {"localhost", "127.0.0.1", "::1"}) {
    if (std::ranges::find(hosts, own) == hosts.end()) hosts.emplace_back(own);
  }
  return hosts;
}

void plan_files(std::vector<PemFile>& files, const std::filesystem::path& folder,
                const std::string& name, const Credentials& credentials) {
  const std::filesystem::path key = folder / (name + ".key");
  if (std::ranges::find(files, key, &PemFile::path) != files.end())
    throw UsageError{fmt::format("two would be named {}", runtime::printable(key.string()))};
  files.push_back({key, credentials.key, 0600});
  files.push_back({folder / (name + ".pem"), credentials.certificate, 0644});
}

/// Writes all of them, or none.
void create_files(const std::vector<PemFile>& files) {
  std::vector<std::filesystem::path> made;
  for (const PemFile& file : files) {
    const supervisors::Descriptor out{
        ::open(file.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file.mode)};
    if (out) made.push_back(file.path);
    if (out && ::write(out.get(), file.text.data(), file.text.size()) == std::ssize(file.text) &&
        ::fsync(out.get()) == 0) {
      continue;
    }
    const std::string why =
        errno == EEXIST ? "it exists. To renew a node, give a new --dir, and this one as --ca"
                        : supervisors::last_error().message();
    for (const std::filesystem::path& path : made) ::unlink(path.c_str());
    throw Failure{fmt::format("cannot write {}: {}", runtime::printable(file.path.string()), why)};
  }
}

}  // namespace

int run(const Certs& certs) {
  const std::filesystem::path folder = certs.folder;
  const std::filesystem::path home = certs.authority.value_or(certs.folder);
  std::vector<PemFile> files;
  Credentials authority;
  if (certs.authority || exists(home / "ca.pem") || exists(home / "ca.key")) {
    authority = {Input{home / "ca.pem"}.read_all(max_pem_bytes),
                 Input{home / "ca.key"}.read_all(max_pem_bytes)};
  } else {
    authority = make_authority();
    plan_files(files, folder, "ca", authority);
  }
  for (const std::string& node : certs.nodes) {
    const std::vector<std::string> hosts = hosts_of_node(node);
    plan_files(files, folder, hosts.front(), issue_certificate(authority, hosts, certs.valid_for));
  }

  if (::mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) {
    throw Failure{fmt::format("cannot make the folder {}: {}", runtime::printable(certs.folder),
                              supervisors::last_error().message())};
  }
  create_files(files);
  runtime::sync_folder(folder);
  for (const PemFile& file : files) print(runtime::printable(file.path.string(), 4096) + '\n');
  return exit_success;
}

}  // namespace muster::cli
