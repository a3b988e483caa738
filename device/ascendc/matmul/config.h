// A Matmul object's template arguments. Of all the settings, only the fixed sizes and the order of blocks bear on
// results; the rest tune the chip's pipeline, and are accepted.
#pragma once

#include "ascendc/api/tensors.h"
#include "ascendc/matmul/tiling.h"

// Kernels use these names both bare and as AscendC's.
namespace toprope::matmul_settings {

constexpr MatmulConfig GetNormalConfig(bool checks = false, bool batches = false, bool by_vector = false,
                                       BatchMode mode = BatchMode::BATCH_LESS_THAN_L1, bool reuses = true,
                                       IterateOrder order = IterateOrder::UNDEF,
                                       ScheduleType schedule = ScheduleType::INNER_PRODUCT, bool unit_flag = true) {
  return {.intrinsicsCheck = checks,
          .isNBatch = batches,
          .enVecND2NZ = by_vector,
          .enUnitFlag = unit_flag,
          .batchMode = mode,
          .enableReuse = reuses,
          .iterateOrder = order,
          .scheduleType = schedule};
}

template <class... Tuning>
constexpr MatmulConfig GetMDLConfig(Tuning... /*tuning*/) {
  return {.doNorm = false, .doMultiDataLoad = true};
}

template <class... Tuning>
constexpr MatmulConfig GetSpecialMDLConfig(Tuning... /*tuning*/) {
  return {.doNorm = false, .doSpecialMDL = true};
}

template <class... Tuning>
constexpr MatmulConfig GetIBShareNormConfig(Tuning... /*tuning*/) {
  return {.doNorm = false, .doIBShareNorm = true};
}

template <class... Tuning>
constexpr MatmulConfig GetBasicConfig(uint32_t m, uint32_t n, uint32_t k, Tuning... /*tuning*/) {
  return {.doNorm = false, .doBasicBlock = true, .basicM = m, .basicN = n, .basicK = k};
}

inline constexpr MatmulConfig CFG_NORM = GetNormalConfig();
inline constexpr MatmulConfig CFG_MDL = GetMDLConfig();
inline constexpr MatmulConfig CFG_IBSHARE_NORM = GetIBShareNormConfig();
inline constexpr MatmulConfig MM_CFG_BB = GetBasicConfig(128, 128, 128);

struct MatmulShapeParams {
  uint32_t singleCoreM, singleCoreN, singleCoreK, basicM, basicN, basicK;

  constexpr void apply_to(MatmulConfig& config) const {
    config.singleCoreM = singleCoreM, config.singleCoreN = singleCoreN, config.singleCoreK = singleCoreK;
    config.basicM = basicM, config.basicN = basicN, config.basicK = basicK;
  }
};

struct MatmulBatchParams {
  bool isNBatch;
  BatchMode batchMode;
  bool isBiasBatch = true;

  constexpr void apply_to(MatmulConfig& config) const { config.isBiasBatch = isBiasBatch; }
};

struct MatmulFuncParams {
  bool intrinsicsCheck, enVecND2NZ, enableDoubleCache, enableL1CacheUB;
  uint32_t doMTE2Preload;
  IterateOrder iterateOrder = IterateOrder::UNDEF;
  ScheduleType scheduleType;
  bool enableReuse, enableUBReuse;

  constexpr void apply_to(MatmulConfig& config) const { config.iterateOrder = iterateOrder; }
};

template <MatmulConfigMode kMode, class... Params>
constexpr MatmulConfig GetMMConfig(const Params&... params) {
  constexpr MatmulConfig kModes[] = {CFG_NORM, CFG_MDL, GetSpecialMDLConfig(), CFG_IBSHARE_NORM};
  MatmulConfig config = kModes[static_cast<int>(kMode)];
  (params.apply_to(config), ...);
  return config;
}

// A tiling that is known when the kernel is compiled. What it leaves at zero comes from the host's.
struct MatmulApiStaticTiling : AscendC::tiling::TCubeTiling {
  MatmulConfig cfg;
};

constexpr MatmulApiStaticTiling static_tiling(const MatmulApiStaticTiling& tiling) { return tiling; }

constexpr MatmulApiStaticTiling static_tiling(const MatmulConfig& config) {
  MatmulApiStaticTiling tiling;
  tiling.cfg = config;
  tiling.singleCoreM = config.singleCoreM, tiling.singleCoreN = config.singleCoreN,
  tiling.singleCoreK = config.singleCoreK;
  tiling.baseM = config.basicM, tiling.baseN = config.basicN, tiling.baseK = config.basicK;
  return tiling;
}

template <class A, class B, class C, class Bias>
constexpr MatmulApiStaticTiling GetMatmulApiTiling(const MatmulConfig& config, int32_t /*l1_bytes*/ = 0) {
  return static_tiling(config);
}

}  // namespace toprope::matmul_settings

using namespace toprope::matmul_settings;

namespace AscendC {

using namespace toprope::matmul_settings;
using tiling::TCubeTiling;

template <TPosition kWhere, CubeFormat kFormat, class Element, bool kMayTranspose = false,
          LayoutMode kBatches = LayoutMode::NONE, bool kIsShared = false>
struct MatmulType {
  using T = Element;
  static constexpr TPosition pos = kWhere;
  static constexpr CubeFormat format = kFormat;
  static constexpr bool isTrans = kMayTranspose;
  static constexpr LayoutMode layout = kBatches;
  static constexpr bool ibShare = kIsShared;
};

template <auto kCopyOut = nullptr, auto kCopyA = nullptr, auto kCopyB = nullptr>
struct MatmulCallBackFunc {
  static constexpr bool kIsEmpty = kCopyOut == nullptr && kCopyA == nullptr && kCopyB == nullptr;
};

}  // namespace AscendC

namespace matmul {
using namespace AscendC;
}
