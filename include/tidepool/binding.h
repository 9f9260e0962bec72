// A map from entities to the host's own objects, such as sprites or physics bodies.
#pragma once

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "tidepool/database.h"
#include "tidepool/detail/pointers.h"

namespace tidepool {
namespace detail {

class BindingMap {
 public:
  BindingMap(World& world, void (*destroy)(void* object));
  BindingMap(const BindingMap&) = delete;
  BindingMap& operator=(const BindingMap&) = delete;
  ~BindingMap();

  std::size_t size() const { return size_; }
  void* find(DomainIndex domain, RawHandle entity) const {
    void** place = place_of(domain, entity.id);
    return place != nullptr && *place != nullptr && world_ != nullptr &&
                   world_->domain(domain).is_alive(entity)
               ? *place
               : nullptr;
  }

  Status check_alive(DomainIndex domain, RawHandle entity) const;
  /// Takes ownership.
  void set(DomainIndex domain, std::uint32_t id, void* object);
  void erase(DomainIndex domain, std::uint32_t id);
  void clear();

 private:
  struct Page {
    std::array<void*, kChunkRows> objects;
    std::array<std::uint32_t, kChunkRows> generations;
  };

  void** place_of(DomainIndex domain, std::uint32_t id) const {
    const std::vector<Owned<Page>>& pages = domains_[domain];
    return chunk_of(id) < pages.size() && pages[chunk_of(id)] ? &pages[chunk_of(id)]->objects[index_of(id)]
                                                              : nullptr;
  }
  void release(void* object);
  void drop_the_dead();
  void close();

  World* world_;
  void (*destroy_)(void*);
  std::vector<std::vector<Owned<Page>>> domains_;
  std::size_t size_ = 0;
};

}  // namespace detail

/// Owns at most one T for each entity, of any domain, and destroys it when the entity is destroyed or undone
/// by a restore, the frame state is reset or the database closes. T's destructor must not use the database.
/// Objects come from `operator new` and never move. Either the binding or its database may end first.
template <class T>
class Binding {
 public:
  /// Starts empty. This and every other call belong to the database's thread.
  explicit Binding(Database& database)
      : map_(detail::make_owned<detail::BindingMap>(database.world(),
                                                    [](void* object) { delete static_cast<T*>(object); })) {}

  /// Replaces any object that the entity has. Fails if the entity is gone. The failure is Code::stale_handle,
  /// and `object` is then destroyed.
  template <class Domain>
  Status set(Handle<Domain> entity, T object) {
    TIDEPOOL_TRY(map_->check_alive(detail::DomainTraits<Domain>::kIndex, detail::raw(entity)));
    map_->set(detail::DomainTraits<Domain>::kIndex, entity.id, new T(std::move(object)));
    return {};
  }

  /// Null if the handle is stale or has no object. The pointer lasts until the object is replaced, erased or
  /// destroyed with its entity.
  template <class Domain>
  T* find(Handle<Domain> entity) {
    return static_cast<T*>(map_->find(detail::DomainTraits<Domain>::kIndex, detail::raw(entity)));
  }
  template <class Domain>
  const T* find(Handle<Domain> entity) const {
    return const_cast<Binding&>(*this).find(entity);
  }

  /// Returns whether there was an object.
  template <class Domain>
  bool erase(Handle<Domain> entity) {
    if (find(entity) == nullptr) return false;
    map_->erase(detail::DomainTraits<Domain>::kIndex, entity.id);
    return true;
  }

  /// The objects that it owns.
  std::size_t size() const { return map_->size(); }
  /// Destroys them all, and leaves their entities alone.
  void clear() { map_->clear(); }

 private:
  detail::Owned<detail::BindingMap> map_;
};

}  // namespace tidepool
