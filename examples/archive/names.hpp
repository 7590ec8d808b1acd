#pragma once

// A file's name may be any bytes. These are the forms that it takes on the way.

#include <filesystem>
#include <string>
#include <string_view>

namespace archive {

/// Printable ASCII, for JSON and for terminals: '%' and every other byte become %XX.
std::string escape(std::string_view name);
std::string unescape(std::string_view text);

/// One word for a shell, in printable ASCII. A name with other bytes needs bash, zsh or the like.
std::string shell_word(std::string_view name);

/// Where a file's copy goes: its path with ".gz" added. A name with no room for that is cut and
/// tagged with a hash, and so is a folder that could be taken for a copy.
std::filesystem::path compressed_name(const std::filesystem::path& relative);

/// A line of SHA256SUMS, as GNU's sha256sum reads it.
std::string checksum_line(std::string_view sha256, std::string_view name);

}  // namespace archive
