// The planner's named choices. Each can be switched off, which changes plans and never answers.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tidepool::planner {

enum class Rule : std::uint8_t {
  push_filters,
  top_n,
  reorder_joins,
  aligned_join,
  hash_join,
  direct_lookup,
  index_probe,
  index_order,
  simplify_outer_joins,
  transitive_equalities,
  decorrelate,
};

/// In the order of Rule.
inline constexpr std::array<std::string_view, 11> kRuleNames = {
    "push_filters",  "top_n",       "reorder_joins", "aligned_join",         "hash_join",
    "direct_lookup", "index_probe", "index_order",   "simplify_outer_joins", "transitive_equalities",
    "decorrelate"};

inline std::optional<Rule> find_rule(std::string_view name) {
  for (std::size_t i = 0; i < kRuleNames.size(); ++i) {
    if (kRuleNames[i] == name) return static_cast<Rule>(i);
  }
  return std::nullopt;
}

class Rules {
 public:
  void disable(Rule rule) { disabled_.set(static_cast<std::size_t>(rule)); }
  bool allow(Rule rule) const { return !disabled_.test(static_cast<std::size_t>(rule)); }

 private:
  std::bitset<kRuleNames.size()> disabled_;
};

}  // namespace tidepool::planner
