// One column's values as stored bytes. Equal values give equal bytes, whatever else lay in their memory.
#pragma once

#include <string>
#include <vector>

#include "storage/table/parts.h"
#include "tidepool/detail/layout.h"

namespace tidepool::detail {

/// Cells that lie `stride` apart.
template <class Byte>
struct CellRun {
  Byte* first = nullptr;
  std::size_t stride = 0;
  std::size_t count = 0;

  Byte* operator[](std::size_t position) const { return first + position * stride; }
};

class CellCodec {
 public:
  CellCodec(const Catalog& catalog, const Type& type);

  void write(CellRun<const std::byte> cells, std::string& out) const;
  /// Whether `bytes` are long enough to be that many values.
  bool could_hold(std::string_view bytes, std::size_t count) const;
  /// The bytes of the value that the reader has next.
  std::string_view take(ByteReader& reader) const;
  /// False unless `bytes` are just that many valid values. Text points into them, and a list into the codec,
  /// until the next call.
  bool read(std::string_view bytes, CellRun<std::byte> cells);

 private:
  void write_fixed(std::string_view values, std::string& out) const;

  /// Whether the cells are TextCells.
  bool is_unbounded_;
  bool is_list_;
  bool is_nullable_;
  /// That of values of a fixed size side by side: the cells, or else the elements or bytes of one.
  ListFormat format_;
  /// Lists are copied here, since their elements need an alignment that stored bytes lack.
  std::vector<std::uint64_t> lists_;
};

/// Whole records of one table, one after another.
class RecordCodec {
 public:
  RecordCodec(const Catalog& catalog, const TableInfo& table);

  std::size_t record_size() const { return record_size_; }
  void write(const std::byte* record, std::string& out) const;
  /// Gives the next record, which lasts until the next call. Bad bytes leave the reader unsound.
  const std::byte* read(ByteReader& reader);

 private:
  std::size_t record_size_ = 0;
  /// Each column's offset and codec.
  std::vector<std::pair<std::uint32_t, CellCodec>> columns_;
  std::vector<std::byte> record_;
};

}  // namespace tidepool::detail
