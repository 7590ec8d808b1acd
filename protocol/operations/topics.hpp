#pragma once

// The operations on topics, their subscriptions and their consumer groups.

#include "protocol/operations/topic_replies.hpp"
#include "protocol/spec.hpp"

namespace muster::protocol {

struct AddRecords {
  runtime::AddRecord record;  ///< Without its bodies.
  std::vector<std::string> bodies;
};

struct PollAsMember {
  runtime::PollGroup poll;  ///< Its progress is the connection's.
  bool rewind = false;      ///< Forget that, and start at what is committed.
};

struct ChangeTopic {
  std::string topic;
  SettingChanges<runtime::TopicSettings> changes;
};

extern const Spec<runtime::AddRecord, runtime::RecordAdded> add_record;
extern const Spec<AddRecords, runtime::RecordAdded> add_records;
extern const Spec<runtime::ReadRecords, runtime::Records> read_records;
/// Only for HTTP.
extern const Spec<runtime::ReadRecords, TopicRecord> stream_records;
extern const Spec<PollAsMember, runtime::Records> poll_group;
extern const Spec<runtime::CommitOffset, runtime::Done> commit_offset;
extern const Spec<runtime::JoinGroup, runtime::Assignment> join_group;
extern const Spec<runtime::LeaveGroup, runtime::Done> leave_group;
extern const Spec<runtime::SeekGroup, runtime::Done> seek_group;
extern const Spec<runtime::DeleteGroup, runtime::Count> delete_group;
extern const Spec<runtime::Subscribe, runtime::Done> subscribe_queue;
extern const Spec<runtime::Unsubscribe, runtime::Done> unsubscribe_queue;
extern const Spec<runtime::ShowTopic, runtime::TopicInfo> get_topic_settings;
extern const Spec<ChangeTopic, runtime::Done> configure_topic;
extern const Spec<runtime::ShowTopic, std::optional<TopicReport>> get_topic;
extern const Spec<runtime::ScanTopics, runtime::TopicPage> list_topics;
extern const Spec<runtime::DropTopic, runtime::Count> delete_topic;

}  // namespace muster::protocol
