#pragma once

// The characters that names and messages may have.

#include <cstddef>
#include <string_view>
#include <vector>

namespace muster::sqs {

/// The length of the character that starts `text`, or 0 unless it is UTF-8 that XML 1.0 allows.
std::size_t xml_character(std::string_view text);
bool is_xml_text(std::string_view text);
std::size_t count_characters(std::string_view text);

/// From 1 to `most` letters, digits and `others`.
bool is_word(std::string_view text, std::size_t most, std::string_view others = "-_");

std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace muster::sqs
