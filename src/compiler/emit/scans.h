// Writes the scans that take a table's rows a word of 64 at a time, on vectors where the loop says so.
#pragma once

#include "src/compiler/emit/lanes.h"

namespace tidepool::emit {

class ScanWriter : PartWriter {
 public:
  explicit ScanWriter(const PartWriter& part) : PartWriter(part) {}

  void repeat(const loop::Chunks& source, const loop::Loop& node);
  /// For a persistent table in memory, in a loop that uses vectors.
  void repeat(const loop::AllRows& source, const loop::Loop& node);

 private:
  struct ChunkScan;
  struct SavedScan;

  /// Around a loop, for the variables of its reductions.
  LaneWriter::Totals open_totals(const loop::Loop& node);
  void close_totals(const loop::Loop& node, const LaneWriter::Totals& totals);

  void scan_in_runs(loop::RowId row, const loop::Loop& node);
  void open_chunk(ChunkScan& scan);
  void narrow_to_marks(ChunkScan& scan);
  void declare_rows(const ChunkScan& scan);
  void declare_lanes(const ChunkScan& scan);
  void reduce_full_chunk(const ChunkScan& scan);
  void write_whole_word(ChunkScan& scan);
  /// Returns the name of the word's rows that pass.
  /// And the sample that they and the lookups read.
  void write_word_tests(ChunkScan& scan);
  std::string filter_word(const ChunkScan& scan, const loop::Filters& filters, const std::string& is_rare);
  LaneWriter::CopiedRows write_gathers(const ChunkScan& scan, const loop::PreFilter& filter);

  void declare_lanes(const SavedScan& scan);
  void declare_row(const SavedScan& scan, const std::string& slot);
  void open_whole_slots(const SavedScan& scan);
  void open_filtered_slots(const SavedScan& scan);
};

}  // namespace tidepool::emit
