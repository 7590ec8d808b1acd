#pragma once

// The declaration of one operation: its names, who may use it, its parameters and its reply. Each
// is in a file of operations/. docs/architecture.md walks through adding one.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <type_traits>
#include <variant>

#include "protocol/parameters.hpp"
#include "protocol/reply_visitor.hpp"
#include "runtime/model/operation.hpp"
#include "runtime/model/reply.hpp"

namespace muster::protocol {

/// Whose tokens may use an operation. An admin's always may.
struct Roles {
  bool reader = false;
  bool producer = false;
  bool worker = false;
  bool anonymous = false;    ///< It needs no token at all.
  bool only_to_ask = false;  ///< A request of it that would change something needs an admin.

  bool operator==(const Roles&) const = default;
};

inline constexpr Roles admins{};
inline constexpr Roles readers{.reader = true};
inline constexpr Roles producers{.producer = true};
inline constexpr Roles workers{.worker = true};
inline constexpr Roles every_role{true, true, true};

/// What a token that covers only some queues must cover.
enum class Scope : std::uint8_t {
  everything,  ///< Such a token is refused.
  named,       ///< What the parameters name. Other names are taken out of the reply.
};

struct Route {
  std::string_view name;     ///< Its operationId.
  std::string_view request;  ///< Such as "GET /jobs/{id}", below /v1. Empty if HTTP lacks it.
  bool creates = false;      ///< It answers 201, and not 200.
  bool streams = false;      ///< It answers with server-sent events, each one reply.

  [[nodiscard]] std::string_view method() const { return request.substr(0, request.find(' ')); }
  [[nodiscard]] std::string_view path() const { return request.substr(request.find(' ') + 1); }
  [[nodiscard]] bool has_body() const { return method() != "GET" && method() != "DELETE"; }
};

/// For an operation whose reply is optional: how it says that there is none.
struct Absence {
  std::string_view of;   ///< HTTP's 404 says that there is no such thing. Without one it is a 204.
  bool as_bulk = false;  ///< RESP has a null bulk string, and not a null array.
};

/// How RESP carries the reply.
enum class Wrapping : std::uint8_t { none, json_text, info_text };

/// For a command whose grammar is Redis's or Disque's, and does not follow from its parameters.
struct Grammar {
  static constexpr std::size_t any = SIZE_MAX;

  std::string_view usage;
  std::size_t least = 0;  ///< Arguments.
  std::size_t most = any;
};

class Invocation;

/// A spec without its types.
struct AnySpec {
  /// A RESP command may be several operations. The first has the summary and the grammar.
  std::string_view command;
  std::string_view subcommand;
  std::string_view summary;
  Roles roles;
  Scope scope = Scope::everything;
  Route route;
  /// A client may send it twice, although it is no GET: the second time changes nothing.
  bool repeatable = false;
  Absence absence;
  Wrapping wrapping = Wrapping::none;
  /// The router does it in several steps, so a connection's later commands wait for its end.
  bool runs_alone = false;
  bool is_http_only = false;  ///< Its command only says who may use it.
  std::optional<Grammar> grammar;
  /// Whether these words are for it, where no subcommand tells it from the command's others.
  bool (*fits)(const PackedWords& words) = nullptr;

  // `Spec` fills these in.
  bool may_be_absent = false;
  std::unique_ptr<Invocation> (*invoke_with)(const AnySpec& spec) = nullptr;
  void (*describe_with)(const AnySpec& spec, ReplyVisitor& schema) = nullptr;

  [[nodiscard]] bool is_repeatable() const { return repeatable || route.method() == "GET"; }
  /// With a blank request.
  [[nodiscard]] std::unique_ptr<Invocation> invoke() const;
  void describe_reply(ReplyVisitor& schema) const { describe_with(*this, schema); }
};

/// A reply of any type, with the request that it answers.
class AnyReply {
 public:
  virtual void visit(ReplyVisitor& visitor) const = 0;

 protected:
  ~AnyReply() = default;
};

/// A gateway's way to answer a request. One of these is called, once.
class Recipient {
 public:
  virtual void reply(const AnySpec& spec, const AnyReply& reply) = 0;
  virtual void absent(const AnySpec& spec) = 0;
  virtual void refuse(std::string_view code, std::string_view message) = 0;
  void refuse(const runtime::Error& error) { refuse(name(error.code), error.message); }

 protected:
  ~Recipient() = default;
};

/// What a request asks of the broker; or the reply, if that is plain without asking.
using Submission = std::variant<runtime::Operation, runtime::Reply>;

/// One request to a gateway.
class Invocation {
 public:
  explicit Invocation(const AnySpec& of) : spec(of) {}
  virtual ~Invocation() = default;

  virtual void bind(Parameters& parameters) = 0;
  /// It takes the large parts out of the request.
  virtual Submission submit() = 0;
  /// Passes on the broker's reply to what `submit` gave.
  virtual void answer(runtime::Reply& reply, Recipient& recipient) = 0;

  const AnySpec& spec;
};

/// What a codec has made of a request.
struct ParsedRequest {
  /// Null for an unknown command. For a mistake in a known one, the operation that comes closest.
  const AnySpec* spec = nullptr;
  std::unique_ptr<Invocation> invocation;  ///< Null if there is an error.
  std::optional<runtime::Error> error;
};

inline std::unique_ptr<Invocation> AnySpec::invoke() const { return invoke_with(*this); }

template <class Type, class Variant>
inline constexpr bool is_one_of = false;
template <class Type, class... Types>
inline constexpr bool is_one_of<Type, std::variant<Types...>> = (std::is_same_v<Type, Types> ||
                                                                 ...);

/// The broker's operation for one of the runtime's commands, queries or fetches. It is made in
/// place, since each variant on the way would move all of the request's strings again.
template <class Given>
runtime::Operation to_operation(Given&& request) {
  using namespace runtime;
  using Request = std::remove_cvref_t<Given>;
  using std::in_place_type;
  const auto within = [&](auto... variants) {
    return Operation{variants..., std::forward<Given>(request)};
  };
  if constexpr (is_one_of<Request, Command>) {
    return within(in_place_type<Command>);
  } else if constexpr (is_one_of<Request, TopicCommand>) {
    return within(in_place_type<Command>, in_place_type<TopicCommand>);
  } else if constexpr (is_one_of<Request, decltype(CronCommand::action)>) {
    return Command{CronCommand{std::forward<Given>(request)}};
  } else if constexpr (is_one_of<Request, Query> || is_one_of<Request, TopicQuery> ||
                       is_one_of<Request, BackupQuery>) {
    return within(in_place_type<Query>);
  } else {
    return within();
  }
}

/// The reply as a `Wanted`, or null.
template <class Wanted>
Wanted* find_in(runtime::Reply& reply) {
  if constexpr (is_one_of<Wanted, runtime::Reply>) {
    return std::get_if<Wanted>(&reply);
  } else if constexpr (is_one_of<Wanted, runtime::TopicReply>) {
    return runtime::topic_reply<Wanted>(reply);
  } else {
    return nullptr;
  }
}

/// In place of a `submit`, for an operation that has a planner in gateways/planners/.
inline constexpr std::nullptr_t by_planner = nullptr;

/// `Reply` is optional if there may be none.
template <class Request, class Reply>
class Spec : public AnySpec {
  static constexpr bool is_optional = requires(Reply reply) { reply.has_value(); };

 public:
  using RequestType = Request;
  using ReplyType = Reply;
  using Value = typename std::conditional_t<is_optional, Reply, std::optional<Reply>>::value_type;
  using DeclareParameters = void (*)(Parameters&, Request&);
  using Submit = Submission (*)(Request&);

  /// `declare_reply` takes the visitor and the reply, and may take the request too. Without
  /// `submit`, the request itself goes to the broker.
  template <class DeclareReply>
  constexpr Spec(AnySpec spec, DeclareParameters parameters, DeclareReply declare_reply,
                 Submit submit = submit_itself)
      : AnySpec(spec), declare_parameters(parameters), submit_(submit) {
    if constexpr (std::is_convertible_v<DeclareReply, decltype(declare_reply_)>) {
      declare_reply_ = declare_reply;
    } else {
      declare_reply_to_ = declare_reply;
    }
    may_be_absent = is_optional;
    invoke_with = [](const AnySpec& self) -> std::unique_ptr<Invocation> {
      return std::make_unique<Typed>(self);
    };
    describe_with = [](const AnySpec& self, ReplyVisitor& schema) {
      Request request{};
      Parameters defaults{Dialect::json};
      static_cast<const Spec&>(self).declare_parameters(defaults, request);
      Value blank{};
      static_cast<const Spec&>(self).visit_reply(schema, blank, request);
    };
  }

  void visit_reply(ReplyVisitor& visitor, Value& reply, const Request& request) const {
    declare_reply_ ? declare_reply_(visitor, reply) : declare_reply_to_(visitor, reply, request);
  }

  /// The request of one of this spec's invocations.
  Request& request_of(Invocation& invocation) const {
    return static_cast<Typed&>(invocation).request;
  }

  /// A reply with the request that it answers. It must outlive neither.
  class Answer final : public AnyReply {
   public:
    Answer(const Spec& spec, Value& reply, const Request& request)
        : spec_(spec), reply_(reply), request_(request) {}
    void visit(ReplyVisitor& visitor) const override {
      spec_.visit_reply(visitor, reply_, request_);
    }

   private:
    const Spec& spec_;
    Value& reply_;
    const Request& request_;
  };

  DeclareParameters declare_parameters;

 private:
  static Submission submit_itself(Request& request) { return to_operation(std::move(request)); }

  class Typed final : public Invocation {
   public:
    using Invocation::Invocation;

    void bind(Parameters& parameters) override { self().declare_parameters(parameters, request); }
    Submission submit() override {
      if (self().submit_ != by_planner) return self().submit_(request);
      return runtime::Reply{runtime::Error{{}, "this operation has no planner"}};
    }

    void answer(runtime::Reply& reply, Recipient& recipient) override {
      if (const auto* error = std::get_if<runtime::Error>(&reply)) return recipient.refuse(*error);
      const bool is_nothing = std::holds_alternative<runtime::Nothing>(reply);
      if (is_optional && is_nothing) return recipient.absent(spec);
      if (auto* value = find_in<Value>(reply))
        return recipient.reply(spec, Answer{self(), *value, request});
      if (!is_nothing && !std::holds_alternative<runtime::Done>(reply) &&
          !std::is_same_v<Value, runtime::Done>) {
        return recipient.refuse("UNKNOWN", "the node gave a reply of the wrong type");
      }
      Value blank{};  // A queue that nobody has used yet is like a new one.
      recipient.reply(spec, Answer{self(), blank, request});
    }

    Request request{};

   private:
    [[nodiscard]] const Spec& self() const { return static_cast<const Spec&>(spec); }
  };

  void (*declare_reply_)(ReplyVisitor&, Value&) = nullptr;
  void (*declare_reply_to_)(ReplyVisitor&, Value&, const Request&) = nullptr;
  Submit submit_;
};

/// The request of an operation without parameters.
struct Empty {};
inline void no_parameters(Parameters& /*in*/, Empty& /*request*/) {}

// The replies that many operations have.
inline void reply_ok(ReplyVisitor& /*out*/, runtime::Done& /*done*/) {}
inline void reply_count(ReplyVisitor& out, runtime::Count& count) {
  out.field("count", count.jobs);
}
inline void reply_status(ReplyVisitor& out, runtime::Status& status) { out.word("status", status); }

}  // namespace muster::protocol
