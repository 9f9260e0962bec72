// The untyped map behind Binding<T>.
#include "tidepool/binding.h"

#include "tidepool/detail/concat.h"

namespace tidepool::detail {

BindingMap::BindingMap(World& world, void (*destroy)(void*))
    : world_(&world), destroy_(destroy), domains_(world.catalog().domains.size()) {
  world.ephemeral().add_observer({
      .context = this,
      .on_destroyed = [](void* map, DomainIndex domain,
                         std::uint32_t id) { static_cast<BindingMap*>(map)->erase(domain, id); },
      .on_reset = [](void* map) { static_cast<BindingMap*>(map)->clear(); },
      .on_restored = [](void* map) { static_cast<BindingMap*>(map)->drop_the_dead(); },
      .on_closed = [](void* map) { static_cast<BindingMap*>(map)->close(); },
  });
}

BindingMap::~BindingMap() {
  clear();
  if (world_ != nullptr) world_->ephemeral().remove_observer(this);
}

Status BindingMap::check_alive(DomainIndex domain, RawHandle entity) const {
  if (world_ == nullptr) return {Code::refused, "cannot bind an object: the database is closed"};
  if (world_->domain(domain).is_alive(entity)) return {};
  return {Code::stale_handle,
          concat("cannot bind an object to entity ", entity.id, " of ", world_->domain(domain).info().name,
                 is_provisional(entity) ? ": resolve the provisional handle first" : ": it is gone")};
}

void BindingMap::set(DomainIndex domain, std::uint32_t id, void* object) {
  std::vector<Owned<Page>>& pages = domains_[domain];
  if (chunk_of(id) >= pages.size()) pages.resize(chunk_of(id) + 1);
  if (pages[chunk_of(id)] == nullptr) pages[chunk_of(id)] = make_owned<Page>();
  ++size_;
  pages[chunk_of(id)]->generations[index_of(id)] = world_->domain(domain).find(id).generation;
  release(std::exchange(pages[chunk_of(id)]->objects[index_of(id)], object));
}

void BindingMap::erase(DomainIndex domain, std::uint32_t id) {
  if (void** place = place_of(domain, id)) release(std::exchange(*place, nullptr));
}

void BindingMap::clear() {
  for (const std::vector<Owned<Page>>& pages : domains_) {
    for (const Owned<Page>& page : pages) {
      if (page == nullptr) continue;
      for (void*& object : page->objects) release(std::exchange(object, nullptr));
    }
  }
}

void BindingMap::drop_the_dead() {
  for (DomainIndex domain = 0; domain < domains_.size(); ++domain) {
    for (std::uint32_t chunk = 0; chunk < domains_[domain].size(); ++chunk) {
      Page* const page = domains_[domain][chunk].get();
      for (std::uint32_t index = 0; page != nullptr && index < kChunkRows; ++index) {
        if (page->objects[index] != nullptr &&
            !world_->domain(domain).is_alive({chunk * kChunkRows + index, page->generations[index]}))
          release(std::exchange(page->objects[index], nullptr));
      }
    }
  }
}

void BindingMap::release(void* object) {
  if (object == nullptr) return;
  --size_;
  if (world_ == nullptr) return destroy_(object);
  // The store may be midway through a delete, so the object's destructor must not start another.
  const Hold hold(*world_);
  destroy_(object);
}

void BindingMap::close() {
  world_ = nullptr;
  clear();
}

}  // namespace tidepool::detail
