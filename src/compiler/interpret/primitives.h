// The primitives that reach rows: in tables, in buffers and in the outer batch. Most go through a selection
// vector, in loops with no unpredictable branch, so that many cache misses overlap.
#pragma once

#include "src/compiler/interpret/batch.h"

namespace tidepool::interpret {

// In batch_cells.cc.

/// The row with this key, or none.
detail::RowRef row_of(RowSource rows, std::uint32_t key, const Machine& machine, const std::byte* frame);

/// Operand 0 has the keys. A missing row gives empty text, and any number.
Primitive gather_primitive(const Type& type);
/// For the rows with the batch's own keys, in an aligned table, or in a persistent one with operand 0 too.
/// The result may be the column itself.
Primitive load_primitive(const Type& type, RowSource::Form form);
/// Operand 0 has the values, and operand 1 the keys.
Primitive scatter_primitive(loop::Kind kind);
/// For the rows with the batch's own keys in an aligned table.
Primitive store_primitive(loop::Kind kind);
/// Operand 0 has the terms, and operand 1 the keys, if `rows` has any. If it `checks`, it gives the mask of
/// the sums that overflowed.
Primitive accumulate_primitive(loop::Op op, loop::Kind kind, RowSource::Form rows, bool checks);

// In batch_lookups.cc. Operand 0 has what to look for.

/// Gives keys.
Primitive find_primitive(const loop::Find& node, const loop::Row& row, RowSource::Form form, bool has_stamps);
/// Gives the mask of the batch's own ids that have a row in an aligned table.
Primitive presence_primitive(bool including_disabled);
/// For `row_handle` of keys, and for `changed`, `added` and `is_member`, which give an int32.
Primitive question_primitive(const loop::Node& node);

/// The details of the step that fills and runs the batches of an inner loop.
struct Expansion {
  Batch* pairs = nullptr;
  std::uint32_t index = 0;
  bool descending = false;
  bool including_disabled = false;
  loop::Kind key_kind = loop::Kind::uint64;
};
Primitive expand_primitive(RowSource::Form form);
/// Gives each pair its outer row's value. Lanes of no bytes are a mask's, which come as int32.
Primitive lift_primitive(std::uint32_t lane_bytes);

// In batch_buffers.cc. Each gives keys.

/// Operand 0 has the Append's key.
Primitive append_primitive(loop::Append::As as);

/// The details of the step for a loop::Group. Operand 0 has the hashes, and operand 1 the places.
struct Grouping {
  struct Part {
    const Vector* values = nullptr;
    std::uint32_t offset = 0;
    std::uint32_t size = 0;
  };
  std::vector<Part> key;
  Vector* is_new = nullptr;
};
bool group_rows(const Step& step, Batch& batch);

}  // namespace tidepool::interpret
