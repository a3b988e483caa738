// The arithmetic of each operator, written once for every device, dtype and layout.
#include <limits>

#include "ops/tiles.h"

namespace toprope::ops {
namespace {

void muls_add(Tiles& tiles) {
  const Expression x = tiles.load(1), y = tiles.load(2);
  tiles.store(x * tiles.number() + y);
}

void mul_add(Tiles& tiles) {
  const Expression a = tiles.load(1), b = tiles.load(2), c = tiles.load(3);
  tiles.store(a + b * c);
}

void add_scalar(Tiles& tiles) {
  const Expression x = tiles.load(1);
  tiles.store(x + (tiles.has(2) ? tiles.load(2) : tiles.number()));
}

// For each row, 1 / sqrt(mean(x * x) - offset * offset + eps). A row whose squares overflow is summed again, scaled
// down.
Expression inverse_root_mean_square(Tiles& tiles, const std::function<Expression()>& term, Expression offset) {
  const auto radicand = [&](Expression scale) {
    const Expression mean = tiles.mean_of_rows([&] {
      const Expression x = term() * scale;
      return x * x;
    });
    return std::pair(mean, mean - (offset * scale) * (offset * scale) + tiles.number() * scale * scale);
  };
  const auto inverse_root = [&](Expression x) { return Expression{&tiles, tiles.map(ir::Fn::Rsqrt, {x.value})}; };
  const auto [mean, usual] = radicand(tiles.real(1));
  if (tiles.dtype(1) == DType::Float16) return inverse_root(usual);
  const Expression scale = tiles.real(0x1p-80F);
  return tiles.where_rarely(
      tiles.real(std::numeric_limits<float>::max()) < mean,
      [&] { return inverse_root(radicand(scale).second) * scale; }, inverse_root(usual));
}

// A float32 sum loses the spread of a row that lies far from zero, and a float32 mean is off by more than that spread.
// So the sum is taken about a typical element, and the mean is kept as a float and what that leaves out.
void layernorm_scale_shift(Tiles& tiles) {
  const auto about = [&](Expression centre) { return tiles.zero_outside(tiles.load(1) - centre); };
  const Expression typical = tiles.typical_of_rows(1);
  const Expression distance = tiles.mean_of_rows([&] { return about(typical); });
  const Expression mean = typical + distance, rest = distance - (mean - typical);
  const Expression factor = inverse_root_mean_square(
      tiles, [&] { return about(mean); }, rest);
  const Expression correction = (rest.like(0) - rest) * factor;
  tiles.along_rows([&] {
    Expression y{&tiles, tiles.map(ir::Fn::Fma, {(tiles.load(1) - mean).value, factor.value, correction.value})};
    if (tiles.has(4)) y = y * tiles.load(4);
    if (tiles.has(5)) y = y + tiles.load(5);
    const Expression scale = tiles.load(2), shift = tiles.load(3);
    tiles.store({&tiles, tiles.map(ir::Fn::Fma, {y.value, (scale.like(1) + scale).value, shift.value})});
  });
}

void rms_norm(Tiles& tiles) {
  const Expression factor = inverse_root_mean_square(
      tiles, [&] { return tiles.load(1); }, tiles.real(0));
  tiles.along_rows([&] {
    const Expression y = tiles.load(1) * factor;
    tiles.store(tiles.has(2) ? y * tiles.load(2) : y);
  });
}

void rope(Tiles& tiles) {
  const Expression x = tiles.load(1), partner = tiles.load_partners(1), cos = tiles.load(2), sin = tiles.load(3);
  const Expression side = tiles.side(), sign = (side + side - side.like(1)).to(DType::Float32);
  tiles.store(x * cos + partner * sign * sin);
}

void packed_rope(Tiles& tiles) {
  const auto [p, q] = tiles.load_pairs(1);
  const Tiles::Pair cos = tiles.load_pairs(2), sin = tiles.load_pairs(3);
  tiles.store_pairs({p * cos.first - q * sin.first, q * cos.second + p * sin.second});
}

struct Kernel {
  const char* name;
  void (*write)(Tiles&);
};

// By Formula.
constexpr Kernel kKernels[] = {
    {"muls_add", muls_add},     {"mul_add", mul_add},
    {"add_scalar", add_scalar}, {"layernorm_scale_shift", layernorm_scale_shift},
    {"rms_norm", rms_norm},     {"rope", rope},
    {"rope", packed_rope},
};

}  // namespace

const char* operator_name(Formula formula) { return kKernels[static_cast<int>(formula)].name; }

ir::Function build_kernel(const Form& form, const Tiling& tiling) {
  Tiles tiles(operator_name(form.formula), form, tiling);
  kKernels[static_cast<int>(form.formula)].write(tiles);
  return tiles.finish();
}

}  // namespace toprope::ops
