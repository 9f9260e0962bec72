// Turns cells into SQLite's values and back, exactly.
#include "storage/persistent/row_codec.h"

#include <algorithm>
#include <limits>
#include <optional>

#include "src/base/strings.h"
#include "storage/table/conversion.h"
#include "tidepool/detail/concat.h"
#include "tidepool/detail/overloaded.h"
#include "tidepool/detail/scalar_text.h"

namespace tidepool::detail {
namespace {

using Kind = SqlValue::Kind;

constexpr std::string_view kNan = "NaN";
constexpr std::string_view kNanWithBits = "NaN:";
constexpr std::size_t kUlongDigits = 20;
constexpr std::uint64_t kLargestInteger = std::numeric_limits<std::int64_t>::max();

std::string_view keep(std::string_view text, char* scratch) {
  return {scratch, text.copy(scratch, text.size())};
}

// Blobs sort after integers, and digits of one length sort as their numbers.
SqlValue encode_ulong(std::uint64_t value, char* scratch) {
  if (value <= kLargestInteger) return SqlValue::integer(static_cast<std::int64_t>(value));
  for (std::size_t i = kUlongDigits; i-- > 0; value /= 10) scratch[i] = static_cast<char>('0' + value % 10);
  return SqlValue::blob({scratch, kUlongDigits});
}

bool decode_ulong(const SqlValue& value, std::byte* cell) {
  if (value.kind == Kind::integer) return store_integer(TypeKind::uint64, cell, value.number);
  std::uint64_t number = 0;
  const bool fits =
      value.kind == Kind::blob && value.bytes.size() == kUlongDigits && parse_into(value.bytes, number, 10);
  store(cell, number);
  return fits && number > kLargestInteger;
}

template <class Float>
using BitsOf = std::conditional_t<sizeof(Float) == 4, std::uint32_t, std::uint64_t>;
template <class Float>
constexpr auto kPlainNan = static_cast<BitsOf<Float>>(sizeof(Float) == 4 ? 0x7FC00000 : 0x7FF8000000000000);

template <class Float>
SqlValue encode_float(const std::byte* cell, char* scratch) {
  if (!std::isnan(load<Float>(cell))) return SqlValue::real(load<Float>(cell));
  const auto bits = load<BitsOf<Float>>(cell);
  if (bits == kPlainNan<Float>) return SqlValue::text(kNan);
  char* digits = scratch + keep(kNanWithBits, scratch).size();
  return SqlValue::text({scratch, std::to_chars(digits, digits + 2 * sizeof(bits), bits, 16).ptr});
}

template <class Float>
bool decode_float(const SqlValue& value, std::byte* cell) {
  if (value.kind == Kind::real) {
    const auto number = std::bit_cast<double>(value.number);
    if (std::isfinite(number) && std::abs(number) > std::numeric_limits<Float>::max()) return false;
    return store(cell, static_cast<Float>(number)), true;
  }
  if (value.kind == Kind::integer) {
    const auto number = static_cast<Float>(value.number);
    store(cell, number);
    return number < 0x1p63 && static_cast<std::int64_t>(number) == value.number;
  }
  BitsOf<Float> bits = kPlainNan<Float>;
  const bool is_nan = value.bytes == kNan || (value.bytes.starts_with(kNanWithBits) &&
                                              parse_into(value.bytes.substr(kNanWithBits.size()), bits, 16));
  store(cell, bits);
  return value.kind == Kind::text && is_nan && std::isnan(load<Float>(cell));
}

SqlValue encode_bytes(TypeKind kind, std::string_view bytes, char* scratch) {
  if (kind == TypeKind::binary || kind == TypeKind::list) return SqlValue::blob(bytes);
  if (kind != TypeKind::guid) return SqlValue::text(bytes);
  GuidBytes guid{};
  bytes.copy(reinterpret_cast<char*>(guid.data()), guid.size());
  return SqlValue::text(keep(format_guid(guid), scratch));
}

SqlValue encode_value(const Catalog& catalog, const SqlColumn& column, const std::byte* cell, char* scratch) {
  const TypeKind kind = column.type.kind;
  if (kind == TypeKind::uint64) return encode_ulong(load<std::uint64_t>(cell), scratch);
  if (kind == TypeKind::float32) return encode_float<float>(cell, scratch);
  if (kind == TypeKind::float64) return encode_float<double>(cell, scratch);
  if (is_bytes(kind)) return encode_bytes(kind, *load_part(kind, cell).as_bytes(), scratch);
  if (!column.type.is_composite()) return SqlValue::integer(load_integer(kind, cell));
  std::memset(scratch, 0, column.size);
  Conversion(catalog, catalog).copy(column.type, cell, column.type, reinterpret_cast<std::byte*>(scratch));
  return SqlValue::blob({scratch, column.size});
}

std::string describe(const SqlValue& value) {
  switch (value.kind) {
    case Kind::integer: return concat("the integer ", value.number);
    case Kind::real: return concat("the real ", format_float(std::bit_cast<double>(value.number)));
    case Kind::text: return concat("a text of ", value.bytes.size(), " bytes");
    case Kind::blob: return concat("a blob of ", value.bytes.size(), " bytes");
    case Kind::null: break;
  }
  return "NULL";
}

}  // namespace

std::uint64_t checksum_of(std::span<const SqlValue> values) {
  std::uint64_t sum = 0;
  for (const SqlValue& value : values) {
    const std::uint64_t bits =
        value.has_bytes() ? hash_bytes(value.bytes) : static_cast<std::uint64_t>(value.number);
    sum = scramble(sum + static_cast<std::uint64_t>(value.kind) + 1) ^ bits;
  }
  return scramble(sum);
}

Status run_with(const Connection& connection, Statement& statement, std::span<const SqlValue> values) {
  for (std::size_t i = 0; i < values.size(); ++i)
    TIDEPOOL_TRY(connection.check(statement.bind(static_cast<int>(i), values[i])));
  return connection.run(statement);
}

void RowCodec::encode(const std::byte* record, EncodedRow& row) const {
  row.values.assign(columns_.size(), {});
  // The padding in a host's elements must not reach the file, so those lists are copied, after the scalars.
  const auto is_copied = [](const SqlColumn& column) { return column.list && !column.list->is_dense; };
  std::size_t end = scratch_size_;
  for (const SqlColumn& column : columns_)
    end += is_copied(column) ? load<TextCell>(record + column.offset).size : 0;
  row.scratch.resize(end);
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const SqlColumn& column = columns_[i];
    if (column.flag_offset != SqlColumn::kNoFlag && record[column.flag_offset] == std::byte{0}) continue;
    row.values[i] = encode_value(shape_.catalog, column, record + column.offset,
                                 row.scratch.data() + column.scratch_offset);
    if (is_copied(column)) {
      std::string_view& elements = row.values[i].bytes;
      end -= elements.size();
      column.list->copy_clean(elements, &row.scratch[end]);
      elements = {&row.scratch[end], elements.size()};
    }
    if (row.values[i].number == 0) i += column.guards;
  }
}

SqlValue RowCodec::encode_key(ColumnIndex column, const KeyPart& key, ScalarText& scratch) const {
  return key.visit(Overloaded{
      [](std::int64_t value) { return SqlValue::integer(value); },
      [&](std::uint64_t value) { return encode_ulong(value, scratch.data()); },
      [](double value) { return std::isnan(value) ? SqlValue::text(kNan) : SqlValue::real(value); },
      [&](std::string_view bytes) {
        return encode_bytes(shape_.cells[column].kind, bytes, scratch.data());
      }});
}

bool RowCodec::decode_value(const SqlColumn& column, const SqlValue& value, std::byte* cell) const {
  const Type& type = column.type;
  switch (type.kind) {
    case TypeKind::uint64: return decode_ulong(value, cell);
    case TypeKind::float32: return decode_float<float>(value, cell);
    case TypeKind::float64: return decode_float<double>(value, cell);
    case TypeKind::string: return store(cell, TextCell::of(value.bytes)), value.kind == Kind::text;
    case TypeKind::binary: return store(cell, TextCell::of(value.bytes)), value.kind == Kind::blob;
    // SQLite hands over a blob in a block of its own, which is aligned for any element.
    case TypeKind::list:
      return store(cell, TextCell::of(value.bytes)),
             value.kind == Kind::blob && column.list->holds(value.bytes);
    case TypeKind::inline_string:
      if (value.kind != Kind::text || value.bytes.size() > type.length) return false;
      return store_inline_text(cell, type.length, value.bytes), true;
    case TypeKind::guid: {
      const std::optional<GuidBytes> guid = value.kind == Kind::text ? parse_guid(value.bytes) : std::nullopt;
      return guid && (store(cell, *guid), true);
    }
    case TypeKind::structure:
    case TypeKind::array:
      return value.kind == Kind::blob && value.bytes.size() == column.size &&
             Conversion(shape_.catalog, shape_.catalog)
                 .copy(type, reinterpret_cast<const std::byte*>(value.bytes.data()), type, cell);
    default: return value.kind == Kind::integer && store_integer(type.kind, cell, value.number);
  }
}

Status RowCodec::decode(std::span<const std::uint32_t> positions, const SqlValue* values, std::byte* record,
                        const std::string& file) const {
  std::memset(record, 0, shape_.record_size);
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const SqlColumn& column = columns_[positions[i]];
    if (column.flag_offset != SqlColumn::kNoFlag) {
      if (values[i].kind == Kind::null) continue;
      store(record + column.flag_offset, true);
    }
    if (!decode_value(column, values[i], record + column.offset)) [[unlikely]]
      return misfit(positions, values, i, file);
    if (values[i].number == 0) i += column.guards;
  }
  return {};
}

Status RowCodec::misfit(std::span<const std::uint32_t> positions, const SqlValue* values, std::size_t culprit,
                        const std::string& file) const {
  const SqlColumn& column = columns_[positions[culprit]];
  const auto id = std::find(positions.begin(), positions.end(), position_of(shape_.id_column));
  const bool has_id = id != positions.end() && values[id - positions.begin()].kind == Kind::integer;
  return {Code::corrupt,
          concat("`", file, "`: ", shape_.info.name, ".", column.name,
                 has_id ? concat(" of row ", values[id - positions.begin()].number) : "", " holds ",
                 describe(values[culprit]), ", which does not fit ", shape_.catalog.spell(column.type),
                 "; mend the cell with `sqlite3`, or ", kRestoreAdvice)};
}

}  // namespace tidepool::detail
