// Loops that call functions of the same file, and near misses.

#define CALLEE __attribute__((noinline)) static

CALLEE void sweep(long n, double *x) { for (long j = 1; j < n; j++) x[j] += x[j - 1]; }
CALLEE void overshoot(double *x) { for (long j = 0; j <= 8; j++) x[j] *= x[0]; }
CALLEE void twice(long n, double *x) { sweep(n, x); sweep(n, x); }
CALLEE void basis(double x, double *b) { for (int k = 0; k < 4; k++) b[k] = x * k; }
CALLEE void maybe_basis(double x, double *b) { if (x > 0) for (int k = 0; k < 4; k++) b[k] = x * k; }
CALLEE double with_locals(double x) { double b[4]; basis(x, b); return b[(int)x & 3]; }
CALLEE void add_to(long *total, long x) { *total += x; }
CALLEE long depth(long *a, long n) { return n < 2 ? a[0] : depth(a + 1, n / 2) * depth(a + 2, n - 2); }
__attribute__((noinline, weak)) void replaceable(double *x) { x[0] = 1; }
double scratch[4];
long pitch_of_rows, calls;
CALLEE double through_global(double x) { basis(x, scratch); return scratch[(int)x & 3]; }
CALLEE void sweep_row(double *x) { sweep(pitch_of_rows, x); }
CALLEE void stamp(long *x) { *x = calls++; }

// outer: parallel unchecked
void rows(long m, double (*a)[8]) { for (long i = 0; i < m; i++) twice(8, a[i]); }

// outer: not-parallel
void one_too_far(long m, double (*a)[8]) { for (long i = 0; i < m; i++) overshoot(a[i]); }

// outer: parallel passes(m=9,n=20,pitch=20,a=4096) fails(m=9,n=21,pitch=20,a=4096)
void pitched(long m, long n, long pitch, double *a) { for (long i = 0; i < m; i++) sweep(n, a + i * pitch); }

// outer: parallel checked
void length_in_the_callee(long m, double (*restrict a)[64]) { for (long i = 0; i < m; i++) sweep_row(a[i]); }

// outer: parallel private unchecked
void filled(long n, double *a) {
  double b[4];
  for (long i = 0; i < n; i++) { basis(a[i], b); a[i] = b[1] * b[3]; }
}

// outer: not-parallel
void filled_sometimes(long n, double *a) {
  double b[4] = {0};
  for (long i = 0; i < n; i++) { maybe_basis(a[i], b); a[i] = b[1] * b[3]; }
}

// outer: parallel unchecked
void own_frame(long n, double *a) { for (long i = 0; i < n; i++) a[i] = with_locals(a[i]); }

// outer: parallel lastprivate unchecked
void global_scratch(long n, double *restrict a) { for (long i = 0; i < n; i++) a[i] = through_global(a[i]); }

// outer: parallel reduction unchecked
void summed(long n, long *restrict total, const long *restrict a) { for (long i = 0; i < n; i++) add_to(total, a[i]); }

// outer: not-parallel
void numbered(long n, long *restrict a) { for (long i = 0; i < n; i++) stamp(a + i); }

// outer: not-parallel
void recursive(long n, long *a) { for (long i = 0; i < n; i++) a[i] = depth(a + i, n); }

// outer: not-parallel
void linker_decides(long n, double *a) { for (long i = 0; i < n; i++) replaceable(a + i); }

int u[99], v[99];

// inner: vector parallel unchecked
CALLEE void always_apart(long n, int *to, const int *from) { for (long i = 0; i < n; i++) to[i] += from[i + 1]; }

// inner: vector checked
CALLEE void once_the_same(long n, int *to, const int *from) { for (long i = 0; i < n; i++) to[i + 1] += from[i]; }

// inner: vector checked
CALLEE void address_taken(long n, int *to, const int *from) { for (long i = 0; i < n; i++) to[i + 1] -= from[i]; }
void (*const table[])(long, int *, const int *) = {address_taken};

// inner: vector checked
CALLEE void also_by_name(long n, int *to) { for (long i = 0; i < n; i++) to[i + 1] ^= u[i]; }

// inner: vector parallel unchecked
CALLEE void far_enough(long gap, int *a) { for (long i = 0; i < 30; i++) a[i + gap] = a[i] + 1; }

CALLEE void hand_down(long n, int *to, const int *from) { always_apart(n, to, from); }

void callers(long n) {
  hand_down(n, u, v);
  always_apart(n, v, u);
  once_the_same(n, u, v);
  once_the_same(n, v, v);
  address_taken(n, u, v);
  also_by_name(n, u);
  also_by_name(n, v);
  far_enough(30, u);
  far_enough(50, v);
}

double sqrt(double);

// inner: parallel errno unchecked
void roots(long n, double *x) { for (long i = 0; i < n; i++) x[i] = sqrt(x[i]); }
