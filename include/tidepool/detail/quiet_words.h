// Lets a scan that looks for a few rows, such as the fallen, pass over the words where nothing has happened.
//
// A word is *quiet* for a filter once the filter has failed for each of its rows. Whatever adds a row to it,
// or stores to a column that such a filter reads, *stirs* it. So does a row that passes.
#pragma once

#include "tidepool/detail/set_bits.h"
#include "tidepool/detail/table.h"

namespace tidepool::detail {

/// How many of a table's filters can have quiet words.
inline constexpr std::uint32_t kMostQuietFilters = 8 * sizeof(Quiet);

/// For a row of an aligned table.
inline void stir(RowRef row) { reinterpret_cast<const Chunk*>(row.block)->stir(row.index); }

/// Those of `words` that the scan with this filter must visit, where `rows(word)` gives the rows that it
/// would test. They count as quiet from now on, so if the scan does not finish, the table must be stirred.
template <class Rows>
std::uint64_t take_stirred(const Table& table, const Chunk& chunk, std::uint32_t filter, std::uint64_t words,
                           const Rows& rows) {
  if (table.is_exposed()) return words;
  auto* const flags = reinterpret_cast<std::byte*>(const_cast<Quiet*>(chunk.quiet));
  std::uint64_t quiet = 0;
  // Another worker may have the rest of the chunk, so only whole runs of eight flags are read at once.
  for (std::uint32_t first = 0; first < kChunkWords; first += 8) {
    const std::uint64_t some = words >> first & 0xFF;
    if (some == 0xFF) {
      const std::uint64_t lowest_bits = load<std::uint64_t>(flags + first) >> filter & 0x0101010101010101;
      quiet |= lowest_bits * 0x0102040810204080 >> 56 << first;
      continue;
    }
    for (const std::uint32_t word : SetBits(some, first))
      quiet |= (std::to_integer<std::uint64_t>(flags[word]) >> filter & 1) << word;
  }
  words &= ~quiet;
  for (const std::uint32_t word : SetBits(words)) {
    if (rows(word) == chunk.present[word]) flags[word] |= std::byte{1} << filter;
  }
  return words;
}

}  // namespace tidepool::detail
