// The small parts of encoded frame state, and the envelope that makes one run of bytes of them all.
#include <xxhash.h>

#include "src/runtime/snapshot/snapshot_format.h"

namespace tidepool::detail {
namespace {

constexpr std::string_view kSnapshotMagic = "TIDESNAP";

}  // namespace

std::string encode_head(const StateHead& head) {
  const FrameProgress& progress = head.progress;
  std::string out;
  put_values(out, kStateFormat, head.kind, head.schema_version, progress.lineage, progress.clock.carried,
             progress.clock.frames, progress.clock.ticks, progress.has_started);
  return out;
}

std::string encode_readers(std::span<const StoredReader> readers) {
  std::string out;
  for (const StoredReader& reader : readers) {
    put_text(out, reader.name);
    put_values(out, reader.lag.frames, reader.lag.backlog, reader.lag.missed);
  }
  return out;
}

Status damaged_state(std::string_view title) {
  return {Code::corrupt, concat(title, " is damaged or cut short; use another")};
}

Status newer_format(std::string_view title, std::uint32_t format) {
  return {Code::incompatible, concat(title, " has format ", format, ", and this build reads 1 to ",
                                     kStateFormat, "; use a newer build")};
}

Result<std::vector<std::uint8_t>> join_parts(const std::function<Status(const PartSink& sink)>& encode) {
  std::vector<std::uint8_t> bytes(kSnapshotMagic.begin(), kSnapshotMagic.end());
  std::string heading;
  const auto append = [&](std::string_view more) {
    const auto* const first = reinterpret_cast<const std::uint8_t*>(more.data());
    bytes.insert(bytes.end(), first, first + more.size());
  };
  put_values(heading, kStateFormat);
  TIDEPOOL_TRY(encode([&](std::string_view name, std::uint32_t number, std::string_view part) {
    put_text(heading, name);
    put_values(heading, number, std::uint64_t{part.size()});
    append(std::exchange(heading, {}));
    append(part);
    return Status();
  }));
  put_values(heading, std::uint64_t{XXH3_64bits(bytes.data(), bytes.size())});
  append(heading);
  return bytes;
}

std::optional<std::string_view> open_envelope(std::span<const std::uint8_t> bytes, std::size_t magic_size) {
  if (bytes.size() < magic_size + sizeof(std::uint64_t)) return std::nullopt;
  const std::string_view covered(reinterpret_cast<const char*>(bytes.data()),
                                 bytes.size() - sizeof(std::uint64_t));
  if (XXH3_64bits(covered.data(), covered.size()) != load<std::uint64_t>(bytes_of(covered) + covered.size()))
    return std::nullopt;
  return covered.substr(magic_size);
}

Result<Parts> split_parts(std::span<const std::uint8_t> bytes, std::string_view title) {
  if (!std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
           .starts_with(kSnapshotMagic)) {
    return Status(Code::corrupt,
                  "these bytes are not a snapshot or a scene; give what encode() or encode_scene() returned");
  }
  ByteReader reader(open_envelope(bytes, kSnapshotMagic.size()).value_or(""));
  const std::uint32_t format = reader.take_count();
  if (!reader.is_sound()) return damaged_state(title);
  if (format == 0 || format > kStateFormat) return newer_format(title, format);
  if (format < kStateFormat) {
    std::optional<Parts> upgraded = upgrade_snapshot(reader.rest(), format);
    return upgraded ? Result<Parts>(*std::move(upgraded)) : damaged_state(title);
  }
  Parts parts;
  while (reader.has_more()) {
    const std::string_view name = reader.take_text();
    const std::uint32_t number = reader.take_count();
    parts.add(name, number, reader.take_bytes(reader.take<std::uint64_t>()));
  }
  return reader.is_done() ? Result<Parts>(std::move(parts)) : damaged_state(title);
}

}  // namespace tidepool::detail
