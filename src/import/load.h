// One call's files, on their way into their tables.
#pragma once

#include <map>
#include <optional>
#include <span>

#include "src/import/numbering.h"

namespace tidepool::sheets {

struct Source {
  std::string_view table;
  /// A path, unless there are bytes.
  std::string name;
  std::optional<std::string> bytes;
  /// Empty for that of the options.
  std::string encoding = {};
  Opener open = open_csv;
};

/// A file's bytes as a sheet.
Result<std::unique_ptr<Sheet>> open_sheet(Source source, const Recogniser& recognise,
                                          const CsvOptions& options);

Status load(detail::World& world, std::vector<Source> sources, const CsvOptions& options);

class Load {
 public:
  Load(detail::World& world, const CsvOptions& options) : world_(world), options_(options) {}

  Status add(Source source);
  Status run();

 private:
  /// Each is written whole or not at all, in this order.
  enum class Store : std::uint8_t { content, save, frame };
  /// A trial is taken back.
  enum class Outcome : bool { trial, kept };

  Store store_of(TableIndex table) const;
  std::vector<RecordReader*> sheets_of(TableIndex table) const;
  std::vector<RecordReader*> sheets_in(Store store) const;
  Result<const Numbering*> numbering(TableIndex table);
  Status fill(Store store, Outcome outcome);
  Status problems() const;

  // In load_saved.cc.
  Status fill_file(Store store, Outcome outcome);
  Status insert_rows(TableIndex index);
  Status check_relations(const detail::TableShape& shape, const std::byte* record);
  Status follow_keys(TableIndex index, const std::map<TableIndex, detail::Renumbering>& moves);

  // In load_frame.cc.
  Status fill_frame(Outcome outcome);

  detail::World& world_;
  const CsvOptions& options_;
  std::vector<std::unique_ptr<RecordReader>> sheets_;
  std::map<TableIndex, Numbering> numberings_;
};

}  // namespace tidepool::sheets
