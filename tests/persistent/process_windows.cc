// Processes on Windows.
#include <array>
#include <cstdlib>

#include "src/base/platform/windows/api.h"
#include "tests/persistent/process.h"

namespace tidepool::testing {
namespace {

constexpr DWORD kKilled = 137;

HANDLE handle(std::intptr_t number) {
  return reinterpret_cast<HANDLE>(number);
}  // NOLINT(performance-no-int-to-ptr)

}  // namespace

bool has_posix_files() { return false; }

Process::Process(const std::string& test_case) {
  STARTUPINFOW start = {
      .cb = sizeof(start), .dwFlags = STARTF_USESTDHANDLES, .hStdError = GetStdHandle(STD_ERROR_HANDLE)};
  HANDLE input = nullptr;
  HANDLE output = nullptr;
  if (CreatePipe(&start.hStdInput, &input, nullptr, 0) == 0 ||
      CreatePipe(&output, &start.hStdOutput, nullptr, 0) == 0)
    std::abort();
  for (HANDLE end : {start.hStdInput, start.hStdOutput})
    SetHandleInformation(end, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  std::array<wchar_t, MAX_PATH> program{};
  GetModuleFileNameW(nullptr, program.data(), MAX_PATH);
  std::wstring line = detail::to_utf16("child --quiet --no-skip \"--test-case=" + test_case + "\"");
  PROCESS_INFORMATION made = {};
  if (CreateProcessW(program.data(), line.data(), nullptr, nullptr, TRUE, 0, nullptr, nullptr, &start,
                     &made) == 0)
    std::abort();
  for (HANDLE unused : {made.hThread, start.hStdInput, start.hStdOutput}) CloseHandle(unused);
  process_ = reinterpret_cast<std::intptr_t>(made.hProcess);
  input_ = reinterpret_cast<std::intptr_t>(input);
  output_ = reinterpret_cast<std::intptr_t>(output);
}

std::optional<std::string> Process::read(std::size_t size) const {
  std::string bytes(size, '\0');
  DWORD count = 0;
  ReadFile(handle(output_), bytes.data(), static_cast<DWORD>(size), &count, nullptr);
  return count != 0 ? std::optional(bytes) : std::nullopt;
}

bool Process::write(std::string_view bytes) const {
  DWORD count = 0;
  return WriteFile(handle(input_), bytes.data(), static_cast<DWORD>(bytes.size()), &count, nullptr) != 0;
}

void Process::kill() const { TerminateProcess(handle(process_), kKilled); }

std::optional<int> Process::wait() const {
  DWORD status = 0;
  WaitForSingleObject(handle(process_), INFINITE);
  GetExitCodeProcess(handle(process_), &status);
  for (const std::intptr_t number : {process_, input_, output_}) CloseHandle(handle(number));
  return status == kKilled ? std::nullopt : std::optional(static_cast<int>(status));
}

void kill_this_process() {
  TerminateProcess(GetCurrentProcess(), kKilled);
  std::abort();
}

// Nobody may write a file that is marked read-only.
bool become_player(const std::string& /*folder*/, const std::string& /*file*/) { return true; }

}  // namespace tidepool::testing
