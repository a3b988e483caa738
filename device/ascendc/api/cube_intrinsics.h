// The cube's raw intrinsics on A2 and A3, which take pointers. Each is the instruction of the same meaning.
#pragma once

#include "ascendc/api/cube.h"

enum addr_cal_mode_t : uint8_t { inc, dec };

namespace toprope::ascendc {

template <class T, class Pointer>
TOPROPE_INLINE AscendC::LocalTensor<T> tensor_in(AscendC::TPosition position, Pointer pointer) {
  return {position, local_of(pointer).offset, 0};
}

}  // namespace toprope::ascendc

#define TOPROPE_IN(position, T, pointer) toprope::ascendc::tensor_in<T>(AscendC::TPosition::position, pointer)

#define TOPROPE_DEFINE_RAW_ND2NZ(name)                                                                               \
  template <class T>                                                                                                 \
  TOPROPE_INLINE void name(__cbuf__ T* dst, const __gm__ T* src, uint8_t /*stream*/, uint16_t count, uint16_t lines, \
                           uint16_t places, uint16_t src_matrix, uint16_t src_line, uint16_t dst_block,              \
                           uint16_t dst_line, uint16_t dst_matrix, TOPROPE_SITE) {                                   \
    AscendC::DataCopy(                                                                                               \
        TOPROPE_IN(A1, T, dst), AscendC::GlobalTensor<T>{toprope::ascendc::locate(src)},                             \
        AscendC::Nd2NzParams{count, lines, places, src_matrix, src_line, dst_block, dst_line, dst_matrix}, site);    \
  }
TOPROPE_DEFINE_RAW_ND2NZ(copy_gm_to_cbuf_multi_nd2nz_b8)
TOPROPE_DEFINE_RAW_ND2NZ(copy_gm_to_cbuf_multi_nd2nz_b16)
TOPROPE_DEFINE_RAW_ND2NZ(copy_gm_to_cbuf_multi_nd2nz_b32s)

#define TOPROPE_DEFINE_RAW_LOADS(name, To, position)                                                                \
  template <class T>                                                                                                \
  TOPROPE_INLINE void name(To T* dst, const __cbuf__ T* src, uint16_t start, uint8_t repeats, uint16_t src_stride,  \
                           uint16_t dst_gap, uint8_t stream, bool transposes, addr_cal_mode_t mode, TOPROPE_SITE) { \
    AscendC::LoadData(TOPROPE_IN(position, T, dst), TOPROPE_IN(A1, T, src),                                         \
                      {start, repeats, src_stride, stream, dst_gap, transposes, mode}, site);                       \
  }                                                                                                                 \
  template <class T>                                                                                                \
  TOPROPE_INLINE void name##_transpose(To T* dst, const __cbuf__ T* src, uint16_t start, uint8_t repeats,           \
                                       uint16_t src_stride, uint16_t dst_gap, bool mode, uint16_t fractal_gap,      \
                                       TOPROPE_SITE) {                                                              \
    AscendC::LoadDataWithTranspose(TOPROPE_IN(position, T, dst), TOPROPE_IN(A1, T, src),                            \
                                   {start, repeats, src_stride, dst_gap, fractal_gap, mode}, site);                 \
  }
TOPROPE_DEFINE_RAW_LOADS(load_cbuf_to_ca, __ca__, A2)
TOPROPE_DEFINE_RAW_LOADS(load_cbuf_to_cb, __cb__, B2)

template <class Total, class T>
TOPROPE_INLINE void mad(__cc__ Total* c, const __ca__ T* a, const __cb__ T* b, uint16_t m, uint16_t k, uint16_t n,
                        uint8_t unit_flag, bool aligns_depth, bool from_bias, bool from_zero, TOPROPE_SITE) {
  // The bias's place would be in the pointer's high half.
  if (from_bias) AscendC::impl::fail(toprope::Rule::Unsupported, site, "mad", "its form with a bias, which Mmad has");
  AscendC::MmadParams shape(m, n, k, unit_flag, false, from_zero);
  shape.kDirectionAlign = aligns_depth;
  AscendC::Mmad(TOPROPE_IN(CO1, Total, c), TOPROPE_IN(A2, T, a), TOPROPE_IN(B2, T, b), shape, site);
}

template <class T, class Total>
TOPROPE_INLINE void copy_matrix_cc_to_gm(__gm__ T* dst, const __cc__ Total* src, uint8_t /*stream*/, uint16_t n,
                                         uint16_t m, uint32_t dst_stride, uint16_t src_stride, uint8_t unit_flag,
                                         QuantMode_t mode, uint8_t relu, bool splits, bool makes_rows, TOPROPE_SITE) {
  toprope::ascendc::use_cube_core();
  AscendC::DataCopyCO12DstParams shape(n, m, dst_stride, src_stride, mode, relu, splits, makes_rows);
  shape.unitFlag = unit_flag;
  AscendC::DataCopy(AscendC::GlobalTensor<T>{toprope::ascendc::locate(dst)}, TOPROPE_IN(CO1, Total, src), shape, site);
}

TOPROPE_INLINE void set_nd_para(uint64_t matrices) { toprope::ascendc::core().state.fixpipe_matrices = matrices; }
TOPROPE_INLINE void set_quant_pre(uint64_t parameters) { AscendC::SetFixpipePreQuantFlag(parameters); }

// For the image-to-column loads, which are not implemented.
TOPROPE_INLINE void set_padding(uint64_t /*value*/) {}
