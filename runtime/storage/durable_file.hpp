#pragma once

// Small files that must survive a power cut. Each call throws `StorageFault`.

#include <filesystem>
#include <string>
#include <string_view>

namespace muster::runtime {

std::string read_file(const std::filesystem::path& path);
/// A crash during the call can leave part of the file: write a draft, and rename it.
void write_file_durably(const std::filesystem::path& path, std::string_view bytes);
void rename_durably(const std::filesystem::path& from, const std::filesystem::path& to);
void create_folder_durably(const std::filesystem::path& path);
void sync_folder(const std::filesystem::path& path);

}  // namespace muster::runtime
