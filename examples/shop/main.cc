// Buys what its arguments name, and lists the bag. docs/content.md takes it through a patch.
#include <iostream>
#include <span>

#include "shop.tide.h"

namespace {

tidepool::Status visit(std::span<char*> purchases) {
  auto db = shop::Database::open({.path = "save.db", .content = "content.db"});
  if (!db) return db.status();
  for (const char* name : purchases) TIDEPOOL_TRY(db->buy(name));
  return db->owned([](const auto& item) {
    std::cout << item.name << " (id " << item.id << ") costs " << item.price << '\n';
  });
}

}  // namespace

int main(int count, char** arguments) {
  const tidepool::Status status = visit({arguments + 1, arguments + count});
  if (!status) std::cerr << status.message() << '\n';
  return status ? 0 : 1;
}
