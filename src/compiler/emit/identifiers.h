// Makes up C++ identifiers for the inside of generated functions.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace tidepool::emit {

/// Hands out valid names that are all different, each as close to its hint as it can be.
class Identifiers {
 public:
  /// Locals start with a small letter, so that none hides a type, and keep clear of the names that
  /// generated functions use.
  std::string local(std::string_view hint);
  std::string any(std::string_view hint);

 private:
  std::set<std::string> taken_;
  /// The last number tried after each name.
  std::map<std::string, int> counts_;
};

}  // namespace tidepool::emit
