// Which records a filter takes, in both ways of writing it.

#include "runtime/model/filter/filter.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "runtime/model/random.hpp"

namespace muster::runtime::test {
namespace {

using nlohmann::json;
using Bodies = std::vector<std::string>;

Filter filter_of(const std::string& text) {
  auto filter = Filter::parse(text);
  if (!filter) throw std::invalid_argument{text + ": " + filter.error().message};
  return *filter;
}

bool takes(const Filter& filter, std::string_view key, std::string_view body,
           std::span<const Attribute> attributes = {}) {
  const std::optional<bool> taken = filter.judge(key, body, attributes).takes;
  if (!taken) throw std::logic_error{"it took too many steps"};
  return *taken;
}

void expect_split(const std::string& text, const Bodies& taken, const Bodies& left) {
  const Filter filter = filter_of(text);
  for (const std::string& body : taken)
    EXPECT_TRUE(takes(filter, "", body)) << text << ": " << body;
  for (const std::string& body : left)
    EXPECT_FALSE(takes(filter, "", body)) << text << ": " << body;
}

/// For a policy on one member. Each value is JSON, or "-" for a body without the member.
void expect_values(const std::string& rule, Bodies taken, Bodies left) {
  for (Bodies* values : {&taken, &left}) {
    for (std::string& value : *values)
      value = value == "-" ? "{}" : value.insert(0, R"({"v":)") + '}';
  }
  expect_split(R"({"v":[)" + rule + "]}", taken, left);
}

TEST(Filters, CompareValuesOfTheSameTypeOnly) {
  expect_split("body.n = 1", {R"({"n":1})", R"({"n":1.0})", R"({"n":10e-1})"},
               {R"({"n":"1"})", R"({"n":true})", R"({"m":{"n":1}})", "1", "{}"});
  expect_split("body.n == 'it'", {R"({"n":"it"})", R"({"\u006e":"\u0069t"})"}, {R"({"n":"It"})"});
  expect_split("body.n in (null, false, \"\\u00e9\\\"\")",
               {R"({"n":null})", R"({"n":false})", R"({"n":"é\""})"}, {"{}", R"({"n":"null"})"});
  expect_split("body.n > -1.5 and body.n<=2", {R"({"n":-1})", R"({"n":2})"},
               {R"({"n":-1.5})", R"({"n":2.01})", R"({"n":"0"})"});
  expect_split("body = 9007199254740993", {"9007199254740993"}, {"9007199254740992"});
  expect_split("body = 18446744073709551615", {"18446744073709551615"}, {"18446744073709551614"});
  expect_split("body = 0.1", {"0.1", "1e-1"}, {"0.10000001"});
}

TEST(Filters, BindNotTighterThanAndAndAndTighterThanOr) {
  const std::string a = R"({"a":1})";
  const std::string b = R"({"b":1})";
  const std::string bc = R"({"b":1,"c":1})";
  expect_split("body.a exists OR body.b exists AND body.c exists", {a, bc}, {b});
  expect_split("(body.a exists or body.b exists) and body.c exists", {bc}, {a, b});
  expect_split("not body.c exists and body.b exists", {b}, {a, bc});
  expect_split(" \r\n", {a, ""}, {});
}

TEST(Filters, TakeAListForEachOfItsItemsAndNegateTheWhole) {
  const Bodies with{R"({"t":["x","y"]})", R"({"t":[["y"],[["x"]]]})", R"([{"t":"y"},{"t":"x"}])"};
  const Bodies without{R"({"t":["y"]})", R"({"t":[]})", "{}", "text"};
  expect_split("body.t = 'x'", with, without);
  for (const char* opposite : {"body.t != 'x'", "body.t not in ('x')", "not body.t like 'x*'"})
    expect_split(opposite, without, with);
}

TEST(Filters, FollowPathsThroughNamesWithDots) {
  const Bodies all{R"({"a":{"b c":{"é":1}}})", R"({"a.b c.é":1})", R"({"a.b c":{"é":1}})"};
  const Bodies none{R"({"a":{"b":{"c":1}}})", R"({"a":{"b c":1}})", R"({"a":{"b cc":{"é":1}}})"};
  expect_split("body.a.'b c'.é = 1", all, none);
  expect_split(R"({"a.b c.é":[1]})", all, none);
}

TEST(Filters, TakeWhatIsNotJsonAsOneString) {
  expect_split("body like 'ERROR*'", {"ERROR: disk", "\"ERROR\"", "ERROR\xff"}, {"", "an ERROR"});
  using namespace std::string_literals;
  expect_split("body.a = 1", {"\xef\xbb\xbf{\"a\":1}\r\n"},
               {R"({"a":1)", R"({"a":1} x)", "{\"a\":1}\0"s, R"({"a":1,"b":{"c":)"});
  expect_split(R"({"a":[{"exists":false}]})", {"{}"}, {"text", "1"});
}

TEST(Filters, ReadDeepAndLongBodies) {
  const std::size_t size = 100'000;
  std::string objects;
  for (std::size_t level = 0; level < size; ++level) objects += R"({"a":)";
  expect_split("body.a = 1",
               {R"({"a":)" + std::string(size, '[') + '1' + std::string(size, ']') + '}'},
               {objects + '1' + std::string(size, '}')});
}

TEST(Filters, MatchPatternsWithoutOverlap) {
  expect_split("body like 'ab*b*bc'", {"abbbc", "ab-b-b-bc"}, {"abbc", "abc", "abbbcd"});
  expect_split("body like 'ab*ba'", {"abba"}, {"aba"});
  expect_split(R"(body like 'a\*?')", {"a*?"}, {"ab?", "a*b", "a*?c"});
  expect_split("body like '**'", {"", "x"}, {"1"});
}

TEST(Filters, LookUpListsOfValuesAndGiveUpOnTooMuchWork) {
  std::string values = "0";
  std::string tests = "body > 9";
  for (int n = 2; n < 1'000; ++n) {
    values.append(",").append(std::to_string(n));
    tests += " or body > 9";
  }
  std::string ones = "[";
  for (int n = 0; n < 60'000; ++n) ones += "1,";
  const Judgement listed = filter_of("body in ('x'," + values + ")").judge("", ones + "999]");
  EXPECT_EQ(listed.takes, true);
  EXPECT_LT(listed.steps, 60'000U * 30);
  const Judgement tested = filter_of(tests).judge("", ones + "1]");
  EXPECT_EQ(tested.takes, std::nullopt);
  EXPECT_LT(tested.steps, limits::filter_steps + 10'000);
}

TEST(Filters, SeeKeysAndAttributesByTheirTypes) {
  const std::vector<Attribute> attributes{{"bytes", "Binary", "eA=="},
                                          {"list", "String.Array", R"(["x", 2, null])"},
                                          {"my.text", "String.note", "5"},
                                          {"number", "Number", "+5.0"}};
  for (const char* text :
       {"key = 'k'", "attributes.number = 5", "attributes.my.text = '5'", "attributes.list = 2",
        R"(attributes {"list":[null],"my.text":["5"],"bytes":[{"exists":false}]})"}) {
    EXPECT_TRUE(takes(filter_of(text), "k", "", attributes)) << text;
    EXPECT_FALSE(takes(filter_of(text), "", "")) << text;
  }
  for (const char* text : {"attributes.number = '5'", "attributes.my.text = 5", "body.number = 5"})
    EXPECT_FALSE(takes(filter_of(text), "k", "", attributes)) << text;
}

TEST(Policies, HaveTheOperatorsOfSns) {
  expect_values(R"("a", 2, null)", {R"("a")", "2.0", "null", R"(["b",2])"}, {R"("2")", "-", "[]"});
  expect_values(R"({"prefix":"ab"},{"suffix":".png"})", {R"("abc")", R"("x.png")"}, {R"("cab")"});
  expect_values(R"({"equals-ignore-case":"Ab"})", {R"("aB")"}, {R"("abc")"});
  expect_values(R"({"wildcard":"a*[?]\\*"})", {R"("abc[?]*")"}, {R"("abc?*")", R"("a[?]x")"});
  expect_values(R"({"numeric":[">",0,"<=",5]})", {"0.5", "5"}, {"0", "6", R"("3")", "[0,6]"});
  expect_values(R"({"cidr":"10.1.0.0/17"},{"cidr":"2001:db8::/32"})",
                {R"("10.1.127.255")", R"("2001:DB8::1")"},
                {R"("10.1.128.0")", R"("2001:db9::")", R"("10.1")", "10"});
  expect_values(R"({"exists":true})", {"0", "null", "[1]"}, {"-", "[]", R"({"w":1})"});
  expect_values(R"({"exists":false})", {"-", "[]", R"({"w":1})"}, {"0"});
  expect_values(R"({"anything-but":["a",1]})", {R"("b")", "2", R"(["a","b"])"},
                {R"("a")", "1", R"(["a",1])", "-"});
  expect_values(R"({"anything-but":{"prefix":"a"}})", {R"("ba")"}, {R"("ab")", "-"});
  expect_split(R"(body {"a":[1],"$or":[{"b":[1]},{"c":{"d":[1]}}]})",
               {R"({"a":1,"b":1})", R"({"a":1,"c":{"d":1}})"}, {R"({"a":1})", R"({"b":1})"});
  expect_split("{ }", {"text"}, {});
}

TEST(Policies, LookForTheMembersOfAnObjectInOneItem) {
  expect_split(R"({"o":{"a":[1],"b":[2]}})", {R"({"o":[{"a":1},{"a":1,"b":2},{}]})"},
               {R"({"o":[{"a":1},{"b":2}]})", R"({"o":[{"a":1,"b":2,"c":3}],"x":)"});
}

/// The same rules, on a body that has been read whole.
bool meets_policy(const json& rule, const json* value) {
  std::vector<const json*> items;
  const auto add = [&items](const auto& self, const json& each) -> void {
    if (!each.is_array()) return items.push_back(&each);
    for (const json& item : each) self(self, item);
  };
  if (value != nullptr) add(add, *value);
  if (items.empty()) items.push_back(nullptr);
  return std::ranges::any_of(items, [&rule](const json* item) {
    const bool scalar = item != nullptr && !item->is_object();
    if (rule.is_array())
      return rule[0].is_object() ? rule[0]["exists"] == scalar : scalar && *item == rule[0];
    return std::ranges::all_of(rule.get_ref<const json::object_t&>(), [item](const auto& member) {
      const bool has = item != nullptr && item->contains(member.first);
      return meets_policy(member.second, has ? &item->at(member.first) : nullptr);
    });
  });
}

json random_object(Random& random, int depth, json (*member)(Random&, int)) {
  json object;
  do object[std::string(1, "abc"[random.below(3)])] = member(random, depth - 1);
  while (random.below(2) == 0);
  return object;
}

json random_rule(Random& random, int depth) {
  if (depth > 0 && random.below(2) == 0) return random_object(random, depth, random_rule);
  if (random.below(2) == 0) return json::array({random.below(2)});
  return json::array({json{{"exists", random.below(2) == 0}}});
}

json random_value(Random& random, int depth) {
  if (depth <= 0 || random.below(3) == 0) return random.below(2);
  if (random.below(2) == 0) return random_object(random, depth, random_value);
  json list = json::array();
  while (random.below(3) != 0) list.push_back(random_value(random, depth - 1));
  return list;
}

TEST(Policies, JudgeAStreamAsTheyWouldTheWholeBody) {
  Random random{1};
  int taken = 0;
  for (int round = 0; round < 3'000; ++round) {
    const json policy = random_object(random, 3, random_rule);
    const json body = random_object(random, 5, random_value);
    const bool wanted = meets_policy(policy, &body);
    ASSERT_EQ(takes(filter_of(policy.dump()), "", body.dump()), wanted) << policy << ' ' << body;
    taken += wanted ? 1 : 0;
  }
  EXPECT_GT(taken, 300);
  EXPECT_LT(taken, 2'700);
}

TEST(Filters, ThatMakeNoSenseAreRefusedWithTheCause) {
  std::string nested;
  for (int level = 0; level < 2'000; ++level) nested += R"({"a":)";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"total > 1", "expected key, body or attributes at 'total > 1'"},
           {"body.a = eu", "a string in quotes, a number"},
           {"body.a < 'b'", "expected a number at"},
           {"body.a = nan", "a number"},
           {"body.a\u00a0= 1", "like or exists at"},
           {"body.a\u202f= 1", "like or exists at"},
           {"body. = 1", "a field's name"},
           {"body.a", "like or exists at its end"},
           {"(key = 1", "expected )"},
           {"key = 1 && key = 2", "and, or, or the end at '&& key"},
           {"key = 'a", "closing quote"},
           {R"(key = "\x")", "as JSON has it"},
           {std::string(5'000, '('), "32 deep"},
           {nested + "[1]" + std::string(2'000, '}'), "32 deep"},
           {std::string(16'385, ' '), "the limit is 16384"},
           {R"({"a":[1]} or key = 1)", "one JSON object"},
           {R"({"a":1})", "'a' must have a list"},
           {R"({"a":[]})", "cannot be empty"},
           {R"({"a":{}})", "at least one key"},
           {R"({"a":[[1]]})", "a value to match"},
           {R"({"a":[{"regex":"x"}]})", "'regex' is not an operator"},
           {R"({"a":[{"prefix":1}]})", "prefix takes a string"},
           {R"({"a":[{"prefix":"a","suffix":"b"}]})", "exactly one operator"},
           {R"({"a":[{"exists":"yes"}]})", "true or false"},
           {R"({"a":[{"anything-but":{"exists":true}}]})", "'exists' is not"},
           {R"({"a":[{"cidr":"10.0.0.0/33"}]})", "a network"},
           {R"({"a":[{"numeric":["<",1,">",0]}]})", "a range"},
           {R"({"a":[{"numeric":[">",1,"<",1]}]})", "a range"},
           {R"({"a":[{"numeric":["=","1"]}]})", "a number"},
           {R"(attributes {"a":{"b":[1]}})", "cannot be nested"}}) {
    auto filter = Filter::parse(text);
    ASSERT_FALSE(filter) << text;
    EXPECT_THAT(filter.error().message, testing::HasSubstr(cause));
  }
}

}  // namespace
}  // namespace muster::runtime::test
