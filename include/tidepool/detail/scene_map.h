// Which scene each of a domain's entities is in. It holds nothing for chunks that never left the default one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tidepool/detail/chunk.h"
#include "tidepool/detail/memory.h"
#include "tidepool/scene.h"

namespace tidepool::detail {

class BTree;
class Image;

class SceneMap {
 public:
  explicit SceneMap(Memory& memory);
  ~SceneMap();

  /// False while every entity is sure to be in the default scene.
  bool is_in_use() const { return !places_.empty(); }
  std::size_t bytes() const;

  Scene scene_of(std::uint32_t id) const;
  /// Of the word that starts at `first`, the ids that are outside the default scene.
  std::uint64_t placed(std::uint32_t first) const;
  /// Those of `ids` that are in the scene.
  IdWord select(IdWord ids, Scene scene) const;

  /// The members of any scene but the default, in the first word from this id's on that has some.
  IdWord next_word(Scene scene, std::uint32_t id) const;

  /// Room to place this id, as one of `count` that are about to be placed.
  [[nodiscard]] bool make_room(std::uint32_t id, std::size_t count = 1);
  /// Any scene but the default needs room.
  void place(IdWord ids, Scene scene);
  void reset();
  void transfer(Image& image);
  void trim();

 private:
  struct Page {
    std::uint64_t placed[kChunkWords];
    /// Only those in `placed` mean anything.
    std::uint32_t scenes[kChunkRows];
  };

  Page* page_of(std::uint32_t id) const;
  void take_out(Page& page, IdWord ids);

  Memory& memory_;
  /// For each chunk, one more than the position of its page, or 0.
  Buffer<std::uint32_t> places_;
  Buffer<Page> pages_;
  /// An entry for each scene and word where the scene has members, so that unloading looks at no other words.
  Owned<BTree> words_;
  std::size_t word_count_ = 0;
};

}  // namespace tidepool::detail
