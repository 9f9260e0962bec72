// Checks option lists and the values in them.
#include "sql/bind/schema/options.h"

#include <algorithm>

#include "sql/bind/expression/names.h"
#include "sql/bind/schema/types.h"

namespace tidepool::sql {
namespace {

std::string list_words(Words words) {
  std::string list;
  for (const std::string_view& word : words)
    list += concat(list.empty() ? "" : &word + 1 == words.end() ? " or " : ", ", quote(word));
  return list;
}

void read_names(Environment& environment, const syntax::Expr& list, std::vector<syntax::Name>& found) {
  for (const syntax::Expr& entry :
       list.as<syntax::ArrayLiteral>() ? std::span(list.operands) : std::span(&list, 1)) {
    if (std::optional<syntax::Name> name = read_name(environment, entry)) found.push_back(*std::move(name));
  }
}

}  // namespace

Options::Options(Environment& environment, const syntax::Items& items, const syntax::Name& owner, Words known)
    : environment_(environment), owner_(owner) {
  const std::string choices = known.size() == 0 ? "it takes none" : concat("it takes ", list_words(known));
  for (const syntax::Item& item : items) {
    if (!item.name) {
      environment.fail(Problem::unknown_option, item.value.span, "an option is written `name: value`",
                       choices);
      has_strays_ = true;
    } else if (std::find(known.begin(), known.end(), item.name->text) == known.end()) {
      environment.fail(Problem::unknown_option, item.name->span,
                       concat(quote(owner.text), " has no option ", quote(item.name->text)),
                       environment.suggest(item.name->text).among(known).help(choices));
      has_strays_ = true;
    } else if (!items_.emplace(item.name->text, &item).second) {
      environment.fail(Problem::duplicate_name, item.name->span,
                       concat("the option ", quote(item.name->text), " is given twice"));
    }
  }
}

bool Options::require(std::string_view name, std::string_view example) const {
  // A stray option is most likely this one, misspelt.
  if (!has(name) && !has_strays_) {
    environment_.fail(Problem::missing_option, owner_.span,
                      concat(quote(owner_.text), " needs the option ", quote(name)),
                      concat("add `", name, ": ", example, '`'));
  }
  return has(name);
}

void Options::forbid(std::string_view name, std::string_view reason) {
  if (!has(name)) return;
  environment_.fail(Problem::misplaced_option, span(name), concat(quote(name), ' ', reason), "remove it");
  items_.erase(items_.find(name));
}

const syntax::Expr* Options::value(std::string_view name) const {
  const auto found = items_.find(name);
  return found != items_.end() ? &found->second->value : nullptr;
}

std::optional<std::size_t> Options::choice(std::string_view option, Words choices) const {
  if (!has(option)) return std::nullopt;
  return read_choice(environment_, {path_of(*value(option)), value(option)->span}, choices);
}

std::optional<std::uint64_t> Options::integer(std::string_view name, std::uint64_t least,
                                              std::uint64_t most) const {
  const std::optional<WholeNumber> number =
      has(name) ? evaluate_integer(environment_, *value(name)) : std::nullopt;
  if (!number) return std::nullopt;
  if (!number->negative && number->magnitude >= least && number->magnitude <= most) return number->magnitude;
  return environment_.fail(Problem::invalid_option, value(name)->span,
                           concat(quote(name), " must be from ", least, " to ", most));
}

std::optional<syntax::Name> Options::name(std::string_view option) const {
  return has(option) ? read_name(environment_, *value(option)) : std::nullopt;
}

std::vector<syntax::Name> Options::names(std::string_view option) const {
  std::vector<syntax::Name> found;
  if (has(option)) read_names(environment_, *value(option), found);
  return found;
}

std::optional<std::size_t> read_choice(Environment& environment, const syntax::Name& word, Words choices) {
  const auto* found = std::find(choices.begin(), choices.end(), word.text);
  if (found != choices.end()) return static_cast<std::size_t>(found - choices.begin());
  return environment.fail(Problem::invalid_option, word.span, concat("expected ", list_words(choices)),
                          environment.suggest(word.text).among(choices).help());
}

std::optional<syntax::Name> read_name(Environment& environment, const syntax::Expr& value) {
  const auto* text = value.as<syntax::Text>();
  std::string name = text != nullptr ? text->bytes : path_of(value);
  if (name.empty() || name.find('\0') != std::string::npos)
    return environment.fail(Problem::invalid_option, value.span, "expected a name");
  if (!environment.check_limit(kNameBytes, name.size(), value.span)) return std::nullopt;
  return syntax::Name{std::move(name), value.span};
}

std::vector<syntax::Name> read_former_names(Environment& environment, const syntax::Attribute& attribute) {
  const auto is_named = [](const syntax::Item& item) { return item.name.has_value(); };
  std::vector<syntax::Name> found;
  if (attribute.arguments.empty() || std::ranges::any_of(attribute.arguments, is_named)) {
    environment.fail(Problem::invalid_option, attribute.name.span,
                     concat(quote(attribute.name.text), " takes a name, or a list of names"));
    return found;
  }
  for (const syntax::Item& item : attribute.arguments) read_names(environment, item.value, found);
  return found;
}

const syntax::Expr* sole_argument(Environment& environment, const syntax::Attribute& attribute) {
  if (attribute.arguments.size() == 1 && !attribute.arguments[0].name) return &attribute.arguments[0].value;
  environment.fail(Problem::invalid_option, attribute.name.span,
                   concat(quote(attribute.name.text), " takes one value, with no name"));
  return nullptr;
}

}  // namespace tidepool::sql
