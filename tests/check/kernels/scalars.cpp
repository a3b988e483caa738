// Garbage in the scalar unit, and faults through raw pointers, each with its twin; see test_rules.py for the marks.
#include "fixture.h"

// Only the first 16 elements of `a` have values, so only the first 16 bits of the comparison do.
#define COMPARED                                                         \
  BUFFERS;                                                               \
  Duplicate(a, 1, 16);                                                   \
  CompareScalar(b.ReinterpretCast<uint8_t>(), a, 0.0F, CMPMODE::GT, 64); \
  const uint64_t bits = b.ReinterpretCast<uint64_t>().GetValue(0);       \
  const int known = fixed ? 16 : 17

KERNEL(a_mask_keeps_a_garbage_bit) {
  COMPARED;
  y.ReinterpretCast<uint64_t>().SetValue(0, bits & ((1U << known) - 1));  // error: uninitialized: writes garbage
}

KERNEL(a_branch_on_a_garbage_bit) {
  COMPARED;
  for (int i = 0; i < known; ++i) {
    if ((bits >> i & 1) != 0) y.SetValue(i, 1);  // error: uninitialized: a condition depends on garbage
  }
}

KERNEL(garbage_that_a_shift_leaves_and_a_sum_carries) {
  COMPARED;
  const uint64_t high = (bits << (64 - known)) + 5;
  y.ReinterpretCast<uint64_t>().SetValue(0, high);  // error: uninitialized: writes garbage
}

KERNEL(garbage_moved_by_the_scalar_unit) {
  BUFFERS;
  Duplicate(a, 1, 7);
  for (int i = 0; i < 8; ++i) b.SetValue(7 - i, 2 * a.GetValue(i));  // other
  if (fixed) b.SetValue(0, 0);
  DataCopy(y, b, 8);  // error: uninitialized: bytes 0 to 4 of `output`
}

KERNEL(garbage_as_the_scalar_of_an_instruction) {
  BUFFERS;
  Duplicate(a, 1, 16);
  Muls(b, a, 1 / a.GetValue(15), 8);
  Muls(b[8], a, 1 / a.GetValue(16), 8);  // other
  SYNC(V_MTE3);
  DataCopy(y, b, fixed ? 8 : 16);  // error: uninitialized: bytes 32 to 64 of `output`
}

KERNEL(garbage_as_an_index) {
  BUFFERS;
  const LocalTensor<int32_t> indices = a.ReinterpretCast<int32_t>();
  Duplicate(indices, 3, 8);
  const int32_t index = indices.GetValue(fixed ? 7 : 8) & 15;  // other
  y.SetValue(0, ((__gm__ float*)input)[index]);                // error: uninitialized: an address depends on garbage
}

KERNEL(garbage_as_a_count) {
  BUFFERS;
  const LocalTensor<int32_t> counts = a.ReinterpretCast<int32_t>();
  Duplicate(counts, 3, 8);
  const int32_t count = counts.GetValue(fixed ? 7 : 8) & 15;  // other
  Duplicate(b, 0, count);  // error: uninitialized: an argument of an Ascend C call depends on garbage
}

__aicore__ __attribute__((noinline)) float twice_the(const float* values, int index, float added) {
  return 2 * values[index] + added;
}

KERNEL(garbage_through_an_array_and_a_call) {
  BUFFERS;
  Duplicate(a, 1, 7);
  float values[8];
  for (int i = 0; i < 8; ++i) values[i] = a.GetValue(i);  // other
  const float passed = twice_the(values, 0, twice_the(values, fixed ? 6 : 7, 0));
  y.SetValue(0, passed);  // error: uninitialized: were never written
}

struct Walker {
  bool is_started;
  int64_t position;

  __aicore__ void step() { position = is_started ? position + 1 : 0; }  // NOLINT
};

KERNEL(a_member_that_was_never_set) {
  TENSORS;
  Walker walker;  // other
  walker.is_started = !fixed;
  walker.step();
  y.SetValue(0, walker.position);  // error: uninitialized: a variable
}

KERNEL(a_raw_read_of_garbage) {
  BUFFERS;
  Duplicate(a, 1, 8);
  const auto* raw = (__ubuf__ float*)a.GetPhyAddr();
  ((__gm__ float*)output)[0] = raw[fixed ? 7 : 8];  // error: uninitialized: were never written
}

KERNEL(a_raw_write_into_the_next_buffer) {
  BUFFERS;
  ((__ubuf__ float*)a.GetPhyAddr())[fixed ? 255 : 256] = 1;  // error: out-of-bounds: which has 1024 bytes
}

KERNEL(a_raw_write_just_past_an_argument) {
  ((__gm__ float*)output)[fixed ? 4095 : 4096] = 1;  // error: out-of-bounds: `output`
}

// auto_sync=False
KERNEL(a_raw_read_that_does_not_wait) {
  BUFFERS;
  DataCopy(a, x, 8);  // other
  if (fixed) SYNC(MTE2_S);
  y.SetValue(0, *(__ubuf__ float*)a.GetPhyAddr());  // error: race: may still be
}

// stops=True
KERNEL(a_division_by_zero) {
  TENSORS;
  y.SetValue(0, 100 / static_cast<int>(x.GetValue(fixed ? 1 : 0)));  // error: division-by-zero: 100 is divided
}
