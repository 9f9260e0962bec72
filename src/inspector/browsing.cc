// Pages of a table, and the points of a map. A query runs on one slice of the ids at a time, so that a large
// table takes many frames and holds up none.
#include <algorithm>
#include <chrono>
#include <cmath>

#include "src/base/strings.h"
#include "src/import/columns.h"
#include "src/inspector/id_walk.h"
#include "src/inspector/requests.h"
#include "src/inspector/statement.h"
#include "src/runtime/database/sampling.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::inspector {
namespace {

using compiler::ResultSet;
using detail::concat;
using Compiled = std::shared_ptr<const compiler::Compilation>;
using Ids = std::vector<std::int64_t>;

constexpr std::size_t kPageRows = 50;
/// A sorted page is found by keeping all the rows up to it.
constexpr std::size_t kMostSortedRows = 1000;
constexpr std::size_t kMostPoints = 20'000;
constexpr RunLimits kSliceLimits{.work = 200'000};

// Views are left out because a statement cannot name their ids.
bool is_walked(const TableInfo& table) { return table.id_column && table.backing != Backing::view; }

std::string join_by_id(const TableInfo& table, std::string_view alias) {
  return concat("| join ", table.name, " ", alias,
                table.kind == TableKind::ephemeral ? " including disabled (" : " (", alias, ".",
                table.columns[*table.id_column].name, " == tidepool_id)\n");
}

std::string rows_of(const TableInfo& table) {
  return is_walked(table) ? "from items(@ids) tidepool_item | let tidepool_id = tidepool_item.value\n" +
                                join_by_id(table, "tidepool_row")
                          : concat("from ", table.name, " tidepool_row\n");
}

// It has a line to itself, since it may end in a comment.
std::string filter_of(const Request& request) {
  const std::string condition = request.body.value("filter", "");
  return condition.find_first_not_of(' ') == std::string::npos ? ""
                                                               : concat("| filter (\n", condition, "\n)\n");
}

Result<std::unique_ptr<Statement>> plan_over_ids(const Compiled& compilation, const std::string& text) {
  return Statement::plan(compilation, text, "ids: long[]", kSliceLimits);
}

Status read_ids(Statement& statement, Database& database, const Ids& ids, ResultSet& rows) {
  const auto list =
      detail::TextCell::of({reinterpret_cast<const char*>(ids.data()), ids.size() * sizeof(ids[0])});
  return statement.read(database, &list, rows);
}

std::int64_t id_at(const ResultSet& rows, std::size_t row) {
  return detail::load<std::int64_t>(rows.cell(row, 0));
}

// Until `step` gives false. A frame takes one step, and more while there is time for another as long.
Status repeat_between_frames(Mailbox& mailbox, const std::function<Result<bool>(Database&)>& step) {
  for (bool goes_on = true; goes_on;) {
    TIDEPOOL_TRY(mailbox.run([&](Database& database) -> Status {
      for (std::chrono::nanoseconds last{}; goes_on && (last.count() == 0 || mailbox.has_time(last));) {
        const auto start = std::chrono::steady_clock::now();
        TIDEPOOL_TRY_VALUE(again, step(database));
        goes_on = again;
        last = std::chrono::steady_clock::now() - start;
      }
      return {};
    }));
  }
  return {};
}

class Page {
 public:
  Page(const Request& request, Compiled compilation, TableIndex table)
      : request_(request),
        compilation_(std::move(compilation)),
        index_(table),
        table_(compilation_->catalog().tables[table]),
        sort_(request.body.value("sort", "")),
        skipped_(request.body.value("skip", std::size_t{0})) {}

  Result<Json> list() {
    if (!sort_.empty() && !table_.find_column(sort_))
      return Status(Code::not_found, concat("`", table_.name, "` has no column `", sort_, "`"));
    if (is_walked(table_) && skipped_ >= kMostSortedRows)
      return Status(Code::limit_exceeded, concat("only the first ", kMostSortedRows,
                                                 " rows are kept in order; narrow them with a filter"));
    TIDEPOOL_TRY(is_walked(table_) ? list_by_ids() : list_at_once());
    return Json{{"rows", rows_}, {"more", has_more_}};
  }

 private:
  std::string sort_key() const {
    return concat(request_.body.value("descending", false) ? "-" : "", "tidepool_row.", sort_);
  }

  std::string selection(std::string_view id) const {
    const std::size_t shown = table_.columns.size() - (table_.backing == Backing::view ? 1 : 0);
    return concat("| select { id = ", id,
                  join_first(shown, "",
                             [&](std::size_t i) {
                               return concat(", c", i, " = tidepool_row.", table_.columns[i].name);
                             }),
                  " }");
  }

  void add_row(const ResultSet& found, std::size_t row) {
    constexpr std::size_t kMostBytes = 200;
    Json cells = Json::array();
    for (std::size_t column = 1; column < found.columns().size(); ++column)
      cells.push_back(cell_text(compilation_->catalog(), found.columns()[column].type,
                                found.cell(row, column), kMostBytes));
    rows_.push_back({{"id", concat(id_at(found, row))}, {"cells", std::move(cells)}});
  }

  Status list_at_once() {
    const std::string text =
        concat(rows_of(table_), filter_of(request_), sort_.empty() ? "" : "| sort " + sort_key(), " | skip ",
               skipped_, " | take ", kPageRows + 1, selection("0 as long"));
    TIDEPOOL_TRY_VALUE(statement, Statement::plan(compilation_, text, "", request_.options.limits));
    ResultSet found(statement->program().outputs);
    TIDEPOOL_TRY(request_.mailbox.run(
        [&, &query = *statement](Database& database) { return query.read(database, nullptr, found); }));
    has_more_ = found.size() > kPageRows;
    for (std::size_t row = 0; row < std::min(found.size(), kPageRows); ++row) add_row(found, row);
    return {};
  }

  Status list_by_ids() {
    TIDEPOOL_TRY_VALUE(ids, pick_ids());
    has_more_ = ids.size() > skipped_ + kPageRows;
    ids.resize(std::min(ids.size(), skipped_ + kPageRows));
    ids.erase(ids.begin(), ids.begin() + static_cast<std::ptrdiff_t>(std::min(ids.size(), skipped_)));
    TIDEPOOL_TRY_VALUE(statement, plan_over_ids(compilation_, rows_of(table_) + selection("tidepool_id")));
    ResultSet found(statement->program().outputs);
    TIDEPOOL_TRY(
        request_.mailbox.run([&](Database& database) { return read_ids(*statement, database, ids, found); }));
    for (const std::int64_t id : ids) {
      for (std::size_t row = 0; row < found.size(); ++row) {
        if (id_at(found, row) == id) add_row(found, row);
      }
    }
    return {};
  }

  // The best rows so far compete with each slice. It finds one more than the page needs.
  Result<Ids> pick_ids() const {
    const std::size_t wanted = skipped_ + kPageRows + 1;
    TIDEPOOL_TRY_VALUE(first, request_.body.contains("first") ? id_in(request_, "first") : INT64_MIN);
    TIDEPOOL_TRY_VALUE(
        statement,
        plan_over_ids(compilation_, concat(rows_of(table_), filter_of(request_), "| sort { ",
                                           sort_.empty() ? "" : sort_key() + ", ", "tidepool_id } | take ",
                                           wanted, " | select { id = tidepool_id as long }")));
    IdWalk walk(index_, first);
    Ids best;
    Status errand = repeat_between_frames(request_.mailbox, [&](Database& database) -> Result<bool> {
      TIDEPOOL_TRY(walk.advance(database.world(), best));
      ResultSet found(statement->program().outputs);
      TIDEPOOL_TRY(read_ids(*statement, database, best, found));
      best.resize(found.size());
      for (std::size_t row = 0; row < found.size(); ++row) best[row] = id_at(found, row);
      return !walk.is_done() && (!sort_.empty() || best.size() < wanted);
    });
    if (!errand) return errand;
    return best;
  }

  const Request& request_;
  Compiled compilation_;
  TableIndex index_;
  const TableInfo& table_;
  std::string sort_;
  std::size_t skipped_;
  Json rows_ = Json::array();
  bool has_more_ = false;
};

struct Axis {
  TableIndex table = 0;
  /// Such as "at.x".
  std::string path;
};

Result<Axis> find_axis(const Catalog& catalog, const std::string& name) {
  const std::size_t dot = std::min(name.find('.'), name.size());
  TIDEPOOL_TRY_VALUE(table, find_table(catalog, name.substr(0, dot)));
  for (const std::string& path : axes_of(catalog, catalog.tables[table])) {
    if (name.substr(dot) == '.' + path) return Axis{table, path};
  }
  return Status(Code::not_found, concat("`", name, "` is no number of a table that has ids"));
}

}  // namespace

std::vector<std::string> axes_of(const Catalog& catalog, const TableInfo& table) {
  std::vector<std::string> paths;
  for (const ColumnInfo& column : table.columns) {
    for (const sheets::Part& scalar : sheets::scalars_of(catalog, column.name, column.type, 0)) {
      if (is_walked(table) && scalar.type.is_number()) paths.push_back(scalar.header);
    }
  }
  return paths;
}

Result<Json> list_rows(const Request& request) {
  TIDEPOOL_TRY_VALUE(compilation, request.compilation());
  TIDEPOOL_TRY_VALUE(table, find_table(compilation->catalog(), request.text("table")));
  return Page(request, compilation, table).list();
}

// Of a large table it takes the ids that are multiples of a stride, so the same rows stay on the map.
Result<Json> list_points(const Request& request) {
  TIDEPOOL_TRY_VALUE(compilation, request.compilation());
  const Catalog& catalog = compilation->catalog();
  TIDEPOOL_TRY_VALUE(x, find_axis(catalog, request.text("x")));
  TIDEPOOL_TRY_VALUE(y, find_axis(catalog, request.text("y")));
  const bool is_joined = y.table != x.table;
  TIDEPOOL_TRY_VALUE(
      statement,
      plan_over_ids(compilation,
                    concat(rows_of(catalog.tables[x.table]),
                           is_joined ? join_by_id(catalog.tables[y.table], "tidepool_other") : "",
                           filter_of(request), "| select { id = tidepool_id as long, x = tidepool_row.",
                           x.path, " as double, y = ", is_joined ? "tidepool_other." : "tidepool_row.",
                           y.path, " as double }")));
  const bool is_filtered = !filter_of(request).empty();
  IdWalk walk(x.table, INT64_MIN);
  ResultSet found(statement->program().outputs);
  std::int64_t stride = 0;
  Ids ids;
  Status errand = repeat_between_frames(request.mailbox, [&](Database& database) -> Result<bool> {
    if (stride == 0)
      stride =
          1 + (is_filtered
                   ? 0
                   : static_cast<std::int64_t>(detail::row_count(database.world(), x.table) / kMostPoints));
    ids.clear();
    TIDEPOOL_TRY(walk.advance(database.world(), ids));
    std::erase_if(ids, [&](std::int64_t id) { return id % stride != 0; });
    TIDEPOOL_TRY(read_ids(*statement, database, ids, found));
    return !walk.is_done() && found.size() <= 2 * kMostPoints;
  });
  if (!errand) return errand;
  Json points = Json::array();
  for (std::size_t row = 0; row < found.size(); ++row) {
    const auto at = [&](std::size_t column) { return detail::load<double>(found.cell(row, column)); };
    const auto lacks = [&](std::size_t column) {
      return is_null(catalog, found.columns()[column].type, found.cell(row, column));
    };
    if (!lacks(1) && !lacks(2) && std::isfinite(at(1) + at(2)))
      points.push_back({concat(id_at(found, row)), at(1), at(2)});
  }
  return Json{{"points", std::move(points)}, {"whole", stride == 1 && walk.is_done()}};
}

}  // namespace tidepool::inspector
