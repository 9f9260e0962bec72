// The bucketed family: a bitmap of ids for each key. Moving a row flips two bits.
#include <algorithm>
#include <cassert>

#include "storage/table/image.h"
#include "storage/table/index.h"
#include "tidepool/detail/set_bits.h"

namespace tidepool::detail {
namespace {

// Three levels lead to a bucket's next row: a bit for each chunk, a bit for each word, and a bit for each id.
class BitmapIndex final : public Index {
 public:
  BitmapIndex(Memory& memory, const IndexInfo& info, const IndexedRows& rows)
      : Index(info, rows),
        buckets_(info.buckets),
        pages_(memory, std::size_t{buckets_} * (1 + kChunkWords) * sizeof(std::uint64_t)),
        page_of_chunk_(memory),
        chunk_bits_(memory),
        counts_(buckets_) {}

  std::size_t bytes() const override { return pages_.bytes() + page_of_chunk_.bytes() + chunk_bits_.bytes(); }

  bool reserve(std::size_t rows) override {
    const std::size_t chunks = rows / kChunkRows + 2;
    return pages_.reserve(chunks) && page_of_chunk_.reserve(chunks) && chunk_bits_.reserve(bit_words(chunks));
  }

  bool make_room(std::uint32_t row, std::size_t /*rows*/) override {
    const std::uint32_t chunk = chunk_of(row);
    if (chunk >= page_of_chunk_.size() &&
        !(chunk_bits_.resize(std::max(chunk_bits_.size(), bit_words(chunk + 1))) &&
          page_of_chunk_.resize(chunk + 1, kNoSlot)))
      return false;
    if (page_of_chunk_[chunk] != kNoSlot) return true;
    if (pages_.take() == nullptr) return false;
    page_of_chunk_[chunk] = static_cast<std::uint32_t>(pages_.size() - 1);
    std::fill_n(page(chunk), buckets_, 0);
    return true;
  }

  void link(std::uint32_t row) override {
    const Bits bits = bits_of(row);
    bits.ids = ((bits.words & bit_of(word_of(row))) != 0 ? bits.ids : 0) | bit_of(row);
    bits.words |= bit_of(word_of(row));
    bits.chunks |= bit_of(chunk_of(row));
    ++bits.count;
  }

  void unlink(std::uint32_t row) override {
    const Bits bits = bits_of(row);
    assert((bits.ids & bit_of(row)) != 0);
    --bits.count;
    if ((bits.ids &= ~bit_of(row)) == 0 && (bits.words &= ~bit_of(word_of(row))) == 0)
      bits.chunks &= ~bit_of(chunk_of(row));
  }

  void clear() override {
    pages_.reclaim_all();
    page_of_chunk_.clear();
    chunk_bits_.clear();
    std::ranges::fill(counts_, 0);
  }

  bool link_all(std::span<const std::uint32_t> rows) override {
    if (!std::ranges::all_of(rows, [&](std::uint32_t row) { return make_room(row, rows.size()); }))
      return false;
    for (const std::uint32_t row : rows) link(row);
    return true;
  }

  void transfer(Image& image) override {
    image.buffer(page_of_chunk_);
    image.buffer(chunk_bits_);
    image.bytes(counts_.data(), counts_.size() * sizeof(std::uint32_t));
    const std::size_t pages = image.number(pages_.size());
    if (image.is_preparing()) image.need(pages_.reserve(pages));
    if (image.is_loading()) pages_.reclaim_all();
    for (std::size_t number = 0; number < pages; ++number) {
      auto* const words = reinterpret_cast<std::uint64_t*>(image.is_loading()  ? pages_.take()
                                                           : image.is_saving() ? pages_.blocks()[number]
                                                                               : nullptr);
      for (std::uint32_t bucket = 0; bucket < buckets_; ++bucket) {
        const std::uint64_t summary = image.number(image.is_saving() ? words[bucket] : 0);
        if (image.is_loading()) words[bucket] = summary;
        if (summary != 0)
          image.bytes(words != nullptr ? bitmap(words, bucket) : nullptr,
                      kChunkWords * sizeof(std::uint64_t));
      }
    }
  }

  void open(IndexCursor& cursor, const KeyRange& range) const override {
    const Key key = formats_[0].key(range.equal[0]);
    open(cursor, {&key, 1}, range.descending);
  }

  // `limit` is the bucket, `node` the chunk, and `position` the next word in it.
  void open(IndexCursor& cursor, std::span<const Key> keys, bool descending) const override {
    assert(keys.size() == 1);
    IndexCursor::Walk& walk = cursor.restart();
    walk.limit = bucket_of(keys[0]);
    if (walk.limit >= buckets_) return;
    walk.advance = advance;
    walk.source = this;
    if (descending) {
      walk.advance = retreat;
      walk.node = static_cast<std::uint32_t>(page_of_chunk_.size());
      walk.position = 0;
      return;
    }
    walk.node = walk.position = 0;
    // Some callers want only the first row, so the first run is short.
    constexpr std::size_t kFewRows = 8;
    cursor.serve(fill(walk, kFewRows));
  }

  std::size_t count(const KeyRange& range) const override {
    const std::uint64_t bucket = bucket_of(formats_[0].key(range.equal[0]));
    return bucket < buckets_ ? counts_[bucket] : 0;
  }

  void skip_group(IndexCursor& cursor, std::uint32_t /*row*/, std::size_t /*columns*/) const override {
    cursor.restart();
  }

 private:
  // One row's word on each level. `ids` is only initialised while its bit in `words` is set.
  struct Bits {
    std::uint64_t& chunks;
    std::uint64_t& words;
    std::uint64_t& ids;
    std::uint32_t& count;
  };

  // Past the last one, for a key that no row can have.
  std::uint64_t bucket_of(const Key& key) const {
    return key.present && key.offset == 0 ? key.ordinal - formats_[0].key(KeyPart()).ordinal : buckets_;
  }
  std::size_t bit_words(std::size_t chunks) const { return (chunks + kWordRows - 1) / kWordRows * buckets_; }
  // A page has each bucket's word bits, and then each bucket's bitmap.
  std::uint64_t* page(std::uint32_t chunk) const {
    return reinterpret_cast<std::uint64_t*>(pages_.blocks()[page_of_chunk_[chunk]]);
  }
  std::uint64_t* bitmap(std::uint64_t* words, std::size_t bucket) const {
    return words + buckets_ + bucket * kChunkWords;
  }

  Bits bits_of(std::uint32_t row) {
    const auto bucket =
        static_cast<std::size_t>(load_integer(formats_[0].kind, rows_.cell(row, info_.columns[0])));
    assert(bucket < buckets_);
    std::uint64_t* const words = page(chunk_of(row));
    return {chunk_bits_[std::size_t{chunk_of(row) / kWordRows} * buckets_ + bucket], words[bucket],
            bitmap(words, bucket)[word_of(row)], counts_[bucket]};
  }

  // The first chunk from this one on that has rows in the bucket, or kNoSlot.
  std::uint32_t find_chunk(std::size_t bucket, std::uint32_t chunk) const {
    for (; std::size_t{chunk / kWordRows} * buckets_ < chunk_bits_.size();
         chunk = (chunk / kWordRows + 1) * kWordRows) {
      const std::uint64_t later =
          chunk_bits_[std::size_t{chunk / kWordRows} * buckets_ + bucket] >> chunk % kWordRows;
      if (later != 0) return chunk + lowest_bit(later);
    }
    return kNoSlot;
  }

  // Lists whole words, until there are more than `enough` rows.
  std::span<const std::uint32_t> fill(IndexCursor::Walk& walk, std::size_t enough) const {
    const auto bucket = static_cast<std::size_t>(walk.limit);
    std::size_t count = 0;
    for (std::uint32_t chunk = find_chunk(bucket, walk.node); chunk != kNoSlot;
         chunk = find_chunk(bucket, chunk + 1)) {
      std::uint64_t* const words = page(chunk);
      const std::uint32_t first = chunk == walk.node ? walk.position : 0;
      for (const std::uint32_t word : SetBits(words[bucket] >> first << first)) {
        if (count > enough) {
          walk.node = chunk;
          walk.position = word;
          return {walk.buffer, count};
        }
        for (const std::uint32_t id :
             SetBits(bitmap(words, bucket)[word], chunk * kChunkRows + word * kWordRows))
          walk.buffer[count++] = id;
      }
    }
    walk.advance = nullptr;
    return {walk.buffer, count};
  }

  static std::span<const std::uint32_t> advance(IndexCursor::Walk& walk) {
    return static_cast<const BitmapIndex*>(walk.source)
        ->fill(walk, IndexCursor::Walk::kBufferRows - kWordRows);
  }

  // Lists the last word with rows that is before the walk's place, backwards.
  static std::span<const std::uint32_t> retreat(IndexCursor::Walk& walk) {
    const auto& self = *static_cast<const BitmapIndex*>(walk.source);
    const auto bucket = static_cast<std::size_t>(walk.limit);
    std::uint64_t words = walk.position != 0 ? self.page(walk.node)[bucket] & (bit_of(walk.position) - 1) : 0;
    while (words == 0 && walk.node != 0)
      words = self.page_of_chunk_[--walk.node] != kNoSlot ? self.page(walk.node)[bucket] : 0;
    if (words == 0) return walk.advance = nullptr, std::span<const std::uint32_t>();
    walk.position = static_cast<std::uint32_t>(std::bit_width(words)) - 1;
    std::uint32_t* const end = walk.buffer + kWordRows;
    std::uint32_t* first = end;
    for (const std::uint32_t id : SetBits(self.bitmap(self.page(walk.node), bucket)[walk.position],
                                          walk.node * kChunkRows + walk.position * kWordRows))
      *--first = id;
    return {first, end};
  }

  std::uint32_t buckets_;
  BlockPool pages_;
  Buffer<std::uint32_t> page_of_chunk_;
  /// For each 64 chunks, a word for each bucket.
  Buffer<std::uint64_t> chunk_bits_;
  std::vector<std::uint32_t> counts_;
};

}  // namespace

std::unique_ptr<Index> make_bitmap_index(Memory& memory, const IndexInfo& info, const IndexedRows& rows) {
  return std::make_unique<BitmapIndex>(memory, info, rows);
}

}  // namespace tidepool::detail
