// Flattens structs and arrays.
#include "src/import/columns.h"

#include "tidepool/detail/concat.h"
#include "tidepool/detail/layout.h"

namespace tidepool::csv {
namespace {

void flatten(const Catalog& catalog, Scalar whole, std::vector<Scalar>& scalars) {
  if (whole.type.nullable) whole.flags.push_back(whole.offset + detail::presence_offset(catalog, whole.type));
  whole.type.nullable = false;
  if (whole.type.kind == TypeKind::array) {
    const std::uint32_t stride = detail::extent_of(catalog, *whole.type.element).size;
    for (std::uint32_t i = 0; i < whole.type.length; ++i) {
      flatten(catalog,
              {detail::concat(whole.header, "[", i, "]"), *whole.type.element, whole.offset + i * stride,
               whole.flags},
              scalars);
    }
  } else if (whole.type.kind == TypeKind::structure) {
    const StructInfo& structure = catalog.structs[whole.type.target];
    const detail::StructLayout layout = detail::lay_out_struct(catalog, structure);
    for (std::size_t i = 0; i < structure.fields.size(); ++i) {
      const StructInfo::Field& field = structure.fields[i];
      flatten(catalog,
              {detail::concat(whole.header, ".", field.name), field.type, whole.offset + layout.offsets[i],
               whole.flags},
              scalars);
    }
  } else {
    scalars.push_back(std::move(whole));
  }
}

}  // namespace

std::vector<Scalar> scalars_of(const Catalog& catalog, const std::string& name, const Type& type,
                               std::uint32_t offset) {
  std::vector<Scalar> scalars;
  flatten(catalog, {name, type, offset}, scalars);
  return scalars;
}

}  // namespace tidepool::csv
