#pragma once

// An operation declares its parameters by binding each to a member of its request:
//
//   in.token(fail.job);
//   in.option<Duration>("DELAY d", fail.delay);
//
// The codecs go through the bound list to read RESP or JSON into the request, to spell the request
// as RESP, and to write its usage and its schema. parameter_types.hpp has the types.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/parameter_types.hpp"

namespace muster::protocol {

enum class Dialect : std::uint8_t { resp, json };

class Parameters;

/// A parameter's type and the C++ type of its member, erased.
struct Codec {
  Kind kind{};
  void (*read)(Arguments& in, void* member, std::string_view what) = nullptr;
  void (*spell)(const void* member, Spelling& out) = nullptr;
  /// For a list of objects: binds one of them, or a new one for `appended`. False past the end.
  bool (*bind_item)(void* member, std::size_t index, Parameters& item) = nullptr;

  static constexpr std::size_t appended = SIZE_MAX;
};

/// What a parameter's value names, and so what a token must cover.
enum class Names : std::uint8_t { nothing, queue, glob, job };

/// The `what` of a first argument that may also stand among the options, as Disque's cursors do.
inline constexpr std::string_view floating_cursor = "cursor or option";

/// What sets one of a job's options apart from the others, on the command line and in SHOW.
struct OptionTraits {
  /// `cron set` has no flag for a `time`, `spawn` none for a `claim`, and `undo` none for either.
  enum class Category : std::uint8_t { plain, time, claim };
  /// How far it goes with its job. An export may show it for people, `import` may also restore it,
  /// and `replay` may also give it to a new job.
  enum class Kept : std::uint8_t { nowhere, in_export, by_import, by_replay };

  std::uint8_t in_help = UINT8_MAX;  ///< Its place among the flags.
  std::uint8_t in_show = UINT8_MAX;  ///< Its place in SHOW's `options`.
  bool has_field = false;            ///< SHOW has a field for it, and leaves it out of `options`.
  bool is_positive = false;          ///< Its flag refuses a duration of zero.
  Category category = Category::plain;
  Kept kept = Kept::by_import;
};

struct Parameter {
  /// One that RESP gives by position.
  Parameter(const Codec& type, void* bound, std::string_view as, std::string_view in_errors)
      : codec(&type), member(bound), name(as), what(in_errors) {}
  /// An option.
  Parameter(const Codec& type, void* bound, std::string_view words)
      : codec(&type),
        member(bound),
        keyword(words.substr(0, words.find(' '))),
        what(keyword),
        usage(words) {}

  const Codec* codec = nullptr;
  void* member = nullptr;
  std::string_view keyword;  ///< Empty if RESP gives it by position.
  std::string_view name;     ///< In JSON, unless that is the keyword in lower case.
  std::string_view what;     ///< In an error's message.
  std::string_view usage;    ///< Such as "DELAY d"; of a positional one, if not its name.
  std::string_view group;    ///< Stands in the usage for it and its neighbours.
  std::string_view rival;    ///< The JSON field that it cannot be combined with.
  std::string_view encoding = "encoding";  ///< The JSON field that goes with a payload.
  std::string_view label;  ///< Its name on the command line, in an export and in the clients.
  std::string_view help;
  OptionTraits traits;
  Names names = Names::nothing;
  bool required = false;
  bool repeated = false;
  bool in_resp = true;
  bool in_json = true;

  void read(Arguments& in) const { codec->read(in, member, what); }
  /// Appends its keyword and its value, or nothing if it is an option that is not set.
  void spell(Words& words) const;
  [[nodiscard]] std::string json_name() const;

  // These go on a declaration.
  Parameter& optional(bool is = true) { return set(required, !is); }
  Parameter& many() { return set(repeated, true); }
  Parameter& resp_only() { return set(in_json, false); }
  Parameter& json_only() { return set(in_resp, false); }
  Parameter& naming(Names things) { return set(names, things); }
  Parameter& shown_as(std::string_view text) { return set(usage, text); }
  Parameter& excluding(std::string_view field) { return set(rival, field); }
  Parameter& encoded_by(std::string_view field) { return set(encoding, field); }
  Parameter& labelled(std::string_view as, std::string_view with_help, OptionTraits with = {}) {
    return set(label, as).set(help, with_help).set(traits, with);
  }

 private:
  template <class T>
  Parameter& set(T& property, T value) {
    property = value;
    return *this;
  }
};

/// The parameters of one request, bound to it. It must not outlive the request.
class Parameters {
 public:
  /// `words` is how many the request has, if that is known.
  explicit Parameters(Dialect dialect, std::size_t words = SIZE_MAX)
      : dialect_(dialect), words_(words) {
    list.reserve(usual_most);
  }

  [[nodiscard]] Dialect dialect() const { return dialect_; }
  [[nodiscard]] bool is_json() const { return dialect_ == Dialect::json; }
  /// False if those declared so far use up the request. A busy operation then binds no more.
  [[nodiscard]] bool has_options() const { return words_ > list.size(); }

  /// One that RESP gives by position.
  template <class Type, class Member>
  Parameter& argument(std::string_view name, std::string_view what, Member& member) {
    return list.emplace_back(codec_for<Type, Member>, &member, name, what).optional(false);
  }

  /// `usage` is its keyword, and a word for each value: "BACKOFF d d".
  template <class Type, class Member>
  Parameter& option(std::string_view usage, Member& member) {
    return list.emplace_back(codec_for<Type, Member>, &member, usage);
  }

  Parameter& flag(std::string_view keyword, bool& member) { return option<Flag>(keyword, member); }

  /// A list of objects, each with the parameters that `declare(in, object)` binds.
  template <auto declare, class Object>
  Parameter& objects(std::string_view keyword, std::vector<Object>& member) {
    static constexpr Codec codec{
        .kind = Kind::object, .bind_item = [](void* erased, std::size_t index, Parameters& item) {
          return bind_object<declare>(*static_cast<std::vector<Object>*>(erased), index, item);
        }};
    return list.emplace_back(codec, &member, keyword).many();
  }

  /// The same in a field of a member, as for `Boxed`.
  template <auto declare, auto field, class Member>
  Parameter& objects(std::string_view keyword, Member& member) {
    static constexpr Codec codec{
        .kind = Kind::object, .bind_item = [](void* erased, std::size_t index, Parameters& item) {
          auto& box = *static_cast<Member*>(erased);
          if (index != Codec::appended && (contents(std::as_const(box)).*field).empty())
            return false;
          return bind_object<declare>(contents(box).*field, index, item);
        }};
    return list.emplace_back(codec, &member, keyword).many();
  }

  /// Puts all from `first` on under one term of the usage, such as "[option...]".
  void group_from(std::size_t first, std::string_view term);

  // The arguments that many operations have.
  void queue(std::string& name);
  void topic(std::string& name);
  void job(runtime::JobId& id);
  void token(runtime::JobRef& token);
  /// A queue or a topic that the request names in some other parameter.
  void reaches(std::optional<std::string>& name);

  std::vector<Parameter> list;

 private:
  template <class Type, class Member>
  static constexpr Codec codec_for{Type::kind,
                                   [](Arguments& in, void* member, std::string_view what) {
                                     read_into<Type>(in, *static_cast<Member*>(member), what);
                                   },
                                   [](const void* member, Spelling& out) {
                                     spell_from<Type>(*static_cast<const Member*>(member), out);
                                   }};

  template <auto declare>
  static bool bind_object(auto& all, std::size_t index, Parameters& item) {
    if (index != Codec::appended && index >= all.size()) return false;
    declare(item, index == Codec::appended ? all.emplace_back() : all[index]);
    return true;
  }

  static constexpr std::size_t usual_most = 25;

  Dialect dialect_;
  std::size_t words_;
};

/// What a request reads or changes, as its parameters name it.
struct Reach {
  std::vector<std::string> names;  ///< Of queues and topics.
  std::vector<std::string> globs;
  std::vector<runtime::JobId> jobs;
};

Reach reach_of(const Parameters& parameters);

}  // namespace muster::protocol
