// The command line on Windows, whose narrow calls all use the system's code page.
#include "src/base/platform/console.h"

#include <fcntl.h>
#include <io.h>

#include <array>
#include <atomic>

#include "src/base/platform/windows/api.h"
// It needs the header above.
#include <shellapi.h>

namespace tidepool::detail {
namespace {

// The handler can reach nothing else.
std::atomic<bool (*)()> interrupt_handler =
    nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

BOOL WINAPI on_control_key(DWORD event) {
  return event == CTRL_C_EVENT && interrupt_handler.load()() ? TRUE : FALSE;
}

HANDLE handle_of(std::FILE* stream) {
  return reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream)));
}  // NOLINT(performance-no-int-to-ptr)

}  // namespace

StandardStreams::StandardStreams() : code_page_(GetConsoleOutputCP()) {
  for (std::FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  SetConsoleOutputCP(CP_UTF8);
  for (std::FILE* stream : {stdout, stderr}) {
    if (DWORD mode = 0; GetConsoleMode(handle_of(stream), &mode) != 0)
      SetConsoleMode(handle_of(stream), mode | ENABLE_PROCESSED_OUTPUT | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
}

// The console outlasts the program.
StandardStreams::~StandardStreams() {
  std::fflush(nullptr);
  SetConsoleOutputCP(code_page_);
}

std::vector<std::string> program_arguments(int count, char** /*arguments*/) {
  wchar_t** wide = CommandLineToArgvW(GetCommandLineW(), &count);
  std::vector<std::string> arguments(count);
  for (int i = 0; i < count; ++i) arguments[i] = from_utf16(wide[i]);
  LocalFree(wide);
  return arguments;
}

std::optional<std::string> environment_variable(const char* name) {
  const wchar_t* value = _wgetenv(to_utf16(name).c_str());
  return value != nullptr ? std::optional(from_utf16(value)) : std::nullopt;
}

std::optional<std::string> home_folder() { return environment_variable("USERPROFILE"); }

// _isatty() would take NUL for one.
bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(handle_of(stream), &mode) != 0;
}

std::optional<std::string> read_typed_line() {
  constexpr wchar_t kEndOfInput = 0x1A;
  std::wstring line;
  while (!line.ends_with(L'\n')) {
    std::array<wchar_t, 1024> piece{};
    DWORD count = 0;
    const bool has_read =
        ReadConsoleW(handle_of(stdin), piece.data(), static_cast<DWORD>(piece.size()), &count, nullptr) != 0;
    if (count == 0)
      return has_read || GetLastError() == ERROR_OPERATION_ABORTED ? std::optional<std::string>("")
                                                                   : std::nullopt;
    line.append(piece.data(), count);
  }
  std::erase(line, L'\r');
  return line.starts_with(kEndOfInput) ? std::nullopt : std::optional(from_utf16(line));
}

void catch_interrupts(bool (*handle)()) {
  interrupt_handler = handle;
  SetConsoleCtrlHandler(on_control_key, TRUE);
}

void suspend_job() {}

}  // namespace tidepool::detail
