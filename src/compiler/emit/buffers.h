// Writes the statements that fill and order scratch buffers.
#pragma once

#include <map>

#include "src/compiler/emit/part_writer.h"

namespace tidepool::emit {

class BufferWriter : PartWriter {
 public:
  explicit BufferWriter(const PartWriter& part) : PartWriter(part) {}

  void write(const loop::Reset& node);
  void write(const loop::CopyColumn& node);
  void write(const loop::Append& node);
  void write(const loop::FindOrAppend& node);
  void write(const loop::Sort& node);
  void write(const loop::Admit& node);
  void write(const loop::Gather& node);

 private:
  /// The view of each hash table's dense array.
  std::map<loop::BufferId, std::string> dense_;
};

}  // namespace tidepool::emit
