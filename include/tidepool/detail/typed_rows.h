// The common cases of adding rows, with each column's place known to the compiler. Where one does not apply
// it changes nothing, and EphemeralStore does the work.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <vector>

#include "tidepool/detail/set_bits.h"
#include "tidepool/row.h"

namespace tidepool::detail {

/// Calls `visit(index, nth)` for each id. A whole word is a counted loop, which the compiler can vectorise.
template <class Visit>
void each_of(IdWord ids, Visit visit) {
  const std::size_t first = index_of(ids.first);
  if (ids.count == kWordRows) {
    for (std::size_t nth = 0; nth < kWordRows; ++nth) visit(static_cast<std::uint32_t>(first + nth), nth);
    return;
  }
  std::size_t nth = 0;
  for (const std::uint32_t index : SetBits(ids.bits, index_of(ids.first))) visit(index, nth++);
}

template <class Row, class... Columns>
void write_cells([[maybe_unused]] RowRef place, [[maybe_unused]] const Row& row,
                 ColumnList<Columns...> /*columns*/) {
  ((*cell_address<Grant<Row, true>, Columns>(place) = row.*Columns::kMember), ...);
}

template <class Row>
void write_cells(RowRef place, const Row& row) {
  write_cells(place, row, typename TraitsOf<Row>::Columns{});
}

/// A source of rows for `spawn_many`: one row for all, or a function from the position to a row.
template <class Source>
decltype(auto) row_from(Source& source, std::size_t position) {
  if constexpr (std::is_invocable_v<Source&, std::size_t>) {
    return source(position);
  } else {
    return (source);
  }
}

template <class Source>
using RowFrom = std::remove_cvref_t<decltype(row_from(std::declval<Source&>(), 0))>;

/// One table's part in filling a word of rows.
template <class Source>
struct WordFiller {
  std::byte* block;
  /// A copy of a row stays in registers, where the original might be one of the cells.
  std::conditional_t<std::is_invocable_v<Source&, std::size_t>, Source&, Source> source;

  void fill(std::uint32_t index, std::size_t position) {
    write_cells<RowFrom<Source>>({block, index}, row_from(source, position));
  }
};

/// Fills the cells of `ids` from the sources' rows at `position` and after.
template <class... Sources>
void write_word(const World& world, IdWord ids, std::size_t position, Sources&... sources) {
  const auto write = [ids, position](auto... tables) {
    each_of(ids,
            [=](std::uint32_t index, std::size_t nth) mutable { (tables.fill(index, position + nth), ...); });
  };
  write(WordFiller<Sources>{
      world.table(TraitsOf<RowFrom<Sources>>::kIndex).chunk(chunk_of(ids.first)).block(), sources}...);
}

template <class Row, class... Rows>
inline constexpr bool kIsOnce = (std::is_same_v<Row, Rows> + ...) == 1;
template <class... Rows>
inline constexpr bool kMayBePlain = ((TraitsOf<Rows>::kLayout == Layout::aligned && !kHasText<Rows> &&
                                      kIsOnce<Rows, Rows...>)&&...);

template <class Row>
Table& table_of(const World& world) {
  return world.table(TraitsOf<Row>::kIndex);
}

/// Rows as the store takes them. The records must last as long.
template <class... Rows>
std::array<NewRow, sizeof...(Rows)> new_rows([[maybe_unused]] const World& world,
                                             const Record<Rows>&... records) {
  return {NewRow{&table_of<Rows>(world), records.data()}...};
}

template <class Row>
TIDEPOOL_FORCE_INLINE bool try_attach(Table& table, RawHandle entity, const Row& row) {
  if constexpr (kMayBePlain<Row>) {
    const Chunk* chunk = table.room_for(entity.id);
    if (chunk != nullptr && !test_bit(chunk->present, entity.id) && entities_of(*chunk).has(entity))
        [[likely]] {
      write_cells(table.add_plainly(*chunk, entity.id), row);
      return true;
    }
  }
  return false;
}

/// Only a `@parent` column minds the loss of a row whose entity lives on, and a plain table has none.
TIDEPOOL_FORCE_INLINE bool try_detach(Table& table, RawHandle entity) {
  if (!table.is_plain() || !table.shares_domain()) return false;
  const Chunk& chunk = table.chunk(chunk_of(entity.id));
  if (!test_bit(chunk.present, entity.id) || chunk.generations[index_of(entity.id)] != entity.generation)
    return false;
  table.remove_plainly(chunk, entity.id);
  return true;
}

/// A table's part in a spawn.
template <class Row>
struct SpawnedRow {
  Table& table;
  const Row& row;
  const Chunk* chunk = nullptr;

  bool find_room(std::uint32_t id) { return (chunk = table.room_for(id)) != nullptr; }
  void add(std::uint32_t id) { write_cells(table.add_plainly(*chunk, id), row); }
};

template <class... Rows>
TIDEPOOL_FORCE_INLINE RawHandle spawn_plainly(Domain& domain, SpawnedRow<Rows>... rows) {
  if (!(rows.table.is_plain() && ...)) return {};
  const RawHandle entity = domain.next((rows.table.shape() | ...));
  if (!entity || !(rows.find_room(entity.id) && ...)) [[unlikely]]
    return {};
  domain.take_next(entity.id);
  (rows.add(entity.id), ...);
  return entity;
}

template <class First, class... Others>
TIDEPOOL_FORCE_INLINE RawHandle try_spawn(World& world, const First& first, const Others&... others) {
  if constexpr (kMayBePlain<First, Others...>) {
    Table& table = table_of<First>(world);
    return spawn_plainly(table.domain(), SpawnedRow<First>{table, first},
                         SpawnedRow<Others>{table_of<Others>(world), others}...);
  }
  return {};
}

/// Makes up to `most` entities within one word and appends their handles.
template <class Domain, class... Sources>
bool try_spawn_many(World& world, Batch& batch, std::size_t most, std::vector<Handle<Domain>>& entities,
                    Sources&... sources) {
  if constexpr (kMayBePlain<RowFrom<Sources>...>) {
    const std::array<Table*, sizeof...(Sources)> tables = {&table_of<RowFrom<Sources>>(world)...};
    const IdWord ids =
        (table_of<RowFrom<Sources>>(world).is_plain() && ...) ? batch.create_many(tables, most) : IdWord();
    if (ids.count == 0) return false;
    write_word(world, ids, entities.size(), sources...);
    for (Table* table : tables) table->add_many(ids);
    std::array<Handle<Domain>, kWordRows> made;
    const Chunk& chunk = tables[0]->chunk(chunk_of(ids.first));
    each_of(ids, [&made, first_id = chunk.first_id(), generations = chunk.generations](std::uint32_t index,
                                                                                       std::size_t nth) {
      made[nth] = handle_cast<Domain>(RawHandle{first_id + index, generations[index]});
    });
    entities.insert(entities.end(), made.begin(), made.begin() + ids.count);
    return true;
  }
  return false;
}

template <class Row, class Source>
Status attach_many(World& world, HandleList entities, Source& source) {
  Table& table = table_of<Row>(world);
  const Hold hold(world);
  Batch batch(world.ephemeral());
  for (std::size_t position = 0; position < entities.count;) {
    if constexpr (kMayBePlain<Row>) {
      const IdWord ids = table.is_plain() ? table.domain().leading_word(entities.from(position)) : IdWord();
      if (ids.count != 0 && batch.prepare_attach(table, ids)) {
        write_word(world, ids, position, source);
        table.add_many(ids);
        position += ids.count;
        continue;
      }
    }
    TIDEPOOL_TRY(batch.attach(entities[position], {&table, Record<Row>(row_from(source, position)).data()}));
    ++position;
  }
  batch.commit();
  return {};
}

}  // namespace tidepool::detail
