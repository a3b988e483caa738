// Compiles and launches from several threads at once. These say most under ThreadSanitizer.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <thread>

#include "ascendc/module.h"
#include "check/session.h"
#include "ops/ops.h"
#include "support/files.h"

namespace toprope {
namespace {

constexpr int kBlocks = 48, kTile = 2048, kCount = kBlocks * kTile;

constexpr const char* kTwice = R"(
using namespace AscendC;
extern "C" __global__ __aicore__ void twice(GM_ADDR data) {
  TPipe pipe;
  TBuf<> buffer;
  pipe.InitBuffer(buffer, 2048 * sizeof(float));
  const LocalTensor<float> tile = buffer.Get<float>();
  GlobalTensor<float> mine;
  mine.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(data) + GetBlockIdx() * 2048);
  DataCopy(tile, mine, 2048);
  PipeBarrier<PIPE_ALL>();
  Add(tile, tile, tile, 2048);
  PipeBarrier<PIPE_ALL>();
  DataCopy(mine, tile, 2048);
})";

// Each thread has `twice` double its own numbers three times.
void double_on_threads(const std::function<void(TensorView&)>& twice) {
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      std::vector<float> numbers(kCount);
      std::iota(numbers.begin(), numbers.end(), thread);
      TensorView view{.data = reinterpret_cast<char*>(numbers.data()),
                      .dtype = DType::Float32,
                      .npu = -1,
                      .item_bytes = 4,
                      .rank = 1,
                      .shape = {kCount},
                      .strides = {1}};
      view.measure();
      for (int turn = 0; turn < 3; ++turn) twice(view);
      for (int i = 0; i < kCount; ++i) ASSERT_EQ(numbers[i], 8 * (thread + i));
    });
  }
}

void launch(ascendc::Module& module, TensorView& view) {
  const ascendc::Argument argument{&view};
  module.kernels[0].launch({kBlocks, {&argument, 1}});
}

TEST(Threads, EachLoadTheSameSource) {
  double_on_threads([](TensorView& view) {
    ascendc::Module module({.path = "twice.cpp", .text = kTwice});
    launch(module, view);
  });
}

TEST(Threads, ShareAKernelUnderTheChecker) {
  const TemporaryFolder folder;
  ascendc::Module module({.path = "twice.cpp", .text = kTwice});
  write_file(folder / "log", "");
  setenv("TOPROPE_CHECK_LOG", (folder / "log").c_str(), 1);
  check::reread_settings();
  double_on_threads([&](TensorView& view) { launch(module, view); });
  unsetenv("TOPROPE_CHECK_LOG");
  check::reread_settings();
  EXPECT_EQ(std::ranges::count(read_file(folder / "log").value_or(""), '\n'), 4 * 3);
}

TEST(Threads, ShareATileProgram) {
  double_on_threads([](TensorView& view) { ops::muls_add({}, view, view, view, 1); });
}

}  // namespace
}  // namespace toprope
