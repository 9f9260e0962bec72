// Sorts a buffer's rows. As many leading bits of their fields as tell them apart are packed into one word
// with the row's position, and those words are sorted by radix. Rows that still tie are sorted again on the
// bits that follow.
#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "tidepool/detail/row_buffers.h"

namespace tidepool::detail {
namespace {

using Form = SortField::Form;
using Words = std::span<std::uint64_t>;

// A word holds a key in its top half, and a position in its bottom half.
constexpr int kKeyBits = 32;
constexpr std::size_t kFewestForRadix = 96;
constexpr std::size_t kFewestForPacking = 12;
// Past this depth, as for texts with a long common start, rows are compared whole.
constexpr int kDeepest = 12;

bool is_text(const SortField& field) { return field.form >= Form::text_view; }

std::string_view text_of(const std::byte* row, const SortField& field) {
  return field.form == Form::text_view ? load<std::string_view>(row + field.offset)
                                       : load<TextCell>(row + field.offset).view();
}

// Seven bytes from `start`, and then how many of them there are, or 8 if more follow.
constexpr std::size_t kPieceBytes = 7;
std::uint64_t piece_of(std::string_view text, std::size_t start) {
  const std::size_t left = text.size() - std::min(text.size(), start);
  std::uint64_t piece = std::min(left, kPieceBytes + 1);
  for (std::size_t i = 0; i < std::min(left, kPieceBytes); ++i)
    piece |= std::uint64_t{static_cast<std::uint8_t>(text[start + i])} << (56 - 8 * i);
  return piece;
}

// Calls `use` with a function from a row to an unsigned number that ascends as the field's order does.
template <class Use>
auto with_ordinal(const SortField& field, std::size_t text_start, Use use) {
  const std::uint64_t reverse = field.descending ? ~std::uint64_t{0} : 0;
  if (is_text(field))
    return use([=](const std::byte* row) { return piece_of(text_of(row, field), text_start) ^ reverse; });
  const std::uint64_t sign =
      field.form == Form::signed_integer ? std::uint64_t{1} << (8 * field.size - 1) : 0;
  const auto of_type = [&]<class T>(T) {
    return use([offset = field.offset, flip = sign ^ reverse](const std::byte* row) {
      return std::uint64_t{load<T>(row + offset)} ^ flip;
    });
  };
  switch (field.size) {
    case 1: return of_type(std::uint8_t{});
    case 2: return of_type(std::uint16_t{});
    case 4: return of_type(std::uint32_t{});
    default: return of_type(std::uint64_t{});
  }
}

// A stable sort by the lowest `bits` of the keys.
void radix_sort(Words words, Words spare, int bits) {
  constexpr int kWidestDigit = 11;
  const int widest = words.size() < 2048 ? 8 : kWidestDigit;
  const int passes = (bits + widest - 1) / widest;
  const int digit = (bits + passes - 1) / passes;
  const std::uint64_t mask = (std::uint64_t{1} << digit) - 1;
  std::array<std::uint32_t, std::size_t{1} << kWidestDigit> starts;  // NOLINT: only a part is used.
  for (int pass = 0; pass < passes; ++pass) {
    const int shift = kKeyBits + pass * digit;
    std::fill_n(starts.begin(), mask + 1, 0);
    for (const std::uint64_t word : words) ++starts[word >> shift & mask];
    std::exclusive_scan(starts.begin(), starts.begin() + static_cast<std::ptrdiff_t>(mask) + 1,
                        starts.begin(), 0U);
    for (const std::uint64_t word : words) spare[starts[word >> shift & mask]++] = word;
    std::swap(words, spare);
  }
  if (passes % 2 != 0) std::copy(words.begin(), words.end(), spare.begin());
}

class Sorter {
 public:
  Sorter(const std::byte* rows, std::size_t stride, std::span<const SortField> fields)
      : rows_(rows), stride_(stride), fields_(fields) {}

  // Rows usually come in the order of their last field, which is an id. Starting from that order settles it.
  void settle_last_field(Words words) {
    if (fields_.empty() || is_text(fields_.back())) return;
    with_ordinal(fields_.back(), 0, [&](auto ordinal) {
      const auto before = [&](std::uint64_t a, std::uint64_t b) {
        return ordinal(this->row(a)) < ordinal(this->row(b));
      };
      if (std::adjacent_find(words.begin(), words.end(), [&](auto a, auto b) { return !before(b, a); }) ==
          words.end()) {
        std::reverse(words.begin(), words.end());
      } else if (!std::is_sorted(words.begin(), words.end(), before)) {
        return;
      }
      fields_ = fields_.first(fields_.size() - 1);
    });
  }

  // Where the bits that are yet to be sorted on begin. Part of that field's ordinal may be settled too.
  struct Progress {
    std::size_t field = 0;
    std::size_t text_start = 0;
    int depth = 0;
  };

  void sort(Words words, Words spare, Progress from) const {
    if (words.size() < kFewestForPacking) return insertion_sort(words, from.field);
    if (from.depth++ == kDeepest) return merge_sort(words, spare, from.field);
    for (std::uint64_t& word : words) word = static_cast<std::uint32_t>(word);
    const int bits = pack(words, from);
    if (bits > 0 && words.size() >= kFewestForRadix) {
      radix_sort(words, spare, bits);
    } else if (bits > 0) {
      sort_few(words, spare);
    }
    if (from.field == fields_.size()) return;
    for (std::size_t begin = 0, end = 1; begin < words.size(); begin = end++) {
      while (end < words.size() && words[end] >> kKeyBits == words[begin] >> kKeyBits) ++end;
      if (end - begin > 1) sort(words.subspan(begin, end - begin), spare.first(end - begin), from);
    }
  }

 private:
  const std::byte* row(std::uint64_t word) const {
    return rows_ + static_cast<std::uint32_t>(word) * stride_;
  }

  // Shifts fields into the keys while there is room, and returns the bits used.
  int pack(Words words, Progress& at) const {
    int used = 0;
    for (bool goes_on = true; goes_on && at.field < fields_.size() && used < kKeyBits;) {
      with_ordinal(fields_[at.field], at.text_start,
                   [&](auto ordinal) { goes_on = this->pack_field(words, ordinal, used, at); });
    }
    return used;
  }

  // Returns whether all of the ordinal went in.
  template <class Ordinal>
  bool pack_field(Words words, Ordinal ordinal, int& used, Progress& at) const {
    std::uint64_t least = ~std::uint64_t{0};
    std::uint64_t greatest = 0;
    std::uint64_t any_bits = 0;
    std::uint64_t all_bits = ~std::uint64_t{0};
    for (const std::uint64_t word : words) {
      const std::uint64_t value = ordinal(row(word));
      least = std::min(least, value);
      greatest = std::max(greatest, value);
      any_bits |= value;
      all_bits &= value;
    }
    const int width = 64 - std::countl_zero(greatest - least);
    const int taken = std::min(width, kKeyBits - used);
    for (std::size_t i = 0; taken > 0 && i < words.size(); ++i) {
      const std::uint64_t key =
          (words[i] >> kKeyBits << taken) | (ordinal(row(words[i])) - least) >> (width - taken);
      words[i] = key << kKeyBits | static_cast<std::uint32_t>(words[i]);
    }
    used += taken;
    if (taken < width) return false;
    const SortField& field = fields_[at.field];
    const bool text_goes_on =
        is_text(field) && ((field.descending ? ~all_bits : any_bits) & (kPieceBytes + 1)) != 0;
    at.text_start = text_goes_on ? at.text_start + kPieceBytes : 0;
    at.field += text_goes_on ? 0 : 1;
    return true;
  }

  // Counts the keys ahead of each, which has no branch to guess wrong.
  static void sort_few(Words words, Words spare) {
    std::array<std::uint32_t, kFewestForRadix> keys;  // NOLINT: only a part is used.
    for (std::size_t i = 0; i < words.size(); ++i) keys[i] = static_cast<std::uint32_t>(words[i] >> kKeyBits);
    for (std::size_t i = 0; i < words.size(); ++i) {
      std::uint32_t rank = 0;
      for (std::size_t j = 0; j < i; ++j) rank += keys[j] <= keys[i] ? 1 : 0;
      for (std::size_t j = i + 1; j < words.size(); ++j) rank += keys[j] < keys[i] ? 1 : 0;
      spare[rank] = words[i];
    }
    std::copy_n(spare.begin(), words.size(), words.begin());
  }

  bool precedes(std::uint64_t a, std::uint64_t b, std::size_t first_field) const {
    for (const SortField& field : fields_.subspan(first_field)) {
      const auto order = is_text(field) ? text_of(row(field.descending ? b : a), field) <=>
                                              text_of(row(field.descending ? a : b), field)
                                        : with_ordinal(field, 0, [&](auto ordinal) {
                                            return ordinal(this->row(a)) <=> ordinal(this->row(b));
                                          });
      if (std::is_neq(order)) return std::is_lt(order);
    }
    return false;
  }

  void insertion_sort(Words words, std::size_t first_field) const {
    for (std::size_t i = 1; i < words.size(); ++i) {
      for (std::size_t j = i; j > 0 && precedes(words[j], words[j - 1], first_field); --j)
        std::swap(words[j], words[j - 1]);
    }
  }

  // std::stable_sort would allocate.
  void merge_sort(Words words, Words spare, std::size_t first_field) const {
    if (words.size() < kFewestForPacking) return insertion_sort(words, first_field);
    const Words first = words.first(words.size() / 2);
    const Words second = words.subspan(first.size());
    merge_sort(first, spare, first_field);
    merge_sort(second, spare, first_field);
    std::merge(first.begin(), first.end(), second.begin(), second.end(), spare.begin(),
               [&](std::uint64_t a, std::uint64_t b) { return precedes(a, b, first_field); });
    std::copy_n(spare.begin(), words.size(), words.begin());
  }

  const std::byte* rows_;
  std::size_t stride_;
  std::span<const SortField> fields_;
};

}  // namespace

bool RowList::sort(std::span<const SortField> fields) {
  const std::size_t count = size();
  if (!words_.reserve(2 * count) || !order_.reserve(count)) return false;
  const Words words(words_.data(), count);
  if (is_ordered_) {
    std::copy(order_.begin(), order_.end(), words.begin());
  } else {
    std::iota(words.begin(), words.end(), 0);
  }
  Sorter sorter(rows_.data(), stride_, fields);
  if (count >= kFewestForPacking) sorter.settle_last_field(words);
  sorter.sort(words, {words_.data() + count, count}, {});
  order_.truncate(count);
  std::transform(words.begin(), words.end(), order_.begin(),
                 [](std::uint64_t word) { return static_cast<std::uint32_t>(word); });
  is_ordered_ = true;
  return true;
}

}  // namespace tidepool::detail
