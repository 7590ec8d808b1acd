#include "examples/archive/names.hpp"

#include <algorithm>
#include <cctype>
#include <climits>

#include "examples/archive/sha256.hpp"

namespace archive {
namespace {

constexpr std::string_view suffix = ".gz";

std::string tagged(const std::string& name) {
  std::size_t keep = std::min<std::size_t>(name.size(), 200);
  while (keep > 0 && (name[keep] & 0xc0) == 0x80) --keep;  // Not within a UTF-8 character.
  return name.substr(0, keep) + '~' + Sha256{}.add(name).hex().substr(0, 32);
}

}  // namespace

std::string escape(std::string_view name) {
  std::string text;
  for (const char byte : name) {
    const bool plain = byte >= ' ' && byte <= '~' && byte != '%';
    text += plain ? std::string{byte} : fmt::format("%{:02X}", static_cast<unsigned char>(byte));
  }
  return text;
}

std::string unescape(std::string_view text) {
  std::string name;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      name += text[at];
      continue;
    }
    name += static_cast<char>(std::stoi(std::string{text.substr(at + 1, 2)}, nullptr, 16));
    at += 2;
  }
  return name;
}

std::string shell_word(std::string_view name) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || std::string_view{"/._-"}.find(byte) != std::string_view::npos;
  };
  if (std::ranges::all_of(name, is_plain)) return std::string{name};
  std::string word = "'";
  for (const char byte : name) {
    if (byte == '\'') {
      word += R"('\'')";
    } else if (byte >= ' ' && byte <= '~') {
      word += byte;
    } else {
      word += fmt::format(R"('$'\x{:02x}'')", static_cast<unsigned char>(byte));
    }
  }
  return word + '\'';
}

std::filesystem::path compressed_name(const std::filesystem::path& relative) {
  std::filesystem::path path;
  for (const std::filesystem::path& part : relative.parent_path()) {
    path /= part.native().ends_with(suffix) ? tagged(part) : part.native();
  }
  std::string name = relative.filename();
  if (name.size() + suffix.size() > NAME_MAX) name = tagged(name);
  return path / name.append(suffix);
}

std::string checksum_line(std::string_view sha256, std::string_view name) {
  if (name == "-") name = "./-";  // Or else it would mean standard input.
  std::string escaped;
  for (const char byte : name) {
    switch (byte) {
      case '\\': escaped += "\\\\"; break;
      case '\n': escaped += "\\n"; break;
      case '\r': escaped += "\\r"; break;
      default: escaped += byte;
    }
  }
  return fmt::format("{}{}  {}\n", escaped == name ? "" : "\\", sha256, escaped);
}

}  // namespace archive
