// Calls each hook that is still wanted, in the order added.
#include "src/runtime/scheduler/frame_hooks.h"

namespace tidepool::detail {

template <class Call>
void FrameHooks::each(Call call) {
  for (const std::shared_ptr<FrameHook>& hook : hooks_) {
    if (!hook->is_retired()) call(*hook);
  }
}

void FrameHooks::drop_retired() {
  std::erase_if(hooks_, [](const std::shared_ptr<FrameHook>& hook) { return hook->is_retired(); });
}

void FrameHooks::add(std::shared_ptr<FrameHook> hook) {
  drop_retired();
  hooks_.push_back(std::move(hook));
}

void FrameHooks::tell_between_frames() {
  each([&](FrameHook& hook) { hook.between_frames(world_); });
}

bool FrameHooks::ask_for_requests() {
  bool steps = false;
  each([&](FrameHook& hook) { steps = hook.take_requests(world_) || steps; });
  return steps;
}

void FrameHooks::tell_frame_opened() {
  drop_retired();
  each([&](FrameHook& hook) { hook.on_frame_opened(world_); });
}

void FrameHooks::tell_phase(Phase phase) {
  if (phase == Phase::fixed_update && !is_replaying_)
    each([&](FrameHook& hook) { hook.deliver_input(world_); });
  each([&](FrameHook& hook) { hook.on_phase(phase); });
}

void FrameHooks::on_input(TableIndex table, const std::byte* record) {
  each([&](FrameHook& hook) { hook.on_input(world_, table, record); });
}

void FrameHooks::on_call_events(std::int64_t frame, std::span<const std::byte> events) {
  if (!events.empty()) each([&](FrameHook& hook) { hook.on_call_events(frame, events); });
}

void FrameHooks::tell_frame_ended(FrameEnd end) {
  each([&](FrameHook& hook) { hook.on_frame_ended(world_, end); });
}

void FrameHooks::close() {
  if (has_driver()) driver_->on_closing();
  each([](FrameHook& hook) { hook.on_closing(); });
}

}  // namespace tidepool::detail
