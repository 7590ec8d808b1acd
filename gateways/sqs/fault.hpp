#pragma once

// Why a request is refused, in the words of SQS and SNS.

#include <string>
#include <string_view>

#include "runtime/model/error.hpp"

namespace muster::sqs {

struct Code {
  int status = 400;
  std::string_view query;  ///< SQS's code. The JSON protocol has it in a header.
  std::string_view shape;  ///< The JSON protocol's type, unless that is the code's last word.
  std::string_view sns;    ///< SNS's code, unless that is the code's last word.
  int sns_status = 0;      ///< Unless it is the same.
};

namespace codes {
inline constexpr Code invalid_value{400, "InvalidParameterValue", "InvalidParameterValueException",
                                    "InvalidParameter"};
inline constexpr Code missing{400, "MissingParameter", "MissingRequiredParameterException",
                              "InvalidParameter"};
inline constexpr Code bad_attribute{400, "InvalidParameterValue", "InvalidParameterValueException",
                                    "ParameterValueInvalid"};
inline constexpr Code invalid_contents{400, "InvalidMessageContents", {}, "InvalidParameter"};
inline constexpr Code attribute_name{400, "InvalidAttributeName", {}, "InvalidParameter"};
inline constexpr Code attribute_value{400, "InvalidAttributeValue", {}, "InvalidParameter"};
inline constexpr Code exists{400, "QueueAlreadyExists", "QueueNameExists", "InvalidParameter"};
inline constexpr Code not_found{400, "AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist",
                                "NotFound", 404};
inline constexpr Code no_resource{404, "ResourceNotFoundException", {}, "ResourceNotFound"};
inline constexpr Code many_tags{400, "TagLimitExceeded"};
inline constexpr Code bad_receipt{404, "ReceiptHandleIsInvalid"};
inline constexpr Code not_in_flight{400, "AWS.SimpleQueueService.MessageNotInflight"};
inline constexpr Code purging{403, "AWS.SimpleQueueService.PurgeQueueInProgress"};
inline constexpr Code deleting{400, "AWS.SimpleQueueService.QueueDeletedRecently"};
inline constexpr Code empty_batch{400, "AWS.SimpleQueueService.EmptyBatchRequest"};
inline constexpr Code many_entries{400, "AWS.SimpleQueueService.TooManyEntriesInBatchRequest"};
inline constexpr Code same_ids{400, "AWS.SimpleQueueService.BatchEntryIdsNotDistinct"};
inline constexpr Code bad_entry_id{400, "AWS.SimpleQueueService.InvalidBatchEntryId"};
inline constexpr Code long_batch{400, "AWS.SimpleQueueService.BatchRequestTooLong"};

inline constexpr Code bad_action{400, "InvalidAction"};
inline constexpr Code malformed{400, "MalformedInput"};
inline constexpr Code too_large{413, "RequestEntityTooLarge"};
inline constexpr Code too_slow{408, "RequestTimeout"};
inline constexpr Code throttled{403, "RequestThrottled", {}, "Throttled", 429};
inline constexpr Code unavailable{503, "ServiceUnavailable"};

inline constexpr Code denied{403, "AccessDenied", "AccessDeniedException", "AuthorizationError"};
inline constexpr Code no_signature{403, "MissingAuthenticationToken"};
inline constexpr Code bad_signature{400, "IncompleteSignature"};
inline constexpr Code unknown_key{403, "InvalidClientTokenId"};
inline constexpr Code wrong_signature{403, "SignatureDoesNotMatch"};
inline constexpr Code expired{400, "RequestExpired"};
}  // namespace codes

/// It is thrown.
struct Fault {
  const Code* code;
  std::string message;

  Fault(const Code& code, std::string message) : code(&code), message(std::move(message)) {}
  /// What a refusal by the runtime means, unless an action knows better.
  explicit Fault(const runtime::Error& error);

  [[nodiscard]] bool is_senders() const { return code->status < 500; }
};

/// A user's text, in quotes and cut short, for a fault's message.
std::string shown(std::string_view text);

}  // namespace muster::sqs
