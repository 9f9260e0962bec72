// What the answers share.
#include "src/inspector/requests.h"

#include "src/base/strings.h"
#include "src/compiler/driver/live.h"
#include "tidepool/detail/value_text.h"

namespace tidepool::inspector {

Result<std::shared_ptr<const compiler::Compilation>> Request::compilation() const {
  std::shared_ptr<const compiler::Compilation> current;
  TIDEPOOL_TRY(mailbox.run([&](Database& database) -> Status {
    TIDEPOOL_TRY_VALUE(compiled, compiler::live_compilation(database));
    current = compiled;
    return {};
  }));
  return current;
}

Status Request::check_may_write() const {
  if (options.allow_writes) return {};
  return {Code::refused, "the inspector is read-only; have the game set InspectorOptions::allow_writes"};
}

Result<TableIndex> find_table(const Catalog& catalog, const std::string& name) {
  if (const std::optional<TableIndex> table = catalog.find_table(name)) return *table;
  return Status(Code::not_found, detail::concat("there is no table `", name, "`"));
}

Result<std::int64_t> id_in(const Request& request, const char* name) {
  if (const std::optional<std::int64_t> id = parse_number<std::int64_t>(request.text(name))) return *id;
  return Status(Code::invalid_argument, detail::concat("`", name, "` must be a whole number"));
}

Json cell_text(const Catalog& catalog, const Type& type, const std::byte* cell, std::size_t most) {
  if (is_null(catalog, type, cell)) return nullptr;
  if (!type.is_unbounded()) {
    const std::string text = format_value(catalog, type, cell);
    return text.size() > most ? text.substr(0, most) + "..." : text;
  }
  // A value may have many megabytes.
  auto start = detail::load<detail::TextCell>(cell);
  const std::size_t stride = type.is_list() ? detail::extent_of(catalog, *type.element).size : 1;
  const bool is_cut = start.size > most;
  if (is_cut) start.size = static_cast<std::uint32_t>(most / stride * stride);
  return format_value(catalog, type.without_null(), reinterpret_cast<const std::byte*>(&start)) +
         (is_cut ? "..." : "");
}

}  // namespace tidepool::inspector
