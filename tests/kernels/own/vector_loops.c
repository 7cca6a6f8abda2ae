// Single loops and small nests over global arrays, in the manner of vectorizer test suites. Each is repeated, and
// `main` runs them all. `static_` kernels need no run-time check.
#define N 48
#define M 10
#define KERNEL(name, ...)                       \
  __attribute__((noinline)) void static_##name(void) { \
    for (int repeat = 0; repeat < 3; repeat++) { \
      __VA_ARGS__;                              \
    }                                           \
  }

float a[N], b[N], c[N], d[N], aa[M][M], bb[M][M], flat[M * M];

KERNEL(odd_from_even, for (int i = 1; i < N; i += 2) a[i] = a[i - 1] + b[i])
KERNEL(downwards, for (int i = N - 2; i >= 0; i--) a[i + 1] = a[i] + b[i])
KERNEL(from_middle, for (int i = 0; i < N; i++) a[i] = a[N / 2] + b[i])
KERNEL(crossing, for (int i = 0; i < N; i++) { float x = a[N - i - 1] + b[i]; a[i] = x - 1; b[i] = x; })
KERNEL(unrolled, for (int i = 0; i < N - 3; i += 3) { a[i] *= a[i + 1]; a[i + 1] *= a[i + 2]; a[i + 2] *= a[i + 3]; })
KERNEL(two_counters, for (int i = 0, j = -1; i < N / 2; i++) { a[++j] += b[i]; a[++j] += c[i]; })
KERNEL(coupled_counters, for (int i = 0, j = -1, k; i < N / 2; i++) { k = j + 1; a[i] = b[k] - d[i]; j = k + 1; b[k] = a[i] + c[k]; })
KERNEL(both_branches, for (int i = 0, j = -1; i < N; i++) if (c[i] > i % 2) a[++j] += b[i]; else a[++j] *= d[i])
KERNEL(two_behind, for (int i = 0, p = N - 1, q = N - 2; i < N; q = p, p = i++) a[i] = a[p] + a[q])
KERNEL(convolution, for (int j = 0; j < N / 2; j++) for (int i = 0; i < N / 2; i++) a[i] += a[i + N / 2 - j - 1] * c[j])
KERNEL(triangular, for (int i = 1; i < M; i++) for (int j = 0; j < i; j++) a[i] += bb[j][i] * a[i - j - 1])
KERNEL(columns, for (int i = 0; i < M; i++) for (int j = 1; j < M; j++) aa[j][i] = aa[j - 1][i] + bb[j][i])
KERNEL(wavefront, for (int j = 1; j < M; j++) for (int i = 1; i < M; i++) aa[j][i] = aa[j][i - 1] + aa[j - 1][i])
KERNEL(diagonal, for (int i = 0; i < M; i++) { for (int j = 0; j < M; j++) aa[j][i] *= 2; aa[i][i] = 1; })
KERNEL(flattened, for (int i = 0, k = 0; i < M; i++) for (int j = 0; j < M; j++) flat[k++] += aa[i][j])
KERNEL(by_halves, for (int i = 0; i < N; i++) if (i + 1 < N / 2) a[i] += a[i + N / 2]; else a[i] += a[i - N / 2 + 1])
KERNEL(by_switch, for (int i = 1; i < N; i++) switch (i % 3) { case 0: a[i] += a[i - 1]; break; case 1: b[i] += a[i]; break; default: c[i] += b[i - 1]; })

int main(void) {
  for (int i = 0; i < N; i++) c[i] = i % 3;
  void (*kernels[])(void) = {
      static_odd_from_even, static_downwards,     static_from_middle, static_crossing,    static_unrolled,   static_two_counters,
      static_coupled_counters, static_both_branches, static_two_behind,  static_convolution, static_triangular, static_columns,
      static_wavefront,     static_diagonal,      static_flattened,   static_by_halves,   static_by_switch};
  for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) kernels[k]();
  return 0;
}
