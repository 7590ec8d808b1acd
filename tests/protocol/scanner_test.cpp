// Two parsers check JSON, and which of them does must not show.

#include "protocol/json/scanner.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "runtime/model/random.hpp"

namespace muster::protocol::scanner_test {

const std::vector<std::string> values{"0",
                                      "-0",
                                      "01",
                                      "-",
                                      "1.",
                                      ".5",
                                      "1e",
                                      "1E+2",
                                      "1e308",
                                      "1.8e308",
                                      "-1e999",
                                      "0e999",
                                      "1e-999",
                                      "1e99999999999",
                                      "18446744073709551616",
                                      std::string(400, '9'),
                                      "0." + std::string(400, '0') + "1e710",
                                      "true",
                                      "nul",
                                      "NaN",
                                      "Infinity",
                                      "[1,]",
                                      "[]",
                                      "{}",
                                      R"({"a":1,})",
                                      "/**/1",
                                      std::string(200, '[') + std::string(200, ']')};
const std::vector<std::string> characters{"a",
                                          "é",
                                          "🚚",
                                          "\x7f",
                                          "\t",
                                          "\xc0\x80",
                                          "\xed\xa0\x80",
                                          "\xf4\x90\x80\x80",
                                          "\xe2\x82",
                                          "\x80",
                                          "\\n",
                                          "\\x",
                                          "\\u0000",
                                          "\\u12",
                                          "\\ud83d",
                                          "\\ude9a",
                                          "\\",
                                          "\"",
                                          std::string(17, 'x')};
const std::vector<std::string> spaces{"", "", "", "", " ", "\r\n", "\f", ",", "\xef\xbb\xbf"};

TEST(Scanner, FindsAFaultJustWhereNlohmannJsonDoes) {
  runtime::Random random{1};
  const auto draw = [&](const auto& from) { return from[random.next() % from.size()]; };
  int accepted = 0;
  for (int i = 0; i < 10'000; ++i) {
    std::string text = draw(i % 2 == 0 ? values : characters);
    if (i % 2 == 1) text.insert(0, "\"").append(draw(characters)).append("\"");
    if (i % 3 == 0) text.insert(0, "[").append(draw(spaces)).append("]");
    if (i % 5 == 0) text.insert(0, "{\"" + draw(characters) + "\":").append("}");
    text.insert(0, draw(spaces)).append(draw(spaces));
    const bool is_json = nlohmann::json::accept(text);
    ASSERT_EQ(!find_syntax_fault(text), is_json) << text;
    accepted += is_json ? 1 : 0;
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace muster::protocol::scanner_test
