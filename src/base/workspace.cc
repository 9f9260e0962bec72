// The pool that keeps scratch buffers and text warm.
#include "tidepool/detail/workspace.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <deque>
#include <vector>

#include "src/base/short_text.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/world.h"

namespace tidepool::detail {
namespace {

constexpr std::size_t kTextPageBytes = 4096;

char to_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 'a' - 'A') : letter;
}
char to_upper(char letter) {
  return letter >= 'a' && letter <= 'z' ? static_cast<char>(letter + 'A' - 'a') : letter;
}

}  // namespace

struct Workspace::Frame {
  std::vector<Buffers> buffers;
  /// Pages never grow once text is in them, so that text stays where it is.
  std::vector<Buffer<char>> pages;
  std::size_t page = 0;
};

struct Workspace::Pool {
  explicit Pool(Memory* shared) : memory(shared != nullptr ? *shared : own_memory) {}

  Frame* take() {
    if (depth == frames.size()) frames.emplace_back();
    return &frames[depth++];
  }

  Memory own_memory;
  Memory& memory;
  std::deque<Frame> frames;
  std::size_t depth = 0;
};

Workspace::Workspace(World& world, std::size_t buffers)
    : Workspace(world.scratch_pool(), world.memory(), buffers) {}

Workspace::Workspace(const Run& run, std::size_t buffers)
    : Workspace(run.scratch_pool != nullptr ? *run.scratch_pool : run.world.scratch_pool(),
                run.world.memory(), buffers) {}

Workspace::Workspace(Shared<void>& pool, Memory& memory, std::size_t buffers) {
  if (!pool) pool = share<Pool>(&memory);
  pool_ = static_cast<Pool*>(pool.get());
  frame_ = pool_->take();
  Memory& own = pool_->memory;
  while (frame_->buffers.size() < buffers) frame_->buffers.emplace_back(own, own, own, own, own);
  buffers_ = frame_->buffers.data();
}

Workspace::Workspace() : own_pool_(share<Pool>(nullptr)), pool_(own_pool_.get()), frame_(pool_->take()) {}

Workspace::~Workspace() {
  release_text();
  --pool_->depth;
}

char* Workspace::take_text(std::size_t size) {
  size = (size + kTextAlignment - 1) / kTextAlignment * kTextAlignment;
  for (;; ++frame_->page) {
    if (frame_->page == frame_->pages.size()) frame_->pages.emplace_back(pool_->memory);
    Buffer<char>& page = frame_->pages[frame_->page];
    if (page.empty() && !page.reserve(std::max(size, kTextPageBytes))) return nullptr;
    if (page.capacity() - page.size() >= size) return page.extend(size);
  }
}

Status Workspace::make_text(std::string_view& text, std::string_view first, std::string_view second,
                            TextFunction function) {
  const std::size_t size = first.size() + second.size();
  text = {};
  if (size == 0) return {};
  if (size > kMostValueBytes) {
    return {Code::overflow,
            concat("a text or list of ", size, " bytes is past the limit of 64 MiB in one value")};
  }
  // What grows has room up to the next power of two.
  const bool grows = function == TextFunction::grow;
  const bool has_room = grows && !first.empty() && size <= std::bit_ceil(first.size());
  char* const start =
      has_room ? const_cast<char*>(first.data()) : take_text(grows ? std::bit_ceil(size) : size);
  if (start == nullptr) return out_of_memory();
  if (!has_room) first.copy(start, first.size());
  second.copy(start + first.size(), second.size());
  if (function == TextFunction::lower) std::transform(start, start + size, start, to_lower);
  if (function == TextFunction::upper) std::transform(start, start + size, start, to_upper);
  text = {start, size};
  return {};
}

Status Workspace::format(std::string_view& text, TypeKind kind, std::string_view value, bool is_as_sqlite) {
  if (is_as_sqlite) {
    double number = 0;
    std::memcpy(&number, value.data(), sizeof number);
    if (!std::isfinite(number))
      return make_text(text,
                       std::isnan(number) ? "NaN"
                       : number < 0       ? "-Inf"
                                          : "Inf",
                       {}, TextFunction::concatenate);
    std::array<char, 32> digits;
    char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number == 0 ? 0 : number,
                              std::chars_format::general, 15)
                    .ptr;
    if (std::find(digits.data(), end, '.') == end) {
      char* const exponent = std::find(digits.data(), end, 'e');
      end = std::copy_n(".0", 2, end);
      std::rotate(exponent, end - 2, end);
    }
    return make_text(text, {digits.data(), end}, {}, TextFunction::concatenate);
  }
  if (kind != TypeKind::binary)
    return make_text(text, ShortText(kind, value.data()).view(), {}, TextFunction::concatenate);
  // Twice the bytes are just the room for their digits.
  TIDEPOOL_TRY(make_text(text, value, value, TextFunction::concatenate));
  constexpr std::string_view kDigits = "0123456789abcdef";
  char* digit = const_cast<char*>(text.data());
  for (const unsigned char byte : value) {
    *digit++ = kDigits[byte >> 4];
    *digit++ = kDigits[byte & 15];
  }
  return {};
}

void Workspace::release_text() {
  for (std::size_t i = 0; i <= frame_->page && i < frame_->pages.size(); ++i) frame_->pages[i].clear();
  frame_->page = 0;
}

Status Workspace::out_of_memory() const { return pool_->memory.exhausted("a query's working rows"); }

}  // namespace tidepool::detail
