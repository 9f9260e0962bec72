// The language server: messages in, messages out.
#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tidepool::lsp {

class Server {
 public:
  /// `send` gets each message, as JSON.
  explicit Server(std::function<void(const std::string&)> send);
  ~Server();

  void receive(std::string_view message);
  /// Sends the diagnostics, if a file has changed since it last did.
  void publish();
  /// Set once the client has said to exit.
  std::optional<int> exit_status() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Frames the messages with headers. Returns the exit status.
int serve(std::istream& input, std::ostream& output);

}  // namespace tidepool::lsp
