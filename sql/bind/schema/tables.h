// Binds one table: its shape in tables.cc, its attributes in attributes.cc, its indexes in indexes.cc
// and grids.cc, and what its sheets need in content.cc.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sql/bind/schema/options.h"
#include "sql/bound.h"

namespace tidepool::sql {

/// Every table goes through each pass before any goes through the next, since they refer to each other.
class TableBinder {
 public:
  TableBinder(Environment& environment, Declarations& declarations, Schema& schema, const Entity& entity);

  /// The options, the columns' names and types, and the id.
  void bind_shape();
  /// The other attributes, and the indexes that they imply.
  void bind_attributes();
  /// In place of both, for a view that has its columns.
  void bind_view_indexes();

 private:
  void bind_options();
  void bind_former_name(const syntax::Name& former);
  void bind_column(const syntax::Field& field);
  std::optional<Type> bind_column_type(const syntax::Field& field);
  void bind_id(const syntax::Attribute& attribute, ColumnIndex column);
  void check_row_size();

  void bind_attribute(const syntax::Attribute& attribute, std::optional<ColumnIndex> column);
  void bind_default(const syntax::Attribute& attribute, std::optional<ColumnIndex> column);
  void bind_renamed_from(const syntax::Attribute& attribute, std::optional<ColumnIndex> column);
  void bind_relation(const syntax::Attribute& attribute, std::optional<ColumnIndex> column);
  std::optional<TableIndex> bind_referenced_table(const syntax::Expr& reference);
  void bind_on_delete(const syntax::Attribute& attribute, std::optional<ColumnIndex> column);
  void bind_parent(const syntax::Attribute& attribute, std::optional<ColumnIndex> column);
  void bind_group(const syntax::Attribute& attribute, std::optional<ColumnIndex>);

  void bind_key(const syntax::Attribute& attribute, std::optional<ColumnIndex> column);
  void bind_heading(const syntax::Attribute& attribute, std::optional<ColumnIndex> column);
  void add_key_index();

  void bind_index(const syntax::Attribute& attribute, std::optional<ColumnIndex> column);
  std::string bind_index_name(const Options& options);
  std::optional<IndexKind> bind_index_kind(const Options& options);
  std::optional<std::vector<ColumnIndex>> bind_fields(const Options& options);
  bool bind_index_key(Options& options, IndexInfo& index, Span span);
  bool check_key_column(IndexKind kind, ColumnIndex column, Span span);
  void bind_index_filter(const syntax::Expr& filter, IndexInfo& index);
  void add_implied_indexes();
  void add_depth_index();
  void name_indexes();

  void bind_grid(Options& options, std::optional<ColumnIndex> column, Span span);
  bool add_axes(const syntax::Name& path, GridInfo& grid);

  ColumnInfo& column_at(ColumnIndex column) { return table_.columns[column]; }
  Span span_of(ColumnIndex column) const { return fields_[column]->name.span; }
  bool is_grouped(ColumnIndex column) const;

  Environment& environment_;
  Declarations& declarations_;
  Schema& schema_;
  const syntax::Name& name_;
  const syntax::Table& written_;
  TableIndex index_;
  TableInfo& table_;
  /// The declaration of each column.
  std::vector<const syntax::Field*> fields_;
  /// The columns so far, by the name that must be unique.
  std::map<std::string, ColumnIndex> column_keys_;
};

}  // namespace tidepool::sql
