// The narrowest type that holds every value of a sheet's column.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "src/import/sheet.h"
#include "tools/cli/infer/names.h"

namespace tidepool::cli {

/// The structs that a schema's columns need. Those with the same fields are one.
class InferredStructs {
 public:
  explicit InferredStructs(NameSet& names) : names_(names) {}
  /// Its name.
  std::string declare(std::string_view wanted, const std::string& fields);
  std::string text() const;

 private:
  NameSet& names_;
  /// Each one's name and fields.
  std::vector<std::pair<std::string, std::string>> structs_;
};

class TypeGuess {
 public:
  /// The cell is not blank.
  void see(const sheets::Cell& cell, bool has_decimal_comma);

  bool is_whole() const { return !has_nested_ && has_scalar_ && (may_be_ & kLong) != 0; }
  bool is_text() const { return has_scalar_ && (has_nested_ || may_be_ == 0) && !is_from_json_; }
  /// With no `?`. Nothing if no type holds all the values. `name` is for a struct.
  std::optional<std::string> spell(std::string_view name, InferredStructs& structs,
                                   bool is_inner = false) const;

 private:
  enum Kind : unsigned {
    kBool = 1,
    kInt = 2,
    kLong = 4,
    kFloat = 8,
    kDouble = 16,
    kDate = 32,
    kSpan = 64,
    kGuid = 128
  };
  struct Field {
    std::string name;
    std::unique_ptr<TypeGuess> type;
  };

  static unsigned kinds_of_number(std::string_view text, bool is_literal, bool has_decimal_comma);
  void see_scalar(std::string_view text, sheets::Cell::Form form, bool has_decimal_comma);
  /// These take their value off the front of `text`, and return false if it is none.
  bool see_value(std::string_view& text, std::size_t depth);
  bool see_items(std::string_view& text, char close, bool is_vector, std::size_t depth);
  TypeGuess* field(const std::string& name);
  std::optional<std::string> spell_nested(std::string_view name, InferredStructs& structs,
                                          bool is_inner) const;

  unsigned may_be_ = ~0U;
  bool has_scalar_ = false;
  bool has_nested_ = false;
  bool has_null_ = false;
  /// A JSON array or object cannot be kept as text.
  bool is_from_json_ = false;
  std::size_t longest_text_ = 0;

  std::vector<Field> fields_;
  std::unique_ptr<TypeGuess> element_;
  /// The lengths that its lists have had.
  std::size_t shortest_ = SIZE_MAX;
  std::size_t longest_ = 0;
};

}  // namespace tidepool::cli
