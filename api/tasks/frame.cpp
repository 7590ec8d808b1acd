#include "api/tasks/frame.hpp"

#include <utility>

namespace muster::detail {
namespace {

thread_local Frame* top_frame = nullptr;

}  // namespace

Frame* Frame::current(const Journal& journal) {
  Frame* frame = top_frame;
  while (frame != nullptr && &frame->journal_ != &journal) frame = frame->below_;
  return frame;
}

Frame::Frame(const Journal& journal, Kind kind, Frame* parent, std::string_view step)
    : journal_(journal), parent_(parent), below_(std::exchange(top_frame, this)), step_(step) {
  if (parent != nullptr) {
    restored_from = parent->restored_from;
    action_ = parent->action_;
    retried_ = parent->retried_;
  }
  parallel_ = kind == Kind::branch || (parent != nullptr && parent->parallel_);
  if (kind == Kind::action) action_ = this;
  if (kind == Kind::action || kind == Kind::loop) retried_ = this;
  if (kind == Kind::branch && action_ == nullptr) branch_ = this;
  busy_ = kind == Kind::action || kind == Kind::branch;
  if (kind == Kind::loop && parent != nullptr) {
    branch_ = parent->branch_;
    busy_ = parent->busy_;
  }
}

Frame::~Frame() { top_frame = below_; }

bool Frame::is_within(const Frame& other) const {
  return this == &other || (parent_ != nullptr && parent_->is_within(other));
}

bool Frame::is_cancelled() const {
  return (group_failed != nullptr && *group_failed) ||
         (parent_ != nullptr && parent_->is_cancelled());
}

}  // namespace muster::detail
