// toprope-clang REQUEST REPLY: reads one serialised Request from a file, and writes the Reply to another.
#include <clang/Basic/Stack.h>
#include <clang/Basic/Version.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/thread.h>

#include "cxx/job.h"

namespace toprope::cxx {
namespace {

// The passes recurse as deep as a kernel's calls and expressions go.
constexpr unsigned kStackBytes = 512 << 20;

[[noreturn]] void answer(const char* request_path, const char* reply_path) {
  clang::noteBottomOfStack();
  const auto request = deserialized<Request>((*llvm::MemoryBuffer::getFile(request_path))->getBufferStart());
  Job job{request};
  job.context.setDiscardValueNames(true);
  if (request.job == Request::kScan) {
    job.take_errors(job.read(false));
  } else {
    (request.job == Request::kHost ? build_host_code : build_kernels)(job);
  }
  job.files->tell(job.reply.seen);
  std::error_code error;
  llvm::raw_fd_ostream(reply_path, error) << serialized(job.reply);
  std::_Exit(error ? 1 : 0);  // which saves freeing everything
}

}  // namespace
}  // namespace toprope::cxx

int main(int count, char** words) {
  if (count != 3) return std::puts(clang::getClangFullVersion().c_str()) < 0 ? 1 : 0;
  llvm::thread(std::optional(toprope::cxx::kStackBytes), toprope::cxx::answer, words[1], words[2]).join();
}
