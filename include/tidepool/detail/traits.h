// What generated code tells the typed API about each table and domain.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "tidepool/catalog.h"

namespace tidepool::detail {

/// Raised whenever `detail/` changes in a way that code generated before cannot follow.
inline constexpr std::uint32_t kFormatVersion = 7;

/// Specialised for each row struct. Every table has `kIndex`, `kKind`, `kRecordBytes`, `Columns` (a
/// ColumnList of what it stores) and `Ref<Cells>`, an aggregate with a member for each of those columns. A
/// persistent one adds `kResidency`, `Id` (a Column) and `Probes<View>`, and the others `kLayout`. An
/// ephemeral one adds `Domain`, `Probes<View>`, and the id as Ref's first member.
template <class Row>
struct TableTraits;

/// Specialised for each domain's tag, with `kIndex`.
template <class Domain>
struct DomainTraits;

/// Specialised for each query's tag, with `kReads`, `kReadsDisk` and both forms of `run(world, ...)`.
template <class Tag>
struct QueryTraits;

/// Specialised for each command's method, with `run(world, ...)` and `queue(world, ...)`.
template <auto kMethod>
struct CommandTraits;

/// Specialised for each generated Database, with `program(options)` and `wrap(database)`.
template <class Generated>
struct DatabaseTraits;

template <class Row>
using TraitsOf = TableTraits<std::remove_const_t<Row>>;
template <class Row>
using DomainOf = typename TraitsOf<Row>::Domain;

template <class Row, TableKind kKind>
concept RowOfKind = TraitsOf<Row>::kKind == kKind;
template <class Row>
concept EphemeralRow = RowOfKind<Row, TableKind::ephemeral>;
/// A table with `track: changes` also has `Removed`.
template <class Row>
concept TrackedRow = sizeof(typename TraitsOf<Row>::Removed) != 0;
/// A view also has `kIsView`.
template <class Row>
concept ViewRow = TraitsOf<Row>::kIsView;
template <class Row, class Domain>
concept RowOfDomain = EphemeralRow<Row> && std::is_same_v<DomainOf<Row>, Domain>;

/// Whether a RowRef of the table points at one array for each column, and not at a block.
template <class Row>
constexpr bool has_column_arrays() {
  if constexpr (RowOfKind<Row, TableKind::persistent>) {
    return true;
  } else {
    return TraitsOf<Row>::kLayout == Layout::external;
  }
}

/// How a column may be written.
enum class Guard : std::uint8_t {
  none,    ///< In place.
  stored,  ///< Through Table::store.
  engine,  ///< Not at all: it is a hierarchy's depth.
};

template <class Row, class Value>
Value value_of_member(Value Row::*);

/// The type of the member that `kMember` points to.
template <auto kMember>
using MemberValue = decltype(value_of_member(kMember));

/// Tells members apart by type, since pointers to members of different types cannot be compared.
template <auto kMember>
struct MemberTag {};
template <auto kMember, auto... kOthers>
inline constexpr bool kIsOneOf = (std::is_same_v<MemberTag<kMember>, MemberTag<kOthers>> || ...);

/// A stored column: its member of the row struct, and its places in the catalog, a record and a block.
template <auto kMemberPointer, ColumnIndex kColumnIndex, std::size_t kOffsetInRecord,
          std::size_t kBlockOffset, std::size_t kBlockStride, Guard kWriteGuard = Guard::none>
struct Column {
  using Value = MemberValue<kMemberPointer>;
  static constexpr auto kMember = kMemberPointer;
  static constexpr ColumnIndex kIndex = kColumnIndex;
  static constexpr std::size_t kRecordOffset = kOffsetInRecord;
  static constexpr std::size_t kOffset = kBlockOffset;
  static constexpr std::size_t kStride = kBlockStride;
  static constexpr Guard kGuard = kWriteGuard;
};

template <class... Columns>
struct ColumnList {};

/// The type of a column's member in a `Ref<Cells>`.
template <class Cells, class Column>
using RefMember = typename Cells::template Type<Column>;

}  // namespace tidepool::detail
