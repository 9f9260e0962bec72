// The bytes of the `string`, `binary` and list cells of a resident table, or of all frame state.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "tidepool/detail/cells.h"
#include "tidepool/detail/memory.h"

namespace tidepool::detail {

class Image;

/// Each value has a block of the next size class, in a page that holds only that class. A released block
/// waits for the next value of its class, so steady use allocates nothing. Only one of 1 MiB or more goes
/// back to the allocator. No block moves.
///
/// A call that returns false ran out of memory and changed nothing.
class TextHeap {
 public:
  explicit TextHeap(Memory& memory) : memory_(memory), pages_(memory), taken_(memory), given_up_(memory) {}
  TextHeap(const TextHeap&) = delete;
  TextHeap& operator=(const TextHeap&) = delete;
  ~TextHeap();

  /// Turns a view into a cell that has its own copy.
  [[nodiscard]] bool copy(TextCell& cell);
  /// The range must be within the cell. It works in place if the block has room, so what only shrinks needs
  /// no memory outside a statement. The new bytes may be the cell's own.
  [[nodiscard]] bool splice(TextCell& cell, const Splice& change);
  /// A cell with no place, such as an empty one, is ignored.
  void release(TextCell cell);
  /// As copy() and release(), for the cells of a record. After a failure none of them has a block.
  [[nodiscard]] bool copy_all(std::byte* record, std::span<const std::uint32_t> offsets);
  void release_all(const std::byte* record, std::span<const std::uint32_t> offsets) {
    for (const std::uint32_t offset : offsets) release(load<TextCell>(record + offset));
  }
  /// Releases every block and keeps the pages.
  void clear();
  /// Between statements.
  void swap(TextHeap& other);
  std::size_t bytes() const { return page_bytes_ + pages_.bytes() + taken_.bytes() + given_up_.bytes(); }

  // During a statement no earlier value is overwritten or released, so putting back a cell puts back its
  // text.

  void open_statement() { mode_ = Mode::in_statement; }
  /// Whether the statement ran out of memory here, and must be rolled back.
  bool has_failed() const { return has_failed_; }
  void commit();
  /// Cells are put back between these two, and whatever they release meanwhile is ignored.
  void start_rewinding() { mode_ = Mode::rewinding; }
  void roll_back();

  /// It must be the image's last part, so that no later failure leaves it holding pages that it prepared.
  void transfer(Image& image);
  /// Whether the image that was loaded last had its pages elsewhere. Each cell then needs repoint().
  bool has_moved() const { return has_moved_; }
  void repoint(TextCell& cell) const {
    if (cell.place != 0) cell.data = address_of(cell.place);
  }

 private:
  enum class Mode : std::uint8_t { direct, in_statement, rewinding };

  /// Pages are numbered from 1. One with no bytes is vacant.
  struct Page {
    char* bytes = nullptr;
    std::uint32_t capacity = 0;
    /// The bytes from here on are in no block yet.
    std::uint32_t used = 0;
    std::uint32_t size_class = 0;
    /// The next of its class that has such room, or the next vacant one.
    std::uint32_t next = 0;
  };

  struct SizeClass {
    /// A list through the first bytes of the released blocks.
    std::uint32_t released = 0;
    std::uint32_t open_page = 0;
    /// What its pages hold, counted no further than one full page.
    std::uint32_t page_bytes = 0;
  };

  /// Steps of 8 bytes up to 64, then four steps to each doubling, up to 2 GiB.
  static constexpr std::size_t kSizeClasses = 8 + 4 * 25;
  /// A place is a page's number, and then an offset in it in steps of kTextAlignment.
  static constexpr std::uint32_t kOffsetBits = 13;

  Page& page_of(std::uint32_t place) const { return pages_[(place >> kOffsetBits) - 1]; }
  char* address_of(std::uint32_t place) const {
    return page_of(place).bytes + (place & ((1U << kOffsetBits) - 1)) * kTextAlignment;
  }
  bool may_overwrite(const TextCell& cell, const Splice& change) const;
  std::uint32_t take(std::size_t size);
  std::uint32_t take_block(std::uint32_t size_class);
  bool add_page(std::uint32_t size_class);
  void give_back(std::uint32_t place);
  void free_page(Page& page);
  void end_statement(const Buffer<std::uint32_t>& unused);
  void list_pages();
  bool add_spare_pages(std::size_t first, std::span<const std::uint32_t> sizes);
  void prepare(Image& image, std::size_t count);
  void load_pages(Image& image, std::size_t count);

  Memory& memory_;
  Buffer<Page> pages_;
  std::array<SizeClass, kSizeClasses> classes_{};
  std::uint32_t vacant_page_ = 0;
  std::size_t page_bytes_ = 0;

  Mode mode_ = Mode::direct;
  bool has_failed_ = false;
  /// The places that the statement took, and those that it has released.
  Buffer<std::uint32_t> taken_;
  Buffer<std::uint32_t> given_up_;

  /// From preparing to loading: a block for each page of the image that differs in size from this heap's.
  Buffer<std::span<char>> incoming_{memory_};
  bool has_moved_ = false;
};

}  // namespace tidepool::detail
