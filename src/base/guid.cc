// The text form of a Guid.
#include "tidepool/guid.h"

#include "tidepool/detail/concat.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool {

Result<Guid> Guid::parse(std::string_view text) {
  if (const std::optional<GuidBytes> parsed = parse_guid(text)) return Guid{*parsed};
  return Status(Code::invalid_argument,
                detail::concat("`", text, "` is not a guid; write it as ", Guid().to_string()));
}

std::string Guid::to_string() const { return format_guid(bytes); }

}  // namespace tidepool
