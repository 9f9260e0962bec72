// Writes what a body on vectors needs besides its own rows: those that it looks up, and its scalar tails.
#pragma once

#include "src/compiler/emit/lanes.h"

namespace tidepool::emit {

/// One is made for each scan whose form is `whole`. Its calls come in this order.
class LookupWriter : PartWriter {
 public:
  LookupWriter(const PartWriter& part, const loop::Vectors& vectors) : PartWriter(part), vectors_(vectors) {}

  /// Ahead of the scan.
  void declare_room();
  /// For each word, whose first id is `first`. Returns the bits that all its expected lookups find, or
  /// nothing.
  std::string open_word(const std::string& first);
  /// In the body, for the vector at `index` of its chunk. `live` is what the body was given, and `taken` the
  /// lanes that get this far.
  struct Position {
    std::string index;
    std::string live;
    std::string taken;
  };
  void write(const loop::Find& node, const Position& at, LaneWriter& lanes);
  /// Returns false if the declaration is no tail's marker.
  bool reach_tail(const loop::Declare& node, const Position& at, const LaneWriter& lanes);
  /// After the word's vectors: the bits of the rows that have reached a tail, and the tails of one such row.
  std::string rows_with_tails() const;
  void write_tails(const std::string& index);

 private:
  struct Input {
    /// Its WindowCells, and their cells for the word.
    std::string room;
    std::string cells;
  };
  struct Lookup {
    std::string window;
    std::vector<Input> inputs;
  };

  void gather(const loop::LaneLookup& lookup, const Lookup& names, const std::string& found,
              const std::string& wanted, const std::string& keys);

  const loop::Vectors& vectors_;
  std::vector<Lookup> lookups_;
  /// The WindowSpan and its slide, unless the windows must be aimed for each word.
  std::string span_;
  std::string slide_;
  /// Where each variable that a tail takes is kept.
  std::map<loop::VariableId, std::string> handed_;
};

}  // namespace tidepool::emit
