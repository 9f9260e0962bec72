// Writes a recording's bytes, and reads ones that may be anything.
#include "src/runtime/threads/recorded_frames.h"

#include "src/runtime/snapshot/snapshot_format.h"
#include "storage/table/keys.h"

namespace tidepool::detail {
namespace {

constexpr std::string_view kRecordingMagic = "TIDERECD";
constexpr std::uint32_t kRecordingFormat = 1;

void put_long_text(std::string& out, std::string_view text) {
  put_values(out, std::uint64_t{text.size()});
  out += text;
}

std::string take_long_text(ByteReader& reader) {
  return std::string(reader.take_bytes(reader.take<std::uint64_t>()));
}

// Calls `take` once for each item of a list.
template <class Take>
void take_list(ByteReader& reader, Take take) {
  for (std::uint32_t count = reader.take_count(); count != 0 && reader.is_sound(); --count) take();
}

void put_sendings(std::string& out, const std::vector<Sending>& sendings) {
  put_count(out, sendings.size());
  for (const Sending& sending : sendings) {
    put_values(out, sending.frame);
    put_long_text(out, sending.events);
  }
}

std::vector<Sending> take_sendings(ByteReader& reader) {
  std::vector<Sending> sendings;
  take_list(reader, [&] { sendings.push_back({reader.take<std::int64_t>(), take_long_text(reader)}); });
  return sendings;
}

void put_frame(std::string& out, const RecordedFrame& frame) {
  Clock(frame.clock).each_value([&](auto value) { put_values(out, value); });
  put_sendings(out, frame.before);
  put_count(out, frame.steps.size());
  for (const Advance& step : frame.steps) {
    put_values(out, step.phase);
    put_sendings(out, step.before);
    put_long_text(out, step.input);
  }
  put_sendings(out, frame.after);
  put_values(out, frame.aborted);
  put_count(out, frame.patch.size());
  for (const auto& [key, bytes] : frame.patch) {
    put_text(out, key.first);
    put_values(out, key.second, bytes.has_value());
    if (bytes) put_long_text(out, *bytes);
  }
  put_count(out, frame.digests.size());
  for (const std::uint64_t digest : frame.digests) put_values(out, digest);
}

// Phases must come in an order that leaves no frame open.
void take_steps(ByteReader& reader, std::vector<Advance>& steps) {
  Phase last = Phase::frame_start;
  take_list(reader, [&] {
    steps.push_back({reader.take<Phase>(), take_sendings(reader), take_long_text(reader)});
    const Phase phase = steps.back().phase;
    reader.expect(phase <= Phase::frame_end &&
                  (phase > last || (phase == last && phase == Phase::fixed_update)));
    last = phase;
  });
}

RecordedFrame take_frame(ByteReader& reader, Clock clock) {
  clock.each_value([&]<class Value>(Value& value) { value = reader.take<Value>(); });
  reader.expect(clock.position().is_sound() && check_time_scale(clock.time_scale()));
  RecordedFrame frame{clock, take_sendings(reader)};
  take_steps(reader, frame.steps);
  frame.after = take_sendings(reader);
  frame.aborted = reader.take_flag();
  take_list(reader, [&] {
    const std::string name(reader.take_text());
    std::optional<std::string>& bytes = frame.patch[{name, reader.take_count()}];
    if (reader.take_flag()) bytes = take_long_text(reader);
  });
  take_list(reader, [&] { frame.digests.push_back(reader.take<std::uint64_t>()); });
  return frame;
}

}  // namespace

std::vector<std::uint8_t> encode_frames(const RecordedFrames& recorded) {
  std::string out(kRecordingMagic);
  put_values(out, kRecordingFormat);
  put_text(out, recorded.tables);
  put_values(out, recorded.fixed_step, recorded.max_fixed_steps, recorded.is_standalone,
             recorded.first_digest);
  for (const RecordedFrame& frame : recorded.frames) put_frame(out, frame);
  put_values(out, hash_bytes(out));
  return {out.begin(), out.end()};
}

Result<RecordedFrames> decode_frames(std::span<const std::uint8_t> bytes) {
  if (!std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
           .starts_with(kRecordingMagic))
    return Status(Code::corrupt, "these bytes are not a recording; give what its encode() returned");
  ByteReader reader(open_envelope(bytes, kRecordingMagic.size()).value_or(""));
  const std::uint32_t format = reader.take_count();
  if (format > kRecordingFormat) {
    return Status(Code::incompatible,
                  concat("the recording has format ", format, ", and this build reads up to ",
                         kRecordingFormat, "; use a newer build"));
  }
  RecordedFrames recorded{std::string(reader.take_text()), reader.take<double>(), reader.take_count(),
                          reader.take_flag(), reader.take<std::uint64_t>()};
  while (reader.has_more())
    recorded.frames.push_back(take_frame(reader, Clock(recorded.fixed_step, recorded.max_fixed_steps)));
  return reader.is_done() ? Result<RecordedFrames>(std::move(recorded)) : damaged_state("the recording");
}

}  // namespace tidepool::detail
