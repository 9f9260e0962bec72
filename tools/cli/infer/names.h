// Makes a schema's names, strings and comments out of whatever a file calls things.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace tidepool::cli {

/// `Max Stack` gives `max_stack`, and `MaxStack`. They keep only ASCII letters and digits, so may be empty.
std::string snake_case(std::string_view text);
std::string pascal_case(std::string_view text);

/// The names of one table's columns, or of a schema's tables and types. They differ by more than case.
class NameSet {
 public:
  /// `wanted` if it is free and can be a name, and otherwise something like it or like `fallback`.
  std::string claim(std::string_view wanted, std::string_view fallback);

 private:
  std::set<std::string> taken_;
};

/// In quotes, with escapes.
std::string tide_string(std::string_view text);

}  // namespace tidepool::cli
