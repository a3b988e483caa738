// The parameter structs of older releases and chips, which kernels for A2 still name.
#pragma once

#include "ascendc/api/copy.h"
#include "ascendc/api/cube.h"

namespace AscendC {

struct Nz2NdParams {
  bool nz2ndEn = false;
  uint16_t originalNSize = 0;
};

// The source is `cburstNum` panels of 16 columns, each `burstLen` blocks long, with no gaps. The public reference no
// longer has this form: its fields are those that pytorch-tcuscan sets, with the meaning that makes its scans right.
template <class T>
struct FixpipeParams {
  uint16_t cburstNum = 0;
  uint16_t burstLen = 0;
  uint32_t dstStride = 0;
  Nz2NdParams nz2ndParams;
};

template <class T, class U>
TOPROPE_INLINE void Fixpipe(const GlobalTensor<T>& dst, TOPROPE_TENSOR(U, src), const FixpipeParams<U>& shape,
                            TOPROPE_SITE) {
  if (!shape.nz2ndParams.nz2ndEn) {
    impl::fail(toprope::Rule::Unsupported, TOPROPE_CALL(Fixpipe, U), "FixpipeParams without nz2ndEn");
  }
  const uint32_t rows = shape.burstLen * impl::kBlockBytes / (impl::kFractalLines * sizeof(U));
  Fixpipe(dst, src, FixpipeParamsV220(shape.nz2ndParams.originalNSize, rows, rows, shape.dstStride, false), site);
}

enum class BlockMode : uint8_t { BLOCK_MODE_NORMAL, BLOCK_MODE_MATRIX, BLOCK_MODE_VECTOR };

// Declared so that a template which is never used may name it.
struct DataCopyEnhancedParams {
  BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
};

template <class Target, class Source>
TOPROPE_INLINE void DataCopy(const Target& /*dst*/, const Source& /*src*/, const DataCopyParams& /*shape*/,
                             const DataCopyEnhancedParams& /*more*/) {
  static_assert(sizeof(Target) == 0, "DataCopy with DataCopyEnhancedParams is not supported");
}

}  // namespace AscendC
