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
  fold_constants,
  prune_columns,
  count_from_size,
  bitmap_join,
  dense_aggregate,
  choose_at_call,
  prefer_scan,
  listed_lookup,
  simple_tests_first,
  split_disjunctions,
  probe_union,
  semi_join,
  bushy_joins,
  flatten,
  group_by_id,
  share_scans,
  precheck,
  nearest,
};

/// In the order of Rule.
inline constexpr std::array<std::string_view, 29> kRuleNames = {"push_filters",
                                                                "top_n",
                                                                "reorder_joins",
                                                                "aligned_join",
                                                                "hash_join",
                                                                "direct_lookup",
                                                                "index_probe",
                                                                "index_order",
                                                                "simplify_outer_joins",
                                                                "transitive_equalities",
                                                                "decorrelate",
                                                                "fold_constants",
                                                                "prune_columns",
                                                                "count_from_size",
                                                                "bitmap_join",
                                                                "dense_aggregate",
                                                                "choose_at_call",
                                                                "prefer_scan",
                                                                "listed_lookup",
                                                                "simple_tests_first",
                                                                "split_disjunctions",
                                                                "probe_union",
                                                                "semi_join",
                                                                "bushy_joins",
                                                                "flatten",
                                                                "group_by_id",
                                                                "share_scans",
                                                                "precheck",
                                                                "nearest"};

inline std::string_view name_of(Rule rule) { return kRuleNames[static_cast<std::size_t>(rule)]; }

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

  /// Makes the table with this sql::AliasId drive its join where it can, to compare plans.
  void force_driver(std::uint32_t alias) { driver_ = alias; }
  std::optional<std::uint32_t> forced_driver() const { return driver_; }

  /// Has each plan and loop program checked after every rewrite and pass, as in a debug build.
  void verify() { verifies_ = true; }
  bool verifies() const { return verifies_; }

 private:
  std::bitset<kRuleNames.size()> disabled_;
  std::optional<std::uint32_t> driver_;
#ifdef NDEBUG
  bool verifies_ = false;
#else
  bool verifies_ = true;
#endif
};

}  // namespace tidepool::planner
