// Values of any type to and from text, for CSV files and the console.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "tidepool/catalog.h"
#include "tidepool/status.h"

namespace tidepool {

/// Whether the value at `cell`, in the memory layout of `type`, is null.
bool is_null(const Catalog& catalog, const Type& type, const std::byte* cell);

/// Text as it is, binary as hex, an enum by its member's name, and a handle as `id:generation` or `none`.
/// A struct is `{x = 1, y = 2}`, an array or a list `[1, 2]` and a null `null`. Text in a list is in quotes.
std::string format_value(const Catalog& catalog, const Type& type, const std::byte* cell);

/// Reads what format_value() writes, for a scalar other than a handle. It leaves a nullable's flag alone. A
/// `string` or `binary` cell points into `text`, which may be changed. The message says what was expected.
Status parse_scalar(const Catalog& catalog, const Type& type, std::string& text, std::byte* cell);
/// The same for a struct or an array, which may also be as JSON, Unreal or Godot writes it. Fields that the
/// text leaves out stay as they are. A handle with no generation gets 0 for it.
Status parse_composite(const Catalog& catalog, const Type& type, std::string_view text, std::byte* cell);
/// The same for a list, and it gives the elements' bytes.
Result<std::string> parse_list(const Catalog& catalog, const Type& list, std::string_view text);

}  // namespace tidepool
