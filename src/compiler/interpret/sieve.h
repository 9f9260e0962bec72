// Tests 64 rows of a scan at once, wherever its leading filters compare a cell with a value that no row
// changes.
#pragma once

#include <span>
#include <vector>

#include "src/compiler/interpret/machine.h"
#include "src/compiler/interpret/range_tests.h"

namespace tidepool::interpret {

class Sieve {
 public:
  Sieve() = default;
  /// `rows` are the scan's own. Adds to `untested` the conjuncts that it leaves to each row.
  Sieve(TermCompiler& terms, const std::vector<loop::RowId>& rows, const loop::Filters& filters,
        std::vector<loop::Expr>& untested);

  bool empty() const { return tests_.empty(); }

  /// Those of `rows` that pass. Each of the scan's rows in `machine` must be the first of the word. If they
  /// are not neighbours, it must be slot 0, and `scattered` has their slots.
  std::uint64_t narrow(Machine& machine, std::uint64_t rows,
                       std::span<const std::uint32_t> scattered = {}) const;

 private:
  struct Test {
    loop::RowId row = 0;
    Address address;
    loop::Kind stored = loop::Kind::int32;
    /// `equal` or an ordering, of the cell with a value that is an int64, a uint64 or a float64.
    loop::Op comparison = loop::Op::equal;
    const Term* value = nullptr;
    loop::Kind compared = loop::Kind::int64;
    bool is_negated = false;
    /// On vectors, and one by one.
    std::array<RangeTest, 2> within{};

    std::uint64_t passing(Machine& machine, std::span<const std::uint32_t> scattered) const;
  };
  class Reader;

  std::vector<Test> tests_;
};

}  // namespace tidepool::interpret
