// The kernels of tests/kernels/kernels.c whose sizes are arguments, on data that fit the second-level cache.
#include "workload.h"

enum { LONG = 2000, SIDE = 96, ROOM = 4 * SIDE * SIDE };
struct inline_arrays { int n; float x[1024], y[1024]; };
struct array_pointers { int n; float *x, *y; };

static double a[ROOM], b[ROOM], c[ROOM];
static float x[ROOM], y[ROOM];
static int counts[LONG], keys[LONG];
static struct inline_arrays inline_arrays = {1000};
static struct array_pointers array_pointers = {LONG, x, y};

static void fill(void) {
  for (int k = 0; k < ROOM; k++) x[k] = a[k] = 1 + next_random() % 64, y[k] = b[k] = c[k] = 1 + next_random() % 8;
  for (int k = 0; k < SIDE; k++) a[k * SIDE + k] += 64 * SIDE;
  for (int k = 0; k < LONG; k++) keys[k] = next_random() % LONG;
  memcpy(inline_arrays.x, x, sizeof inline_arrays.x), memcpy(inline_arrays.y, y, sizeof inline_arrays.y);
}

static void absorb_result(void) {
  absorb(a, sizeof a), absorb(b, sizeof b), absorb(c, sizeof c), absorb(x, sizeof x), absorb(y, sizeof y);
  absorb(counts, sizeof counts), absorb(&inline_arrays, sizeof inline_arrays);
}

// Declared without parameters, so each argument must have its parameter's type.
#define KERNEL(name, repeats, ...) { void name(); WORKLOAD(#name, repeats, name(__VA_ARGS__)) }

static void workloads(void) {
  size_t length = LONG, side = SIDE, edge = 20;
  __builtin_ia32_ldmxcsr(0x9fc0);  // Subnormal numbers would be all that is timed.
  KERNEL(static_stencil, 100000, LONG, b, a)
  KERNEL(checked_stencil, 100000, LONG, b, a)
  KERNEL(static_recurrence, 50000, LONG, a)
  KERNEL(checked_recurrence_unsigned, 50000, LONG, a)
  KERNEL(static_symbolic_offset, 50000, LONG, 64, a)
  KERNEL(static_recurrence_down, 50000, LONG, a)
  KERNEL(static_even_odd, 50000, LONG, a)
  KERNEL(checked_stride, 50000, LONG, 3, a)
  KERNEL(static_halves, 100000, LONG, a)
  KERNEL(static_reverse, 100000, LONG, a)
  KERNEL(static_pointer_walk, 50000, a, a + LONG)
  KERNEL(static_countdown, 50000, length, a)
  KERNEL(checked_sum_in_memory, 20000, LONG, b, a)
  KERNEL(opaque_histogram, 50000, LONG, counts, keys)
  KERNEL(static_roots, 10000, LONG, a)
  KERNEL(static_conditional, 50000, LONG, b, a)
  KERNEL(static_two_loops, 50000, LONG, b, a)
  KERNEL(checked_inline_arrays, 200000, &inline_arrays)
  KERNEL(checked_array_pointers, 200000, &array_pointers)
  KERNEL(static_fields, 30000, LONG, x)
  KERNEL(static_clear_rows, 30000, SIDE, SIDE, a)
  KERNEL(static_rows_int, 10000, SIDE, SIDE, a)
  KERNEL(static_rows_size, 10000, side, side, a)
  KERNEL(checked_rows_lda, 10000, SIDE, SIDE, SIDE + 2, a)
  KERNEL(static_diagonal_vla, 10000, SIDE, SIDE, a)
  KERNEL(static_matmul_int, 200, SIDE, c, a, b)
  KERNEL(static_matmul_vla, 200, SIDE, c, a, b)
  KERNEL(static_matmul_tiled, 200, SIDE, c, a, b)
  KERNEL(static_seidel_2d_int, 200, 8, SIDE, a)
  KERNEL(static_seidel_3d_vla, 1000, 20, 20, 20, a)
  KERNEL(static_upwind_3d_size, 3000, edge, edge, edge, a)
  KERNEL(static_forward_solve_vla, 10000, SIDE, a, b)
  KERNEL(checked_back_solve_size, 10000, side, a, b)
  KERNEL(checked_lu_int, 500, SIDE, a)
  KERNEL(static_lu_vla, 500, SIDE, a)
  KERNEL(static_cholesky_vla, 500, SIDE, a)
  KERNEL(static_transpose_size, 20000, side, a)
  KERNEL(checked_mirror_lda, 20000, SIDE, SIDE + 2, a)
  KERNEL(static_strip_mined, 50000, LONG, a)
  KERNEL(static_both_reversed_vla, 10000, SIDE, SIDE, a)
  KERNEL(static_wavefront_vla, 10000, SIDE, a)
  KERNEL(static_time_skewed, 500, 16, LONG, a)
}
