// The HTTP server, and the checks that keep out other users and other sites' pages.
#include "tidepool/inspector.h"

#include <absl/strings/str_replace.h>
#include <httplib.h>

#include <random>
#include <thread>

#include "src/base/strings.h"
#include "src/compiler/driver/live.h"
#include "src/inspector/page_text.h"
#include "src/inspector/requests.h"
#include "src/runtime/report/page.h"
#include "src/runtime/threads/attachment.h"

namespace tidepool {
namespace inspector {
namespace {

using detail::concat;

constexpr const char* kLoopback = "127.0.0.1";
constexpr std::size_t kMostRequestBytes = std::size_t{64} << 10;

using Answer = Result<Json> (*)(const Request&);
struct Route {
  const char* path;
  Answer answer;
};
constexpr Route kRoutes[] = {
    {"/api/complete", complete_statement},
    {"/api/control", control},
    {"/api/edit", edit_cell},
    {"/api/entity", describe_entity},
    {"/api/explain", explain_statement},
    {"/api/frames", describe_frames},
    {"/api/memory", describe_memory},
    {"/api/points", list_points},
    {"/api/rows", list_rows},
    {"/api/run", run_statement},
    {"/api/schedule", describe_schedule},
    {"/api/schema", describe_schema},
    {"/api/state", describe_state},
};

enum HttpStatus : std::uint16_t {
  kOk = 200,
  kBadRequest = 400,
  kForbidden = 403,
  kLengthRequired = 411,
  kTooLarge = 413
};

std::string random_word() {
  std::random_device entropy;
  std::string bytes;
  while (bytes.size() < 16) bytes += static_cast<char>(entropy());
  return format_hex(bytes);
}

// It takes the same time wherever they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
  if (given.size() != secret.size()) return false;
  int difference = 0;
  for (std::size_t i = 0; i < secret.size(); ++i) difference |= given[i] ^ secret[i];
  return difference == 0;
}

void reply(httplib::Response& response, int status, const Json& body) {
  response.status = status;
  // With the charset, cpp-httplib does not spend its time on compressing it.
  response.set_content(body.dump(-1, ' ', false, Json::error_handler_t::replace),
                       "application/json; charset=utf-8");
}

}  // namespace

class Server {
 public:
  explicit Server(const InspectorOptions& options) : options_(options) {}
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    mailbox->retire();
    mailbox->close();
    http_.stop();
    if (thread_.joinable()) thread_.join();
  }

  Status start() {
    configure();
    port_ = options_.port == 0                             ? http_.bind_to_any_port(kLoopback)
            : http_.bind_to_port(kLoopback, options_.port) ? options_.port
                                                           : -1;
    if (port_ < 0)
      return {Code::io, concat("the inspector cannot listen on port ", options_.port,
                               "; choose another, or 0 for any")};
    address = concat("http://", kLoopback, ':', port_, "/?token=", token_);
    thread_ = std::thread([this] {
      http_.listen_after_bind();
      has_ended_ = true;
    });
    // Until then, stop() would do nothing.
    while (!http_.is_running() && !has_ended_) std::this_thread::yield();
    return {};
  }

  const std::shared_ptr<Mailbox> mailbox = std::make_shared<Mailbox>();
  std::string address;

 private:
  void configure() {
    constexpr std::size_t kThreads = 6;
    http_.new_task_queue = [] { return new httplib::ThreadPool(kThreads); };
    // The body of a refused request is never read, and must not pass for the next request.
    http_.set_keep_alive_max_count(1);
    http_.set_keep_alive_timeout(1);
    // By default a second game could listen on the same port, and get half of the requests.
    http_.set_socket_options([](auto socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, reinterpret_cast<const char*>(&yes), sizeof(yes));
    });
    http_.set_default_headers({{"Cache-Control", "no-store"},
                               {"Referrer-Policy", "no-referrer"},
                               {"X-Content-Type-Options", "nosniff"}});
    http_.set_pre_routing_handler([this](const httplib::Request& request, httplib::Response& response) {
      const auto [status, reason] = screen(request);
      if (status == kOk) return httplib::Server::HandlerResponse::Unhandled;
      reply(response, status, {{"error", reason}});
      return httplib::Server::HandlerResponse::Handled;
    });
    http_.Get("/",
              [](const httplib::Request& /*request*/, httplib::Response& response) { serve_page(response); });
    for (const Route& route : kRoutes) {
      http_.Post(route.path,
                 [this, answer = route.answer](const httplib::Request& request, httplib::Response& response) {
                   serve(answer, request, response);
                 });
    }
  }

  // A name that another site points at this address would give its pages the same origin, so the host counts
  // too.
  std::pair<HttpStatus, std::string> screen(const httplib::Request& request) const {
    const std::string host = request.get_header_value("Host");
    if (host != concat(kLoopback, ':', port_) && host != concat("localhost:", port_))
      return {kForbidden, "the inspector answers only under its own address"};
    if (request.has_header("Origin") && request.get_header_value("Origin") != "http://" + host)
      return {kForbidden, "the inspector answers only its own page"};
    if (!is_same_secret(request.get_param_value("token"), token_))
      return {kForbidden, "the token is missing or wrong; open the whole address that the game gave"};
    const std::optional<std::size_t> length =
        parse_number<std::size_t>(request.get_header_value("Content-Length"));
    if (request.has_header("Transfer-Encoding") || request.has_header("Content-Encoding") ||
        (request.method != "GET" && !length))
      return {kLengthRequired, "a body must be plain, and state its length"};
    if (length > kMostRequestBytes)
      return {kTooLarge, concat("a request may have at most ", kMostRequestBytes, " bytes")};
    return {kOk, ""};
  }

  static void serve_page(httplib::Response& response) {
    const std::string nonce = random_word();
    response.set_header(
        "Content-Security-Policy",
        concat("default-src 'none'; script-src 'nonce-", nonce,
               "'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; frame-ancestors 'none'"));
    response.set_content(
        absl::StrReplaceAll(kPageHtml, {{"/*STYLE*/", concat(report::style_sheet(), kPageStyle)},
                                        {"NONCE", nonce},
                                        {"/*SCRIPT*/", kPageScript}}),
        "text/html; charset=utf-8");
  }

  void serve(Answer answer, const httplib::Request& request, httplib::Response& response) const try {
    const Json body = Json::parse(request.body);
    const Result<Json> result = answer({body, options_, *mailbox});
    if (result) return reply(response, kOk, *result);
    reply(response, result.status().code() == Code::refused ? kForbidden : kBadRequest,
          {{"error", result.status().message()}});
  } catch (const Json::exception& error) {
    reply(response, kBadRequest, {{"error", error.what()}});
  }

  InspectorOptions options_;
  std::string token_ = random_word();
  int port_ = 0;
  httplib::Server http_;
  std::atomic<bool> has_ended_ = false;
  std::thread thread_;
};

}  // namespace inspector

Result<Inspector> Inspector::start(Database& database, const InspectorOptions& options) {
  TIDEPOOL_TRY(detail::check_may_attach(database.world(), "start an inspector"));
  // The first request would otherwise compile the schema between two frames.
  TIDEPOOL_TRY(compiler::live_compilation(database).status());
  auto server = std::make_shared<inspector::Server>(options);
  TIDEPOOL_TRY(server->start());
  database.world().runner().hooks().add(server->mailbox);
  return Inspector(std::move(server));
}

const std::string& Inspector::address() const { return server_->address; }

}  // namespace tidepool
