#include "gateways/resp/parser.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "gateways/server/limits.hpp"

namespace muster::resp {
namespace {

using namespace std::string_literals;
using Words = std::vector<std::string>;
/// Each request's words, or else one word that names what went wrong.
using Found = std::vector<Words>;

const Words too_big{"<too big>"};
const Words broken{"<broken>"};
const Words http{"<http>"};

class Reader {
 public:
  Reader& feed(std::string_view bytes) {
    if (stopped_) return *this;
    left_ += bytes;
    std::string_view input = left_;
    while (!stopped_ && note(parser.parse(input))) {
    }
    left_.erase(0, left_.size() - input.size());
    return *this;
  }

  Parser parser;
  Found found;

 private:
  bool note(Parser::Outcome outcome) {
    switch (outcome) {
      case Parser::Outcome::incomplete: return false;
      case Parser::Outcome::request:
        found.emplace_back();
        for (std::size_t i = 0; i < parser.request().size(); ++i) {
          found.back().emplace_back(parser.request()[i]);
        }
        break;
      case Parser::Outcome::too_big: found.push_back(too_big); break;
      case Parser::Outcome::broken:
      case Parser::Outcome::http:
        found.push_back(outcome == Parser::Outcome::http ? http : broken);
        stopped_ = true;
    }
    return true;
  }

  std::string left_;
  bool stopped_ = false;
};

Found parse(std::string_view bytes) { return Reader{}.feed(bytes).found; }

std::string header(char type, std::size_t size) { return type + std::to_string(size) + "\r\n"; }

std::string encode(const Words& words) {
  std::string frame = header('*', words.size());
  for (const std::string& word : words) frame += header('$', word.size()) + word + "\r\n";
  return frame;
}

TEST(Parser, ArgumentsAreAnyBytes) {
  const Words words{"ADDJOB", "", "a\r\n\0$3\r\n\xff"s};
  EXPECT_EQ(parse(encode(words) + encode({"PING"})), (Found{words, {"PING"}}));
}

TEST(Parser, BlankLinesAndEmptyArraysAreNoRequests) {
  EXPECT_EQ(parse("\r\n\n  \t\r\n*0\r\n*-1\r\nPING\n"), Found{{"PING"}});
}

TEST(Parser, InlineWordsMayBeQuoted) {
  EXPECT_EQ(parse(R"(a  "b c\n\x41\xzz\"" 'd\n\'e' "")"
                  "\r\n"),
            (Found{{"a", "b c\nAxzz\"", "d\\n'e", ""}}));
}

TEST(Parser, AByteOrderMarkIsNotPartOfACommand) {
  EXPECT_EQ(parse("\xef\xbb\xbfPING\r\n"), Found{{"PING"}});
}

TEST(Parser, BrokenFramingEndsTheStream) {
  for (const char* frame :
       {"*x\r\n", "*\r\n", "*\n", "*1\n", "*1 \r\n", "*99999999999999999999\r\n", "*1048577\r\n",
        "*1\r\n:1\r\n", "*1\r\n$-1\r\n", "*1\r\n$+1\r\n", "*1\r\n$536870913\r\n",
        "*1\r\n$1\r\nab\r\n", "*0000000000000000000000000000000000000", "a \"b\n", "a 'b\n",
        "\"a\"b\n", "\"a\\\n"}) {
    Reader reader;
    EXPECT_EQ(reader.feed("PING\n"s + frame + "PING\n").found, (Found{{"PING"}, broken})) << frame;
    EXPECT_TRUE(reader.parser.problem().starts_with("Protocol error: ")) << frame;
  }
}

TEST(Parser, AnInlineLineHasALimit) {
  const std::string longest(limits::inline_bytes - 1, 'x');
  EXPECT_EQ(parse(longest + '\n'), Found{{longest}});
  EXPECT_EQ(parse(longest + 'x'), Found{broken});
}

TEST(Parser, HttpIsRecognisedBeforeItsBody) {
  EXPECT_EQ(parse("POST / HTTP/1.1\r\n\r\nPING\r\n"), Found{http});
  EXPECT_EQ(parse("PUT / HTTP/1.1\r\nhost:x\r\n\r\nPING\r\n"),
            (Found{{"PUT", "/", "HTTP/1.1"}, http}));
}

TEST(Parser, AnOversizedArgumentIsRefusedAtOnceAndSkipped) {
  Reader reader;
  reader.feed("*3\r\n$1\r\na\r\n" + header('$', limits::argument_bytes + 1));
  EXPECT_EQ(reader.found, Found{too_big});
  reader.feed(std::string(limits::argument_bytes, '\n'));
  EXPECT_EQ(reader.parser.request().bytes(), 0);
  EXPECT_EQ(reader.feed("x\r\n$1\r\nb\r\nPING\n").found, (Found{too_big, {"PING"}}));
}

TEST(Parser, ACommandHasALimitOverAllItsArguments) {
  const std::string largest =
      header('$', limits::argument_bytes) + std::string(limits::argument_bytes, 'x') + "\r\n";
  const std::size_t that_fit = limits::request_bytes / limits::argument_bytes;
  Reader reader;
  reader.feed(header('*', that_fit + 2));
  for (std::size_t i = 0; i < that_fit; ++i) reader.feed(largest);
  EXPECT_EQ(reader.found, Found{});
  EXPECT_EQ(reader.feed(largest).feed(largest).feed("PING\n").found, (Found{too_big, {"PING"}}));
}

class SplitAnywhere : public testing::Test {
 protected:
  std::size_t below(std::size_t bound) { return random_() % bound; }
  void reseed(unsigned seed) { random_.seed(seed); }

  /// Rich in the bytes that framing is made of.
  char any_byte() {
    constexpr std::string_view awkward = "\r\n*$-01\"'\\x ";
    return below(4) == 0 ? static_cast<char>(below(256)) : awkward[below(awkward.size())];
  }

  Words any_words() {
    Words words(1 + below(4));
    for (std::string& word : words) {
      for (std::size_t size = below(12); size > 0; --size) word += any_byte();
    }
    return words;
  }

  std::string any_encoding(const Words& words) {
    if (below(2) == 0) return encode(words);
    constexpr std::string_view hex = "0123456789abcdef";
    std::string line;
    for (const std::string& word : words) {
      line += '"';
      for (const unsigned char byte : word) line += {'\\', 'x', hex[byte >> 4], hex[byte & 15]};
      line += "\" ";
    }
    return line + (below(2) == 0 ? "\n" : "\r\n");
  }

  Found parse_in_pieces(std::string_view bytes) {
    Reader reader;
    const std::size_t longest = 1 + below(20);
    while (!bytes.empty()) {
      const std::string_view piece = bytes.substr(0, 1 + below(longest));
      reader.feed(piece);
      bytes.remove_prefix(piece.size());
    }
    return reader.found;
  }

 private:
  std::mt19937 random_;
};

TEST_F(SplitAnywhere, ChangesNeitherGoodRequestsNorTheVerdictOnDamagedOnes) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    reseed(seed);
    Found sent;
    std::string bytes;
    for (int i = 0; i < 4; ++i) bytes += any_encoding(sent.emplace_back(any_words()));
    ASSERT_EQ(parse_in_pieces(bytes), sent) << "seed " << seed;

    for (int i = 0; i < 2; ++i) bytes[below(bytes.size())] = any_byte();
    ASSERT_EQ(parse_in_pieces(bytes), parse(bytes)) << "seed " << seed;
  }
}

TEST(SkipRequests, TakesOnlyWhatTheParserFindsToBeWholeRequestsOfThatName) {
  const std::string add = "*3\r\n$6\r\nADDJOB\r\n$0\r\n\r\n$12\r\n\r\n*1\r\n$1\r\nxy\r\n";
  const std::string bytes = add + add + add + "*1\r\n$4\r\nPING\r\n" + add;
  const auto skipped = [](std::string_view input, std::size_t most = 10) {
    std::string_view rest = input;
    const std::size_t count = skip_requests(rest, "ADDJOB", most);
    Reader reader;
    reader.feed(input.substr(0, input.size() - rest.size())).feed("PING\n");
    EXPECT_EQ(reader.found.size(), count + 1);
    EXPECT_EQ(reader.found.back(), Words{"PING"});
    for (std::size_t i = 0; i < count; ++i) EXPECT_EQ(reader.found.at(i).front(), "ADDJOB");
    return count;
  };
  EXPECT_EQ(skipped(bytes, 2), 2);
  for (std::size_t size = 0; size <= bytes.size(); ++size)
    EXPECT_EQ(skipped(bytes.substr(0, size)), std::min<std::size_t>(size / add.size(), 3));
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    for (const char byte : "*$\r\n-019x"s) skipped(std::string{bytes}.replace(at, 1, 1, byte));
  }
}

}  // namespace
}  // namespace muster::resp
