// One kernel, which reads its tiling through a raw pointer at every use, or from a copy.
#include "kernel_operator.h"

using namespace AscendC;

struct ScaleTiling {
  uint32_t tiles;  // of each core
  uint32_t tile;
  float factor;
};

REGISTER_TILING_DEFAULT(ScaleTiling);

template <class Tiling>
__aicore__ inline void Scale(GM_ADDR input, GM_ADDR output, Tiling* tiling) {
  GlobalTensor<float> x, y;
  x.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(input) + GetBlockIdx() * tiling->tiles * tiling->tile);
  y.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(output) + GetBlockIdx() * tiling->tiles * tiling->tile);
  TPipe pipe;
  TQue<TPosition::VECIN, 2> in;
  TQue<TPosition::VECOUT, 2> out;
  pipe.InitBuffer(in, 2, tiling->tile * sizeof(float));
  pipe.InitBuffer(out, 2, tiling->tile * sizeof(float));
  for (uint32_t i = 0; i < tiling->tiles; ++i) {
    LocalTensor<float> source = in.AllocTensor<float>();
    DataCopy(source, x[i * tiling->tile], tiling->tile);
    in.EnQue(source);
    source = in.DeQue<float>();
    LocalTensor<float> result = out.AllocTensor<float>();
    Muls(result, source, static_cast<float>(tiling->factor), tiling->tile);
    in.FreeTensor(source);
    out.EnQue(result);
    result = out.DeQue<float>();
    DataCopy(y[i * tiling->tile], result, tiling->tile);
    out.FreeTensor(result);
  }
}

extern "C" __global__ __aicore__ void by_pointer(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
  Scale(x, y, reinterpret_cast<__gm__ ScaleTiling*>(tiling));
}

extern "C" __global__ __aicore__ void by_copy(GM_ADDR x, GM_ADDR y, GM_ADDR tiling) {
  GET_TILING_DATA_WITH_STRUCT(ScaleTiling, copy, tiling);
  Scale(x, y, &copy);
}
