// Says which column, or part of one, a heading names.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "src/import/columns.h"

namespace tidepool::sheets {

/// How a cell names the row that a `@relation` refers to.
enum class Reference : std::uint8_t { id_or_key, id, key };

struct Target {
  Part part;
  ColumnIndex column = 0;
  /// Among all the parts of the table's columns. Those inside it come next.
  std::uint32_t position = 0;
  Reference reference = Reference::id_or_key;
};

class Targets {
 public:
  /// An ephemeral id is in no record, so it gets the eight bytes after one.
  Targets(const Catalog& catalog, const TableInfo& table);

  /// A `@heading` or a name as it is spelled, or else the only one with those letters and digits.
  const Target* find(std::string_view heading) const;
  /// Those that it could be a slip for.
  std::vector<const Target*> near(std::string_view heading) const;
  const Target& whole(ColumnIndex column) const { return targets_[wholes_[column]]; }
  /// By position.
  std::span<const Target> parts() const { return {targets_.data(), part_count_}; }

 private:
  /// The parts, and then the headings such as `item.id` that say how a relation is given.
  std::vector<Target> targets_;
  std::size_t part_count_ = 0;
  std::vector<std::size_t> wholes_;
  std::map<std::string, std::size_t, std::less<>> exact_;
  std::multimap<std::string, std::size_t> loose_;
};

}  // namespace tidepool::sheets
