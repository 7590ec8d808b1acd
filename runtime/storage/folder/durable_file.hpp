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
/// Only its owner can read it.
void create_folder_durably(const std::filesystem::path& path);
void sync_folder(const std::filesystem::path& path);
/// Makes a folder's own name durable, even in a parent that this user may not read.
void sync_name_of(const std::filesystem::path& folder);

}  // namespace muster::runtime
