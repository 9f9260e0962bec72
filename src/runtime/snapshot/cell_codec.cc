// A value of a fixed size is its C layout, with zeros wherever a byte means nothing. Text and lists have a
// count of bytes in front, plus one, so that 0 is null.
#include "src/runtime/snapshot/cell_codec.h"

#include "storage/table/table_shape.h"

namespace tidepool::detail {

CellCodec::CellCodec(const Catalog& catalog, const Type& type)
    : is_unbounded_(type.is_unbounded()),
      is_list_(type.is_list()),
      is_nullable_(type.nullable),
      format_(catalog,
              is_list_ ? type : Type::list_of(is_unbounded_ ? Type{.kind = TypeKind::uint8} : type)) {}

void CellCodec::write_fixed(std::string_view values, std::string& out) const {
  out += values;
  if (!format_.is_dense) format_.copy_clean(values, out.data() + out.size() - values.size());
}

void CellCodec::write(CellRun<const std::byte> cells, std::string& out) const {
  const auto text_at = [&](std::size_t position) { return reinterpret_cast<const char*>(cells[position]); };
  if (!is_unbounded_ && cells.stride == format_.stride)
    return write_fixed({text_at(0), text_at(cells.count)}, out);
  for (std::size_t position = 0; position < cells.count; ++position) {
    if (!is_unbounded_) {
      write_fixed({text_at(position), format_.stride}, out);
    } else if (is_nullable_ && cells[position][sizeof(TextCell)] == std::byte{0}) {
      put_count(out, 0);
    } else {
      const std::string_view bytes = load<TextCell>(cells[position]).view();
      put_count(out, bytes.size() + 1);
      write_fixed(bytes, out);
    }
  }
}

bool CellCodec::could_hold(std::string_view bytes, std::size_t count) const {
  return bytes.size() / (is_unbounded_ ? sizeof(std::uint32_t) : format_.stride) >= count;
}

bool CellCodec::read(std::string_view bytes, CellRun<std::byte> cells) {
  if (!is_unbounded_) {
    const std::size_t size = format_.stride;
    if (bytes.size() != cells.count * size || !format_.holds(bytes)) return false;
    for (std::size_t position = 0; position < cells.count; ++position)
      copy_cell(cells[position], bytes_of(bytes) + position * size, size);
    return true;
  }
  if (is_list_) lists_.resize(bytes.size() / sizeof(std::uint64_t) + cells.count);
  std::uint64_t* room = lists_.data();
  ByteReader reader(bytes);
  for (std::size_t position = 0; position < cells.count; ++position) {
    const std::uint32_t count = reader.take_count();
    std::string_view value = reader.take_bytes(count != 0 ? count - 1 : 0);
    reader.expect((count != 0 || is_nullable_) && value.size() <= kMostValueBytes && format_.holds(value));
    if (is_list_) {
      value = {reinterpret_cast<char*>(room), value.copy(reinterpret_cast<char*>(room), value.size())};
      room += (value.size() + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t);
    }
    store(cells[position], TextCell::of(value));
    if (is_nullable_) store(cells[position] + sizeof(TextCell), count != 0);
  }
  return reader.is_done();
}

std::string_view CellCodec::take(ByteReader& reader) const {
  if (!is_unbounded_) return reader.take_bytes(format_.stride);
  const std::uint64_t count = ByteReader(reader).take_count();
  return reader.take_bytes(sizeof(std::uint32_t) + (count != 0 ? count - 1 : 0));
}

RecordCodec::RecordCodec(const Catalog& catalog, const TableInfo& table) {
  const TableLayout layout = lay_out_table(catalog, table);
  record_size_ = layout.record.size;
  record_.resize(record_size_ + 1);
  for (ColumnIndex column = 0; column < table.columns.size(); ++column)
    columns_.emplace_back(layout.columns[column].record_offset,
                          CellCodec(catalog, table.columns[column].type));
}

void RecordCodec::write(const std::byte* record, std::string& out) const {
  for (const auto& [offset, codec] : columns_) codec.write({record + offset, 0, 1}, out);
}

const std::byte* RecordCodec::read(ByteReader& reader) {
  for (auto& [offset, codec] : columns_)
    reader.expect(codec.read(codec.take(reader), {&record_[offset], 0, 1}));
  return record_.data();
}

}  // namespace tidepool::detail
