// Owning pointers for the headers that every file of a game includes. <memory> and the instances of its
// pointers would be a third of what those cost to compile. All other code uses the standard ones.
#pragma once

#include <cstddef>
#include <utility>

namespace tidepool::detail {

/// As std::unique_ptr.
template <class T>
class Owned {
 public:
  Owned() = default;
  explicit Owned(T* object) : object_(object) {}
  Owned(Owned&& other) noexcept : object_(std::exchange(other.object_, nullptr)) {}
  Owned& operator=(Owned&& other) noexcept {
    const Owned old(std::exchange(object_, std::exchange(other.object_, nullptr)));
    return *this;
  }
  ~Owned() {
    static_assert(sizeof(T) != 0,
                  "the type must be complete where its owner ends");  // NOLINT(bugprone-sizeof-expression)
    delete object_;
  }

  T* get() const { return object_; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(std::nullptr_t) const { return object_ == nullptr; }

 private:
  T* object_ = nullptr;
};

template <class T, class... Arguments>
Owned<T> make_owned(Arguments&&... arguments) {
  return Owned<T>(new T(std::forward<Arguments>(arguments)...));
}

/// The start of the block that holds a shared object.
struct ShareCount {
  std::size_t owners = 1;
  void (*destroy)(ShareCount* block) = nullptr;

  /// Any thread may call these. The last owner to leave destroys the block.
  void join();
  void leave();
};

/// As std::shared_ptr.
template <class T>
class Shared {
 public:
  Shared() = default;
  Shared(T* object, ShareCount* count) : object_(object), count_(count) {}
  Shared(const Shared& other) : object_(other.object_), count_(other.count_) {
    if (count_ != nullptr) count_->join();
  }
  Shared(Shared&& other) noexcept
      : object_(std::exchange(other.object_, nullptr)), count_(std::exchange(other.count_, nullptr)) {}
  template <class Other>
  Shared(Shared<Other> other) : object_(other.object_), count_(std::exchange(other.count_, nullptr)) {}
  Shared& operator=(Shared other) noexcept {
    std::swap(object_, other.object_);
    std::swap(count_, other.count_);
    return *this;
  }
  ~Shared() {
    if (count_ != nullptr) count_->leave();
  }

  T* get() const { return object_; }
  auto& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(std::nullptr_t) const { return object_ == nullptr; }

 private:
  template <class>
  friend class Shared;

  T* object_ = nullptr;
  ShareCount* count_ = nullptr;
};

template <class T, class... Arguments>
Shared<T> share(Arguments&&... arguments) {
  struct Block : ShareCount {
    T object;
  };
  auto* const block = new Block{{1, [](ShareCount* count) { delete static_cast<Block*>(count); }},
                                T(std::forward<Arguments>(arguments)...)};
  return {&block->object, block};
}

}  // namespace tidepool::detail
