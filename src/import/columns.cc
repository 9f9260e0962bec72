// Flattens structs and arrays.
#include "src/import/columns.h"

#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"

namespace tidepool::sheets {
namespace {

void flatten(const Catalog& catalog, Part whole, std::vector<Part>& parts) {
  if (whole.type.nullable) whole.flags.push_back(whole.offset + detail::presence_offset(catalog, whole.type));
  whole.type.nullable = false;
  const std::size_t position = parts.size();
  parts.push_back(whole);
  if (whole.type.kind == TypeKind::array) {
    const std::uint32_t stride = detail::extent_of(catalog, *whole.type.element).size;
    for (std::uint32_t i = 0; i < whole.type.length; ++i) {
      flatten(catalog,
              {detail::concat(whole.header, "[", i, "]"), *whole.type.element, whole.offset + i * stride,
               whole.flags},
              parts);
    }
  } else if (whole.type.kind == TypeKind::structure) {
    const StructInfo& structure = catalog.structs[whole.type.target];
    const detail::StructLayout layout = detail::lay_out_struct(catalog, structure);
    for (std::size_t i = 0; i < structure.fields.size(); ++i) {
      const StructInfo::Field& field = structure.fields[i];
      flatten(catalog,
              {detail::concat(whole.header, ".", field.name), field.type, whole.offset + layout.offsets[i],
               whole.flags},
              parts);
    }
  }
  parts[position].inner = static_cast<std::uint32_t>(parts.size() - position - 1);
}

}  // namespace

std::vector<Part> parts_of(const Catalog& catalog, const std::string& name, const Type& type,
                           std::uint32_t offset) {
  std::vector<Part> parts;
  flatten(catalog, {name, type, offset}, parts);
  return parts;
}

std::vector<Part> scalars_of(const Catalog& catalog, const std::string& name, const Type& type,
                             std::uint32_t offset) {
  std::vector<Part> parts = parts_of(catalog, name, type, offset);
  std::erase_if(parts, [](const Part& part) { return part.type.is_composite(); });
  return parts;
}

}  // namespace tidepool::sheets
