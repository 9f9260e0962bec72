// Writes the statements that hand something to the runtime or to the caller.
#pragma once

#include "src/compiler/emit/part_writer.h"

namespace tidepool::emit {

class EffectWriter : PartWriter {
 public:
  explicit EffectWriter(const PartWriter& part) : PartWriter(part) {}

  void write(const loop::Effect& node);
  void write(const loop::Yield& node);
  void write(const loop::Call& node);
  void write(const loop::RefreshGrid& node);
  void write(const loop::Touch& node);
  void write(const loop::WatchDisabled& node);

 private:
  void write_record(const std::string& name, const loop::Record& record,
                    const std::vector<loop::Field>& fields);
  void record(const loop::Effect& node);
  void save(const loop::Effect& node);
  void fill(const loop::Effect& node, const std::string& record);
};

}  // namespace tidepool::emit
