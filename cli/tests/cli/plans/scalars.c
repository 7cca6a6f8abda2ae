// Values that iterations pass on, and near misses.

// inner: vector parallel reduction unchecked
int least(long n, const int *a) { int m = 99; for (long i = 0; i < n; i++) if (a[i] < m) m = a[i]; return m; }

// inner: not-vector not-parallel
int least_of_another(long n, const int *a) { int m = 99; for (long i = 0; i < n; i++) if (a[i] < m) m = a[i] + 2; return m; }

// inner: not-vector not-parallel
int records(long n, const int *restrict a, int *restrict at) {
  int m = 0;
  for (long i = 0; i < n; i++) if (a[i] > m) { m = a[i]; at[i] = 1; }
  return m;
}

// inner: vector parallel position unchecked
long where_greatest(long n, const int *a) {
  int top = a[0]; long at = 0;
  for (long i = 1; i < n; i++) if (a[i] > top) { top = a[i]; at = i; }
  return at;
}

// inner: not-vector not-parallel
long count_records(long n, const int *a) {
  int top = a[0]; long count = 0;
  for (long i = 1; i < n; i++) if (a[i] > top) { top = a[i]; count++; }
  return count;
}

// inner: vector parallel unchecked
int any_negative(long n, const int *a) { int any = 0; for (long i = 0; i < n; i++) if (a[i] < 0) any = 1; return any; }

// inner: vector parallel reduction unchecked
_Bool any_zero(long n, const int *a) { _Bool any = 0; for (long i = 0; i < n; i++) any |= a[i] == 0; return any; }

// inner: vector parallel lastprivate unchecked
long last_odd(long n, const long *a) { long odd = 0; for (long i = 0; i < n; i++) if (a[i] & 1) odd = a[i]; return odd; }

// inner: vector parallel reduction reassociation unchecked
double dot(long n, const double *x, const double *y) { double s = 0; for (long i = 0; i < n; i++) s += x[i] * y[i]; return s; }

// inner: vector parallel reduction reassociation unchecked
float halves(long n, const float *x) { float s = 0; for (long i = 0; i < n; i++) s += 0.3 * x[i]; return s; }

// inner: not-vector not-parallel
void running_sum(long n, int *restrict to, const int *restrict a) { int s = 0; for (long i = 0; i < n; i++) to[i] = s += a[i]; }

// inner: vector parallel reduction passes(n=99,sum=512,a=4096) fails(n=99,sum=4100,a=4096)
void into_a_cell(long n, int *sum, const int *a) { for (long i = 0; i < n; i++) *sum += a[i]; }

// inner: vector parallel reduction checked
void into_a_cell_sometimes(long n, int *sum, const int *a) { for (long i = 0; i < n; i++) if (a[i] > 4) *sum += a[i]; }

// inner: vector parallel reduction checked
void greatest_into_a_cell(long n, int *top, const int *a) { for (long i = 0; i < n; i++) if (a[i] > *top) *top = a[i]; }

// inner: not-vector not-parallel
void hash_in_a_cell(long n, unsigned *h, const unsigned *a) { for (long i = 0; i < n; i++) *h = *h * 31 + a[i]; }

// inner: vector compress cursor unchecked not-parallel
void expand(long n, int *restrict to, const int *restrict packed) {
  long used = 0;
  for (long i = 0; i < n; i++) if (to[i]) to[i] = packed[used++];
}

// inner: vector compress cursor checked not-parallel
char *strip(long n, char *to, const char *from) { for (long i = 0; i < n; i++) if (from[i] != ' ') *to++ = from[i]; return to; }

// inner: not-vector not-parallel
long unique(long n, int *restrict kept, const int *restrict a) {
  long used = 1;
  for (long i = 0; i < n; i++) if (a[i] != kept[used - 1]) kept[used++] = a[i];
  return used;
}

// inner: not-vector not-parallel
long where_greatest_if_odd(long n, const int *a) {
  int top = a[0]; long at = 0;
  for (long i = 1; i < n; i++) if (a[i] > top) { top = a[i]; if (top & 1) at = i; }
  return at;
}
