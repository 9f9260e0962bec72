// JSON-RPC, the life of a session, and diagnostics.
#include "tools/lsp/server.h"

#include <istream>
#include <ostream>
#include <set>

#include "src/base/strings.h"
#include "tools/lsp/requests.h"

namespace tidepool::lsp {
namespace {

enum class RpcError : std::int16_t {
  parse = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_parameters = -32602,
};
// It is outside JSON-RPC's own range.
constexpr int kRequestFailed = -32803;

struct Method {
  std::string_view name;
  Result<Json> (*answer)(Workspace&, const Json&);
};
constexpr Method kMethods[] = {
    {"textDocument/completion", complete},
    {"textDocument/definition", find_definition},
    {"textDocument/documentSymbol", list_document_symbols},
    {"textDocument/hover", hover},
    {"textDocument/prepareRename", prepare_rename},
    {"textDocument/references", find_references},
    {"textDocument/rename", rename},
    {"workspace/symbol", list_workspace_symbols},
};

Json capabilities() {
  constexpr int kWholeText = 1;
  return {{"textDocumentSync", {{"openClose", true}, {"change", kWholeText}, {"save", true}}},
          {"completionProvider", {{"triggerCharacters", Json::array({".", "@"})}}},
          {"definitionProvider", true},
          {"documentSymbolProvider", true},
          {"hoverProvider", true},
          {"referencesProvider", true},
          {"renameProvider", {{"prepareProvider", true}}},
          {"workspaceSymbolProvider", true}};
}

Json diagnostics_of(const Document& document) {
  Json list = Json::array();
  for (const sql::Diagnostic& item : document.analysis.diagnostics.items()) {
    if (item.span.file != document.file) continue;
    list.push_back({{"range", range_of(document.analysis.sources(), item.span)},
                    {"severity", item.severity() == sql::Severity::error ? 1 : 2},
                    {"code", item.code()},
                    {"source", "tidepool"},
                    {"message", detail::concat(item.message, item.note.empty() ? "" : "\nnote: ", item.note,
                                               item.help.empty() ? "" : "\nhelp: ", item.help)}});
  }
  return list;
}

}  // namespace

class Server::State {
 public:
  explicit State(std::function<void(const std::string&)> send) : send_(std::move(send)) {}

  void receive(std::string_view text) {
    const Json message = Json::parse(text, nullptr, false);
    if (message.is_discarded()) return fail({}, RpcError::parse, "the message is not JSON");
    const bool is_request = message.contains("id");
    if (is_request && !message["id"].is_primitive())
      return fail({}, RpcError::invalid_request, "an id is a number or a string");
    if (!message.contains("method")) return;
    try {
      const auto method = message.at("method").get<std::string>();
      const Json none = Json::object();
      const Json& parameters = message.contains("params") ? message["params"] : none;
      is_request ? answer(message["id"], method, parameters) : take_notice(method, parameters);
    } catch (const Json::exception& error) {
      if (is_request) fail(message["id"], RpcError::invalid_parameters, error.what());
    }
  }

  // Files that are not open get theirs too, since an edit in one file may break another.
  void publish() {
    if (!std::exchange(is_stale_, false)) return;
    std::map<std::string, Json> lists;
    for (const auto& [path, text] : workspace_.open_texts()) {
      const Document document = workspace_.document(path);
      lists[path] = diagnostics_of(document);
      for (const sql::Diagnostic& item : document.analysis.diagnostics.items()) {
        const std::string other(document.analysis.sources().name(item.span.file));
        if (!lists.contains(other)) lists[other] = diagnostics_of({document.analysis, item.span.file});
      }
    }
    for (const std::string& path : std::exchange(marked_, {})) lists.try_emplace(path, Json::array());
    for (const auto& [path, list] : lists) {
      if (!list.empty()) marked_.insert(path);
      send({{"method", "textDocument/publishDiagnostics"},
            {"params", {{"uri", uri_of_path(path)}, {"diagnostics", list}}}});
    }
  }

  std::optional<int> exit_status;

 private:
  void answer(const Json& id, const std::string& method, const Json& parameters) {
    if (is_shut_down_) return fail(id, RpcError::invalid_request, "the server has been shut down");
    if (method == "initialize") {
      add_folders(parameters);
      return send({{"id", id},
                   {"result", {{"capabilities", capabilities()}, {"serverInfo", {{"name", "tidepool"}}}}}});
    }
    if (method == "shutdown") {
      is_shut_down_ = true;
      return send({{"id", id}, {"result", nullptr}});
    }
    for (const Method& known : kMethods) {
      if (known.name != method) continue;
      const Result<Json> result = known.answer(workspace_, parameters);
      return result ? send({{"id", id}, {"result", *result}})
                    : fail(id, kRequestFailed, result.status().message());
    }
    fail(id, RpcError::unknown_method, "there is no method " + method);
  }

  void add_folders(const Json& parameters) {
    std::set<std::string> uris;
    if (const auto root = parameters.find("rootUri"); root != parameters.end() && root->is_string())
      uris.insert(root->get<std::string>());
    if (const auto folders = parameters.find("workspaceFolders"); folders != parameters.end()) {
      for (const Json& folder : *folders) uris.insert(folder.at("uri").get<std::string>());
    }
    for (const std::string& uri : uris) workspace_.add_folder(path_of_uri(uri));
  }

  void take_notice(const std::string& method, const Json& parameters) {
    if (method == "textDocument/didOpen") {
      workspace_.edit(document_path(parameters), parameters.at("textDocument").at("text").get<std::string>());
    } else if (method == "textDocument/didChange") {
      for (const Json& change : parameters.at("contentChanges"))
        workspace_.edit(document_path(parameters), change.at("text").get<std::string>());
    } else if (method == "textDocument/didClose") {
      workspace_.close(document_path(parameters));
    } else if (method == "textDocument/didSave") {
      workspace_.refresh(document_path(parameters));
    } else if (method == "workspace/didChangeWatchedFiles") {
      for (const Json& change : parameters.at("changes"))
        workspace_.refresh(path_of_uri(change.at("uri").get<std::string>()));
    } else {
      if (method == "exit") exit_status = is_shut_down_ ? 0 : 1;
      return;
    }
    is_stale_ = true;
  }

  void send(Json message) const {
    message["jsonrpc"] = "2.0";
    send_(message.dump(-1, ' ', false, Json::error_handler_t::replace));
  }
  void fail(const Json& id, const Json& code, const std::string& text) const {
    send({{"id", id}, {"error", {{"code", code}, {"message", text}}}});
  }

  std::function<void(const std::string&)> send_;
  Workspace workspace_;
  /// The files that the client has diagnostics for.
  std::set<std::string> marked_;
  bool is_stale_ = false;
  bool is_shut_down_ = false;
};

Server::Server(std::function<void(const std::string&)> send)
    : state_(std::make_unique<State>(std::move(send))) {}
Server::~Server() = default;
void Server::receive(std::string_view message) { state_->receive(message); }
void Server::publish() { state_->publish(); }
std::optional<int> Server::exit_status() const { return state_->exit_status; }

int serve(std::istream& input, std::ostream& output) {
  // Escapes may make a file's text six times as long.
  constexpr std::size_t kMostBytes = 8 * sql::kSourceBytes.most;
  constexpr std::string_view kLength = "content-length:";
  Server server([&](const std::string& message) {
    output << "Content-Length: " << message.size() << "\r\n\r\n" << message << std::flush;
  });
  std::size_t length = 0;
  for (std::string line; !server.exit_status() && output && std::getline(input, line);) {
    std::erase_if(line, [](char letter) { return letter == ' ' || letter == '\r'; });
    if (fold_case(line).starts_with(kLength))
      length = parse_number<std::size_t>(line.substr(kLength.size())).value_or(0);
    if (!line.empty() || length == 0) continue;
    std::string message(length <= kMostBytes ? length : 0, '\0');
    if (message.empty()) input.ignore(static_cast<std::streamsize>(length));
    if (!input.read(message.data(), std::ssize(message))) break;
    length = 0;
    server.receive(message);
    // While more edits wait, their diagnostics would be out of date.
    if (input.rdbuf()->in_avail() <= 0) server.publish();
  }
  return server.exit_status().value_or(1);
}

}  // namespace tidepool::lsp
