#include <gtest/gtest.h>

#include <random>

#include "tiling/matmul.h"

namespace {

using AscendC::tiling::TCubeTiling;
using namespace matmul_tiling;  // NOLINT(google-build-using-namespace)

constexpr PlatformInfo kChip{.l1Size = 512 << 10, .l0CSize = 128 << 10, .l0ASize = 64 << 10, .l0BSize = 64 << 10};

int parts(int size, int step) { return (size + step - 1) / step; }

TEST(MatmulTiling, CoversAnyProductWithBlocksThatFit) {
  constexpr std::pair<DataType, int> kTypes[] = {
      {DataType::DT_INT8, 1}, {DataType::DT_BF16, 2}, {DataType::DT_FLOAT, 4}};
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same cases every time
  const auto up_to = [&](int most) { return static_cast<int>(1 + random() % most); };
  for (int turn = 0; turn < 600; ++turn) {
    const auto [type, bytes] = kTypes[turn % 3];
    const int m = up_to(5000), n = up_to(5000), k = up_to(3000), cores = up_to(48);
    const int fixed_m = turn % 2 == 0 ? 16 * up_to(16) : -1;
    MultiCoreMatmulTiling planner(kChip);
    planner.SetDim(cores);
    planner.SetAType(TPosition::GM, CubeFormat::ND, type);
    planner.SetShape(m, n, k);
    planner.SetFixSplit(fixed_m);
    TCubeTiling t;
    ASSERT_EQ(planner.GetTiling(t), 0) << turn;
    EXPECT_EQ(std::tuple(t.M, t.N, t.Ka, t.Kb, t.singleCoreK), std::tuple(m, n, k, k, k));
    EXPECT_EQ(t.usedCoreNum, parts(m, t.singleCoreM) * parts(n, t.singleCoreN));
    EXPECT_LE(t.usedCoreNum, cores);
    EXPECT_TRUE(fixed_m < 0 || (t.baseM == fixed_m && (t.singleCoreM % fixed_m == 0 || t.singleCoreM == m)));
    EXPECT_TRUE(t.baseM > 0 && t.baseN > 0 && t.baseK > 0 && (t.baseM | t.baseN | t.baseK) % 16 == 0);
    EXPECT_LE(t.baseM * t.baseK * bytes * t.dbL0A, kChip.l0ASize);
    EXPECT_LE(t.baseN * t.baseK * bytes * t.dbL0B, kChip.l0BSize);
    EXPECT_LE(t.baseM * t.baseN * 4, kChip.l0CSize);
    EXPECT_LE((t.baseM * t.depthA1 + t.baseN * t.depthB1) * t.baseK * bytes, kChip.l1Size);
  }
}

TEST(MatmulTiling, KeepsWhatTheCallerFixes) {
  MultiCoreMatmulTiling planner(kChip);
  planner.SetDim(8);
  planner.SetOrgShape(1000, 640, 256, 300);
  planner.SetSingleShape(500, 320);
  planner.SetFixSplit(64, 32, 48);
  planner.SetTraverse(MatrixTraverse::FIRSTN);
  planner.EnableBias(true);
  optiling::TCubeTiling t;
  ASSERT_EQ(planner.GetTiling(t), 0);
  EXPECT_EQ(std::tuple(t.get_usedCoreNum(), t.get_singleCoreM(), t.get_singleCoreN(), t.get_Kb()),
            std::tuple(4, 500, 320, 300));
  EXPECT_EQ(std::tuple(t.get_baseM(), t.get_baseN(), t.get_baseK()), std::tuple(64, 32, 48));
  EXPECT_EQ(std::tuple(t.get_iterateOrder(), t.get_isBias()), std::tuple(1, 1));
}

TEST(MatmulTiling, RefusesWhatCannotFit) {
  MultiCoreMatmulTiling planner(kChip);
  TCubeTiling t;
  EXPECT_EQ(planner.GetTiling(t), -1) << "no shape";
  planner.SetShape(1024, 1024, 1024);
  EXPECT_EQ(planner.SetFixSplit(100), -1);
  planner.SetFixSplit(256, 256);
  EXPECT_EQ(planner.GetTiling(t), -1) << "L0C";
  planner.SetFixSplit(128, 128, 512);
  EXPECT_EQ(planner.GetTiling(t), -1) << "L0A";
  planner.SetFixSplit();
  planner.SetSingleRange(512);
  EXPECT_EQ(planner.GetTiling(t), -1) << "two parts for one core";
}

TEST(MatmulTiling, KeepsFixedPartsThatOutnumberTheCores) {
  const auto plan = [](int32_t m, int32_t n, int32_t k) {
    MultiCoreMatmulTiling planner(kChip);
    planner.SetDim(4);
    planner.SetOrgShape(512, 256, 128);
    planner.SetSingleShape(m, n, k);
    TCubeTiling t;
    EXPECT_EQ(planner.GetTiling(t), 0);
    return std::tuple(t.usedCoreNum, t.singleCoreM, t.singleCoreN, t.singleCoreK);
  };
  EXPECT_EQ(plan(64, 64, -1), std::tuple(4, 64, 64, 128));
  EXPECT_EQ(plan(64, -1, -1), std::tuple(4, 64, 256, 128));
  EXPECT_EQ(plan(256, -1, -1), std::tuple(4, 256, 128, 128));
  EXPECT_EQ(plan(-1, -1, 16), std::tuple(4, 512, 256, 16));
}

}  // namespace
