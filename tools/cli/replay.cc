// The subcommand that plays a recording again, in a database of its own.
#include "src/base/files.h"
#include "src/compiler/driver/interpreted.h"
#include "tidepool/detail/concat.h"
#include "tidepool/recording.h"
#include "tools/cli/commands.h"
#include "tools/cli/terminal.h"

namespace tidepool::cli {
namespace {

Status play_again(const std::shared_ptr<const compiler::Compilation>& compilation, const std::string& path) {
  TIDEPOOL_TRY_VALUE(bytes, read_file(path));
  TIDEPOOL_TRY_VALUE(recording,
                     Recording::decode({reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()}));
  if (!recording.is_standalone()) {
    return {Code::invalid_argument,
            detail::concat(
                "`", path,
                "` holds no world to start from; record it with `standalone`, or replay it in the game")};
  }
  Options options = recording.timing();
  options.write_content = true;
  TIDEPOOL_TRY_VALUE(database, compiler::open_interpreted(compilation, std::move(options)));
  for (std::size_t position = 0; position < recording.size(); ++position) {
    show_progress("Replaying", static_cast<double>(position) / static_cast<double>(recording.size()));
    const std::int64_t frames_before = database.frame().time().frame;
    const Status played = recording.replay(database, position);
    if (played) continue;
    // A fault that was recorded is most likely the bug, and the frames after it ran too.
    const bool has_run = database.frame().time().frame != frames_before;
    if (played.code() == Code::incompatible || played.code() == Code::corrupt || !has_run) return played;
    print(detail::concat("frame ", database.frame().time().frame - 1, " fails as it did: ", played.message(),
                         "\n"));
  }
  print(detail::concat(recording.size(), recording.size() == 1 ? " frame was" : " frames were",
                       " replayed, with the recorded digests\n"));
  return {};
}

}  // namespace

int replay(const Request& request) {
  const std::shared_ptr<const compiler::Compilation> compilation = compile_schema(request);
  return compilation ? report(play_again(compilation, request.recording), request) : kFailed;
}

}  // namespace tidepool::cli
