// The sizes that a Matmul object works with, and where they put its matrices.
#pragma once

#include "ascendc/matmul/config.h"
#include "ascendc/matmul/instruction.h"

namespace toprope::ascendc {

// A matrix of this MatmulType, cut from one of `rows` x `columns`.
template <class Type, bool kIsResult = false>
TOPROPE_INLINE Layout layout_of(uint32_t rows, uint32_t columns, bool is_transposed, bool is_local) {
  using T = typename Type::T;
  const uint32_t lines = is_transposed ? columns : rows, places = is_transposed ? rows : columns;
  if constexpr (Type::format == CubeFormat::NZ) {
    constexpr uint32_t kWidth = kIsResult ? larger(kFractalLines, kPerBlock<T>) : kPerBlock<T>;
    return Layout::panels<T>(kWidth, round_up(lines, kFractalLines) * kWidth * sizeof(T), is_transposed);
  } else {
    const bool is_padded = Type::format == CubeFormat::ND_ALIGN || (is_local && !kIsResult);
    return Layout::rows<T>(is_padded ? round_up(places, kPerBlock<T>) : places, is_transposed);
  }
}

// The axes of a tensor of many matrices. Its heads are N x G, and each matrix is S x D.
struct BatchAxes {
  uint32_t batches, lines, heads, places;

  // Matrix `index` of them. `stride`, in elements, is that of matrices which follow each other; 0 means no gap.
  template <class Type, bool kIsResult = false>
  TOPROPE_INLINE Stored pick(Call call, const Stored& first, uint32_t index, uint32_t rows, uint32_t columns,
                             uint64_t stride) const {
    using T = typename Type::T;
    const bool is_transposed = first.layout.is_transposed;
    if ((Type::layout == LayoutMode::BSNGD || Type::layout == LayoutMode::SBNGD) && !first.is_local) {
      if (heads == 0)
        fail(Rule::ChipLimit, call,
             "the tiling has no axes for this layout; call SetALayout, SetBLayout and SetCLayout");
      const bool batch_is_outermost = Type::layout == LayoutMode::BSNGD;
      const uint64_t head = batch_is_outermost ? uint64_t{index} / heads * heads * lines + index % heads : index;
      const uint32_t pitch = (batch_is_outermost ? 1 : batches) * heads * places;
      return first.after(head * places * sizeof(T)).as(Layout::rows<T>(pitch, is_transposed));
    }
    const Layout layout = layout_of<Type, kIsResult>(rows, columns, is_transposed, first.is_local);
    const LocalRows whole = layout.touched(Use::Read, Local{}, rows, columns);
    return first.after(index * (stride != 0 ? stride * sizeof(T) : whole.rows * whole.stride)).as(layout);
  }
};

struct MatmulShapes {
  uint32_t m, n, ka, kb, kc;           // of the whole matrices; kc, unless 0, is the result's width
  uint32_t rows, columns, depth;       // of this core's part
  uint32_t block_rows, block_columns;  // of what one Iterate makes
  BatchAxes a_axes, b_axes, c_axes;
  bool goes_down_first;
  bool allows_bias;

  // What the kernel has fixed goes before what the host has sent, which may be nothing.
  static TOPROPE_INLINE MatmulShapes from(const AscendC::TCubeTiling& sent, bool was_sent,
                                          const MatmulApiStaticTiling& fixed) {
    const auto either = [](int32_t first, int32_t second) -> uint32_t { return first > 0 ? first : larger(second, 0); };
    const uint32_t rows = either(fixed.singleCoreM, sent.singleCoreM),
                   columns = either(fixed.singleCoreN, sent.singleCoreN);
    const uint32_t depth = either(fixed.singleCoreK, sent.singleCoreK);
    const auto axes = [](uint32_t b, uint32_t s, uint32_t n, uint32_t g, uint32_t d) {
      return BatchAxes{b, s, n * g, d};
    };
    const IterateOrder order = fixed.cfg.iterateOrder;
    return {either(sent.M, rows),
            either(sent.N, columns),
            either(sent.Ka, depth),
            either(sent.Kb, depth),
            0,
            rows,
            columns,
            depth,
            either(fixed.baseM, sent.baseM),
            either(fixed.baseN, sent.baseN),
            axes(sent.ALayoutInfoB, sent.ALayoutInfoS, sent.ALayoutInfoN, sent.ALayoutInfoG, sent.ALayoutInfoD),
            axes(sent.BLayoutInfoB, sent.BLayoutInfoS, sent.BLayoutInfoN, sent.BLayoutInfoG, sent.BLayoutInfoD),
            axes(sent.CLayoutInfoB, sent.CLayoutInfoS1, sent.CLayoutInfoN, sent.CLayoutInfoG, sent.CLayoutInfoS2),
            order == IterateOrder::UNDEF ? sent.iterateOrder == 0 : order == IterateOrder::ORDER_M,
            fixed.cfg.enableSetBias && (!was_sent || sent.isBias != 0)};
  }
};

// Nothing here passes through L1 or L0, but on the chip the blocks must fit them.
inline TOPROPE_OUTLINE void require_fit(Call call, uint64_t rows, uint64_t columns, uint64_t depth,
                                        uint64_t element_bytes, uint64_t a_copies, uint64_t b_copies) {
  const uint64_t a = rows * depth * element_bytes, b = columns * depth * element_bytes;
  const auto require = [&](uint64_t bytes, Space space, const char* complaint) {
    if (bytes > capacity(space)) fail(Rule::UbOverflow, call, complaint, bytes, capacity(space));
  };
  require(a, Space::L0A, "L0A overflow: baseM x baseK takes {} bytes; L0A has {}");
  require(b, Space::L0B, "L0B overflow: baseK x baseN takes {} bytes; L0B has {}");
  require(rows * round_up(columns, kRun) * sizeof(float), Space::L0C,
          "L0C overflow: baseM x baseN takes {} bytes; L0C has {}");
  require(a * a_copies + b * b_copies, Space::L1, "L1 overflow: depthA1 and depthB1 blocks take {} bytes; L1 has {}");
}

}  // namespace toprope::ascendc
