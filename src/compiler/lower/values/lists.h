// Reads and builds lists, which a loop program holds as the text of their elements' bytes.
#pragma once

#include <functional>
#include <span>

#include "src/compiler/lower/values/builder.h"

namespace tidepool::lower {

/// A change to a text or a list: `bytes` take the place of the `count` that start at `from`.
struct Splice {
  Expr original;
  /// Null for the end.
  Expr from;
  Expr count;
  Expr bytes;

  /// The changed value, as a new one.
  Expr result(Builder& out) const;
};

/// The bytes of these values, side by side after `before`.
Expr pack(Builder& out, std::span<const Value> values, Expr before = loop::text(""),
          loop::MakeText::Function function = loop::MakeText::Function::concatenate);

/// Operations on lists of one type. Positions are int64s. A list is used many times, so bind it first.
class Lists {
 public:
  Lists(Builder& out, const Type& list) : out_(out), element_(*list.element), format_(out.catalog(), list) {}

  Expr length(const Expr& list) const;
  /// The size of that many elements.
  Expr bytes(const Expr& count) const;
  /// It means nothing past the end.
  Value element(const Expr& list, const Expr& position) const;

  using Visit = std::function<void(const Expr& position, const Value& element)>;
  void each(const Expr& list, const Visit& visit, bool drives = false) const;
  /// The position of the first element that passes, or -1.
  Expr find(const Expr& list, const std::function<Expr(const Expr& position, const Value&)>& passes) const;
  Expr map(const Expr& list, const std::function<Value(const Value&)>& change) const;

  /// Whether two lists are equal just when their bytes are.
  bool compares_as_bytes() const;
  /// Bytes that match and hash as the list does.
  Expr key(const Expr& list) const;

 private:
  Expr gather(const Expr& list, const std::function<Expr(const Expr& so_far, const Value&)>& extend) const;

  Builder& out_;
  Type element_;
  detail::ListFormat format_;
};

}  // namespace tidepool::lower
