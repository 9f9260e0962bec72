// Checks each kind of definition.
#include "sql/bind/schema/definitions.h"

#include <algorithm>
#include <map>
#include <set>

#include "sql/bind/binder.h"
#include "sql/bind/expression/fold.h"
#include "sql/bind/schema/options.h"
#include "sql/bind/schema/types.h"
#include "src/base/former_names.h"
#include "tidepool/detail/layout.h"

namespace tidepool::sql {
namespace {

class Resolver {
 public:
  Resolver(Environment& environment, Declarations& declarations, Entity& entity, Schema& schema)
      : environment_(environment),
        declarations_(declarations),
        entity_(entity),
        name_(entity.declaration->name),
        schema_(schema) {}

  bool resolve(const syntax::Enum& written) {
    const std::optional<Type> underlying =
        written.underlying ? resolve_type(environment_, *written.underlying) : kInt;
    if (!underlying) return false;
    if (!underlying->is_integer() || underlying->nullable)
      return refuse(written.underlying->span, "an enum is stored as an integer type");
    if (written.members.empty()) return refuse(name_.span, "an enum needs at least one member");
    EnumInfo info{name_.text, underlying->kind};
    std::optional<WholeNumber> next = WholeNumber();
    bool sound = true;
    for (const syntax::Enum::Member& member : written.members) {
      const std::optional<WholeNumber> value =
          member.value
              ? evaluate_integer(environment_, *member.value, promoted(*underlying, Arithmetic::checked))
              : next;
      if (member.value && !value) return false;
      if (!value || !fits(*value, *underlying)) {
        environment_.fail(Problem::invalid_literal, member.name.span,
                          concat("the value of ", quote(member.name.text), " does not fit ",
                                 environment_.spell(*underlying)));
        return false;
      }
      sound &= claim(member.name);
      info.members.push_back({member.name.text, static_cast<std::int64_t>(value->bits())});
      sound &= bind_former_names(member.attributes, "an enum's member", info.members.back());
      next = successor(*value);
    }
    return check_former_names("member") && sound && add(schema_.catalog.enums, std::move(info));
  }

  template <class Item>
  bool bind_former_names(const std::vector<syntax::Attribute>& attributes, std::string_view owner,
                         Item& item) {
    for (const syntax::Attribute& attribute : attributes) {
      if (attribute.name.text != "@renamed_from" || !item.renamed_from.empty()) {
        environment_.fail(Problem::misplaced_option, attribute.name.span,
                          concat(owner, " takes only one `@renamed_from`"), "remove it");
        return false;
      }
      for (const syntax::Name& former : read_former_names(environment_, attribute)) {
        add_former_name(item, former.text);
        if (former_members_.emplace(former.text, former.span).second) continue;
        environment_.fail(Problem::duplicate_name, former.span,
                          concat("another member is already renamed from ", quote(former.text)));
        return false;
      }
    }
    return true;
  }

  // A file does not record which of these renames it has had, so an old name must be out of use.
  bool check_former_names(std::string_view what) {
    bool sound = true;
    for (const auto& [former, span] : former_members_) {
      if (!members_.contains(former)) continue;
      environment_.fail(Problem::duplicate_name, span,
                        concat(quote(former), " is still the name of a ", what),
                        concat("a save could not tell them apart, so choose another name for that ", what));
      sound = false;
    }
    return sound;
  }

  bool resolve(const syntax::Struct& written) {
    if (written.fields.empty()) return refuse(name_.span, "a struct needs at least one field");
    if (!environment_.check_limit(kColumns, written.fields.size(), name_.span)) return false;
    StructInfo info{name_.text};
    Footprint footprint{.leaves = 0};
    for (const syntax::Field& field : written.fields) {
      const std::optional<Type> type = resolve_type(environment_, field.type);
      if (!claim(field.name) || !type || !check_fixed_size(environment_, *type, "a struct", field.type.span))
        continue;
      const Footprint part = footprint_of(declarations_, *type);
      footprint = {footprint.leaves + part.leaves, std::max(footprint.depth, part.depth + 1)};
      StructInfo::Field bound{field.name.text, *type};
      if (bind_former_names(field.attributes, "a struct's field", bound))
        info.fields.push_back(std::move(bound));
    }
    if (!check_former_names("field")) return false;
    if (info.fields.size() != written.fields.size() || !check_footprint(environment_, footprint, name_.span))
      return false;
    if (!environment_.check_limit(kValueBytes, detail::lay_out_struct(schema_.catalog, info).extent.size,
                                  name_.span))
      return false;
    declarations_.struct_footprints.push_back(footprint);
    return add(schema_.catalog.structs, std::move(info));
  }

  bool resolve(const syntax::Constant& written) {
    Function constant{{name_.text, name_.span}};
    Binder binder(environment_, constant, Context::constant);
    if (!bind_value(binder, written.value, written.type, constant)) return false;
    entity_.type = constant.value.type;
    if (const std::optional<WholeNumber> number = fold_integer(constant.value)) {
      entity_.folded = constant.value = make_integer(*number, *entity_.type, constant.value.span);
    }
    return add(schema_.constants, std::move(constant));
  }

  template <class Other>
  bool resolve(const Other&) {
    return true;
  }

 private:
  static std::optional<WholeNumber> successor(WholeNumber number) {
    if (number.negative && number.magnitude > 0) return WholeNumber{true, number.magnitude - 1};
    return number.magnitude + 1 != 0 ? std::optional(WholeNumber{false, number.magnitude + 1}) : std::nullopt;
  }

  bool bind_value(Binder& binder, const syntax::Expr& value, const std::optional<syntax::TypeName>& type,
                  Function& function) {
    if (type && !(entity_.type = resolve_type(environment_, *type))) return false;
    Bound bound = type ? binder.bind_as(value, *entity_.type) : binder.bind(value);
    if (!bound) return false;
    function.value = *std::move(bound);
    return true;
  }

  bool claim(const syntax::Name& member) {
    if (members_.insert(member.text).second) return true;
    environment_.fail(Problem::duplicate_name, member.span,
                      concat(quote(name_.text), " already has ", quote(member.text)));
    return false;
  }

  bool refuse(Span span, std::string message, std::string help = {}) {
    environment_.fail(Problem::invalid_type, span, std::move(message), std::move(help));
    return false;
  }

  template <class T>
  bool add(std::vector<T>& list, T item) {
    entity_.index = static_cast<std::uint32_t>(list.size());
    list.push_back(std::move(item));
    return true;
  }

  Environment& environment_;
  Declarations& declarations_;
  Entity& entity_;
  const syntax::Name& name_;
  Schema& schema_;
  std::set<std::string_view> members_;
  std::map<std::string, Span> former_members_;
};

}  // namespace

bool resolve_definition(Environment& environment, Declarations& declarations, Entity& entity,
                        Schema& schema) {
  Resolver resolver(environment, declarations, entity, schema);
  return std::visit([&](const auto& written) { return resolver.resolve(written); }, entity.declaration->node);
}

}  // namespace tidepool::sql
