// A client of the language server, in the same process.
#pragma once

#include <set>
#include <string>

#include "tools/lsp/positions.h"
#include "tools/lsp/server.h"

namespace tidepool::lsp {

/// It has one file open, in which `$` marks the cursor.
class Client {
 public:
  explicit Client(const std::string& path) : document_{{"uri", uri_of_path(path)}} {}

  void type(std::string text) {
    const std::size_t cursor = std::min(text.find('$'), text.size());
    sql::Sources sources;
    sources.add("", text.erase(cursor, 1), 1);
    position_ = range_of(
        sources, {0, static_cast<std::uint32_t>(cursor), static_cast<std::uint32_t>(cursor)})["start"];
    send({{"method", "textDocument/didChange"},
          {"params", {{"textDocument", document_}, {"contentChanges", Json::array({{{"text", text}}})}}}});
    server_.publish();
  }

  Json ask(const std::string& method, Json parameters = Json::object()) {
    parameters.update({{"textDocument", document_}, {"position", position_}});
    send({{"id", 1}, {"method", "textDocument/" + method}, {"params", parameters}});
    return last.contains("error") ? last["error"]["message"] : last["result"];
  }

  std::set<std::string> completions(const std::string& text) {
    type(text);
    std::set<std::string> labels;
    for (const Json& item : ask("completion")) labels.insert(item.at("label").get<std::string>());
    return labels;
  }

  Json last;

 private:
  void send(const Json& message) {
    server_.receive(message.dump(-1, ' ', false, Json::error_handler_t::replace));
  }

  Json document_;
  Json position_;
  Server server_{[this](const std::string& message) { last = Json::parse(message); }};
};

}  // namespace tidepool::lsp
