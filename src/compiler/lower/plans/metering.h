// Adds the marks from which `explain --analyze` learns each operator's rows and time.
#pragma once

#include <optional>

#include "src/compiler/lower/values/builder.h"

namespace tidepool::lower {

class Metering {
 public:
  using Event = loop::Mark::Event;

  explicit Metering(Builder& out) : out_(out) {}

  /// Runs `body`, and has the meter, if there is one, count a run and a row for each call of its argument.
  void around(std::optional<std::uint32_t> meter, const std::function<void(const Body&)>& body,
              const Body& consume) {
    if (!meter) return body(consume);
    const std::uint32_t outer = charged_;
    const auto mark = [&](Event event, std::uint32_t charged) {
      charged_ = charged;
      note(event, *meter);
    };
    mark(Event::start, *meter);
    body([&] {
      mark(Event::row, outer);
      consume();
      mark(Event::resume, *meter);
    });
    mark(Event::end, outer);
  }

  /// Tells a meter of an event, and goes on charging the time as before.
  void note(Event event, std::uint32_t meter) { out_.add(loop::Mark{event, meter, charged_}); }

 private:
  Builder& out_;
  /// The meter of the operator whose code is being added.
  std::uint32_t charged_ = loop::Mark::kNobody;
};

}  // namespace tidepool::lower
