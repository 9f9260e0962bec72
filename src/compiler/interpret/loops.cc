// The instructions that open each kind of loop, and that take it from row to row.
#include "src/compiler/interpret/batch_compiler.h"
#include "src/compiler/interpret/cursors.h"
#include "src/compiler/interpret/sources.h"
#include "tidepool/detail/grid.h"

namespace tidepool::interpret {
namespace {

using detail::RowRef;

// Chunks.

struct ChunkWalk {
  std::span<const detail::Chunk* const> chunks;
  std::uint32_t number = 0;
  std::uint32_t first_id = 0;
  /// What is left of the chunk, and of its word that starts at `first_id`.
  std::uint64_t words = 0;
  std::uint64_t bits = 0;
};

void open_chunks(Running at) { at.state<ChunkWalk>() = {at.details<ChunkSource>().chunks(at.machine)}; }

bool next_word(ChunkWalk& walk, const ChunkSource& source, const Machine& machine) {
  while (walk.words == 0) {
    if (walk.chunks.empty()) return false;
    walk.number = walk.chunks[0]->number;
    walk.words = source.take_words(machine, *walk.chunks[0]);
    walk.chunks = walk.chunks.subspan(1);
  }
  const std::uint32_t word = detail::lowest_bit(walk.words);
  walk.words &= walk.words - 1;
  walk.first_id = walk.number * detail::kChunkRows + word * detail::kWordRows;
  walk.bits = ~std::uint64_t{0};
  source.each_bitmap(machine, walk.number, [&](const std::uint64_t* bitmap, std::uint64_t /*summary*/) {
    walk.bits &= bitmap[word];
  });
  return true;
}

bool next_entity(Running at) {
  auto& walk = at.state<ChunkWalk>();
  const auto& source = at.details<ChunkSource>();
  while (walk.bits == 0) {
    if (!next_word(walk, source, at.machine)) return false;
  }
  const std::uint32_t id = walk.first_id + detail::lowest_bit(walk.bits);
  walk.bits &= walk.bits - 1;
  for (const ChunkSource::Member& member : source.members)
    write_value(at.frame + member.row, at.machine.world->table(member.table).at(id));
  return true;
}

// Listings.

template <bool kDrives>
Listing positions_of(Running at, std::int64_t count) {
  if (!kDrives) return {0, static_cast<std::uint32_t>(std::max<std::int64_t>(count, 0))};
  const detail::Slice share = at.machine.run->positions(count);
  return {share.begin, share.end};
}

Listing listing_of(std::span<const std::uint32_t> keys) {
  return {0, static_cast<std::uint32_t>(keys.size()), keys.data()};
}

template <bool kDrives>
void open_numbers(Running at) {
  at.state<Listing>() = positions_of<kDrives>(at, at.operand<std::int32_t>(1));
}

template <bool kDrives>
void open_events(Running at) {
  detail::EventLog& log = at.machine.world->events(at.self.number);
  const detail::EventRange events =
      at.machine.run != nullptr ? log.read(at.machine.run->reader) : log.pending();
  Listing& listing = at.state<Listing>() = positions_of<kDrives>(at, static_cast<std::int64_t>(events.count));
  listing.block = const_cast<std::byte*>(events.records);
  listing.stride = events.stride;
}

void open_buffer(Running at) {
  detail::RowList& buffer = at.list();
  at.state<Listing>() = {0, buffer.size(), buffer.ids().empty() ? nullptr : buffer.ids().data(), buffer.at(0),
                         buffer.row_size()};
}

// It has no scan of its own if it takes a stripe.
void open_slots(Running at) {
  const detail::SavedTable& table = at.machine.world->saved(at.self.number);
  auto& scan = at.self.details != nullptr ? at.details<detail::SlotScan>() : at.machine.stripes->slots;
  if (at.self.details != nullptr) scan.open(table);
  at.state<Listing>() = {
      .end = static_cast<std::uint32_t>(table.size()), .block = table.view().at(0).block, .slots = &scan};
}

struct FrameIndexWalk {
  FrameIndexWalk(Context& context, const loop::IndexRows& source) : range(context, source) {}

  RangeInFrame range;
  const detail::Index* index = nullptr;
  detail::IndexCursor cursor;
};

void open_probe(Running at) {
  auto& walk = at.details<FrameIndexWalk>();
  const detail::KeyRange& range = walk.range.read(at.frame);
  walk.index = &at.table().key_index(range.index);
  walk.cursor.open(*walk.index, range);
  (at.state<Listing>() = listing_of(walk.cursor.next_run())).more_ids = &walk.cursor;
}

void skip_listed_group(Running at) {
  auto& walk = at.details<FrameIndexWalk>();
  auto& listing = at.state<Listing>();
  walk.cursor.skip_group(*walk.index, listing.keys[listing.next - 1], at.self.number);
  listing.next = listing.end;
}

bool open_box(Running at) {
  const auto& source = at.details<const loop::BoxRows>();
  detail::Grid& grid = at.machine.world->grid(at.self.number, source.grid);
  detail::Buffer<std::uint32_t>& ids = at.machine.list(source.ids).ids();
  if (!(source.is_frozen || grid.refresh()) ||
      !grid.search(at.state<detail::Box>(1), source.in_id_order, ids))
    return at.machine.check(grid.out_of_memory());
  at.state<Listing>() = listing_of(ids);
  return true;
}

bool next_number(Running at) {
  auto& listing = at.state<Listing>();
  at.give(listing.next);
  return listing.next++ < listing.end;
}

bool next_stripe(Running at) {
  const std::int32_t stripe = at.machine.stripes->claim();
  at.give(stripe);
  return stripe >= 0;
}

// A record's id is its position.
bool next_record(Running at) {
  constexpr std::uint32_t kAhead = 8;
  auto& listing = at.state<Listing>();
  const std::uint32_t position = listing.next++;
  if (position >= listing.end) return false;
  // Sorted rows come in no order that the processor could guess.
  if (listing.keys != nullptr && listing.end - position > kAhead)
    detail::prefetch(listing.block + listing.keys[position + kAhead] * listing.stride);
  at.give(RowRef{listing.block + listing.key(position) * listing.stride, 0, position});
  return true;
}

bool next_slot(Running at) {
  const auto& listing = at.state<Listing>();
  const std::uint32_t slot = listing.slots->next();
  at.give(RowRef{listing.block, slot});
  return slot != detail::kNoSlot;
}

bool next_listed_slot(Running at) {
  auto& listing = at.state<Listing>();
  if (listing.next == listing.end) return false;
  at.give(at.machine.world->saved(at.self.number).view().at(listing.keys[listing.next++]));
  return true;
}

template <bool kSeesDisabled>
bool next_id(Running at) {
  auto& listing = at.state<Listing>();
  RowRef row;
  while (!row && listing.has_id()) {
    const std::uint32_t id = listing.keys[listing.next++];
    row = kSeesDisabled ? at.table().find_including_disabled(id) : at.table().find(id);
  }
  at.give(row);
  return static_cast<bool>(row);
}

// Hash chains and cursors.

void open_chain(Running at) {
  at.state<std::uint32_t>() = at.hash_table().first(at.operand<std::uint64_t>(1));
}

bool next_in_chain(Running at) {
  const std::uint32_t position = at.state<std::uint32_t>();
  if (position == detail::RowList::kEnd) return false;
  at.state<std::uint32_t>() = at.hash_table().next(position);
  at.give(RowRef{at.hash_table().at(position), 0, position});
  return true;
}

bool next_in_cursor(Running at) {
  const RowRef row = at.details<Cursor>()->next();
  at.give(row);
  return static_cast<bool>(row);
}

void skip_group(Running at) { at.details<Cursor>()->skip_group(at.self.number); }

bool close_cursor(Running at) {
  auto& cursor = at.details<Cursor>();
  const bool is_sound = at.machine.check(cursor->status());
  cursor.reset();
  return is_sound;
}

// SQLite may pass over every row without giving one.
bool pay_for_hidden_rows(Running at) {
  return at.machine.spend(at.machine.world->saved(at.self.number).size());
}

// A system's driver.

void enter_driver_row(Running at) {
  at.machine.driver_row = at.operand<std::int64_t>(0);
  ++at.machine.run->rows;
}
void leave_driver(Running at) { at.machine.driver_row = detail::Run::kNoRow; }

/// A loop whose opening has been compiled.
struct OpenLoop {
  /// Its handler is made by repeat_while().
  Instruction advance;
  std::optional<BatchSource> source{};
  /// For every way out, and for the one past the last row.
  std::vector<Instruction> closing{};
  std::optional<Instruction> at_end{};
};

class LoopOpener {
 public:
  LoopOpener(Context& context, bool drives) : context_(context), out_(context.out), drives_(drives) {}

  OpenLoop operator()(const loop::Chunks& node) const {
    auto& source = out_.keep<ChunkSource>();
    source.drives = drives_;
    source.is_striped = node.is_striped;
    for (const loop::RowId row : node.rows)
      source.members.push_back(
          {row_of(row).source, row_of(row).including_disabled, context_.values.row(row)});
    if (node.mark) {
      source.marked = {static_cast<TableIndex>(node.mark->number),
                       node.mark->op == loop::Op::changed ? detail::Mark::changed : detail::Mark::added};
    }
    if (node.quiet_filter)
      source.quiet_filter = {row_of(node.quiet_filter->row).source, node.quiet_filter->number};
    const Slot walk = out_.new_slot<ChunkWalk>();
    out_.add({.handler = always<open_chunks>, .operands = {walk}, .details = &source});
    return {{.handler = repeat_while<next_entity>, .operands = {walk}, .details = &source}, &source};
  }

  OpenLoop operator()(const loop::Counter& node) const {
    if (node.claims_stripes) return {{repeat_while<next_stripe, 0>, context_.values.declare(node.variable)}};
    const Slot count = context_.values.value(node.count);
    return listed({drives_ ? always<open_numbers<true>> : always<open_numbers<false>>, 0, {0, count}},
                  repeat_while<next_number>, context_.values.declare(node.variable), Listing::Of::positions);
  }

  OpenLoop operator()(const loop::AllRows& node) const {
    const loop::Row& row = row_of(node.row);
    const Slot result = context_.values.row(node.row);
    const auto open = [&](Instruction::Handler handler) {
      return Instruction{.handler = handler, .number = row.source};
    };
    if (row.of == loop::Row::Of::buffer)
      return listed(open(always<open_buffer>), repeat_while<next_record>, result, Listing::Of::positions);
    const TableInfo& table = context_.table_of(node.row);
    if (table.kind != TableKind::persistent) {
      return listed(open(drives_ ? always<open_events<true>> : always<open_events<false>>),
                    repeat_while<next_record>, result, Listing::Of::positions);
    }
    if (table.residency != Residency::disk && !node.descending) {
      return listed({.handler = always<open_slots>,
                     .number = row.source,
                     .details = node.is_striped ? nullptr : &out_.keep<detail::SlotScan>()},
                    repeat_while<next_slot>, result, Listing::Of::slots);
    }
    open_cursor(context_, node);
    OpenLoop walk = over_cursor(node.row);
    if (!node.hints.empty()) walk.at_end = open(checked<pay_for_hidden_rows>);
    return walk;
  }

  OpenLoop operator()(const loop::IndexRows& node) const {
    Instruction& skip = context_.group_skips[node.row];
    if (context_.table_of(node.row).kind != TableKind::persistent) {
      auto& walk = out_.keep<FrameIndexWalk>(context_, node);
      OpenLoop open = over_ids(node.row, always<open_probe>, 0, &walk);
      skip = {.handler = always<skip_listed_group>, .operands = {open.advance.operands[0]}, .details = &walk};
      return open;
    }
    open_cursor(context_, node);
    skip = {.handler = always<skip_group>, .details = &context_.cursor_of(node.row)};
    return over_cursor(node.row);
  }

  OpenLoop operator()(const loop::BoxRows& node) const {
    const Slot box = out_.new_slot<detail::Box>();
    for (Slot axis = 0; axis < node.low.size(); ++axis) {
      context_.values.evaluate(node.low[axis], box + 2 * axis * sizeof(float));
      context_.values.evaluate(node.high[axis], box + (2 * axis + 1) * sizeof(float));
    }
    if (context_.table_of(node.row).kind != TableKind::persistent)
      return over_ids(node.row, checked<open_box>, box, &node);
    return listed({.handler = checked<open_box>,
                   .operands = {0, box},
                   .number = row_of(node.row).source,
                   .details = &node},
                  repeat_while<next_listed_slot>, context_.values.row(node.row), Listing::Of::positions);
  }

  OpenLoop operator()(const loop::HashedRows& node) const {
    const Slot link = out_.new_slot<std::uint32_t>();
    out_.add({always<open_chain>, 0, {link, context_.values.value(node.hash)}, row_of(node.row).source});
    return {{repeat_while<next_in_chain>, context_.values.row(node.row), {link}, row_of(node.row).source}};
  }

 private:
  const loop::Row& row_of(loop::RowId row) const { return context_.program.rows[row]; }

  OpenLoop listed(Instruction open, Instruction::Handler advance, Slot result, Listing::Of of) const {
    const Slot listing = open.operands[0] = out_.new_slot<Listing>();
    out_.add(open);
    return {{advance, result, {listing}, open.number}, ListedSource{of, listing}};
  }

  OpenLoop over_ids(loop::RowId row, Instruction::Handler open, Slot key, const void* node) const {
    return listed({.handler = open, .operands = {0, key}, .number = row_of(row).source, .details = node},
                  row_of(row).including_disabled ? repeat_while<next_id<true>> : repeat_while<next_id<false>>,
                  context_.values.row(row), Listing::Of::ids);
  }

  OpenLoop over_cursor(loop::RowId row) const {
    const Cursor* cursor = &context_.cursor_of(row);
    return {.advance = {.handler = repeat_while<next_in_cursor>,
                        .result = context_.values.row(row),
                        .details = cursor},
            .closing = {{.handler = checked<close_cursor>, .details = cursor}}};
  }

  Context& context_;
  Assembler& out_;
  bool drives_;
};

}  // namespace

loop::Expr position_in(const Context& context, const loop::Loop& node) {
  if (const auto* counter = std::get_if<loop::Counter>(&node.source))
    return loop::convert(loop::leaf(loop::Op::variable, loop::Kind::int32, counter->variable),
                         loop::Kind::int64);
  const loop::RowId row = loop::rows_of(node)[0];
  const bool is_saved = context.program.rows[row].of == loop::Row::Of::table &&
                        context.table_of(row).kind == TableKind::persistent;
  return is_saved ? loop::saved_id(context.catalog, context.program, row)
                  : loop::leaf(loop::Op::row_id, loop::Kind::int64, row);
}

void compile(Context& context, const loop::SkipGroup& node) {
  Instruction skip = context.group_skips.at(node.row);
  skip.number = node.columns;
  context.out.add(skip);
}

void compile(Context& context, const loop::Loop& node) {
  Assembler& out = context.out;
  OpenLoop open = std::visit(LoopOpener(context, node.drives), node.source);
  if (node.drives) open.closing.push_back({always<leave_driver>});
  const Assembler::Label body = out.new_label();
  const Assembler::Label advance = out.new_label();
  const Assembler::Label end = out.new_label();
  context.scopes.push_back({Scope::Loop{open.closing}});
  if (node.batches && open.source && can_run_batches()) {
    compile_batches(context, node, *open.source, {.by_row = advance, .end = end});
  } else {
    out.jump(advance);
  }
  out.place(body);
  if (node.drives) out.add({always<enter_driver_row>, 0, {context.values.value(position_in(context, node))}});
  compile(context, node.body);
  out.place(advance);
  out.add(open.advance, body);
  context.scopes.pop_back();
  out.place(end);
  for (const Instruction& instruction : open.closing) out.add(instruction);
  if (open.at_end) out.add(*open.at_end);
}

}  // namespace tidepool::interpret
