// Plans that rest on a check of the arguments.

// inner: vector parallel passes(n=99,to=4096,from=4096) passes(n=99,to=8192,from=4096) fails(n=99,to=4104,from=4096)
void negate(long n, long *to, const long *from) { for (long i = 0; i < n; i++) to[i] = -from[i]; }

// inner: vector passes(n=99,to=4128,from=4096) fails(n=99,to=4124,from=4096) passes(n=99,to=4092,from=4096)
void eight_lanes_apart(long n, int *to, const int *from) { for (long i = 0; i < n; i++) to[i] = from[i] >> 1; }

// inner: vector passes(n=99,to=4096,from=4128) fails(n=99,to=4096,from=4124) passes(n=99,to=4100,from=4096)
void downwards(long n, int *to, const int *from) { for (long i = n - 1; i >= 0; i--) to[i] = from[i] >> 1; }

// inner: vector parallel passes(n=99,to=8192,from=4096) fails(n=99,to=4096,from=4096)
void widen(long n, int *to, const char *from) { for (long i = 0; i < n; i++) to[i] = from[i]; }

// inner: vector passes(n=99,lag=8,a=4096) fails(n=99,lag=7,a=4096) passes(n=99,lag=0,a=4096) passes(n=99,lag=-1,a=4096)
void echo(long n, long lag, int *a) { for (long i = 0; i < n; i++) a[i] += a[i - lag]; }

// inner: vector parallel passes(n=99,inc=3,x=4096) passes(n=99,inc=-3,x=4096) fails(n=99,inc=0,x=4096)
void strided(long n, long inc, int *x) { for (long i = 0; i < n; i++) x[i * inc] += 3; }

// inner: vector parallel passes(n=99,s=1,a=4096) passes(n=99,s=4,a=4096) fails(n=99,s=0,a=4096)
void unsigned_step(unsigned n, unsigned s, int *a) { for (unsigned i = 0; i < n; i += s) a[i] += 3; }

// inner: vector parallel passes(n=200,a=4096) fails(n=256,a=4096)
void narrow_counter(int n, int *a) {
  unsigned char i = 0;
again:
  if (i < n) { a[i++] += 3; goto again; }
}

// inner: vector parallel passes(n=99,a=4096) fails(n=4294967295,a=4096)
void inclusive_bound(unsigned n, int *a) {
  unsigned i = 0;
again:
  if (i <= n) { a[i++] += 3; goto again; }
}

// inner: vector parallel unchecked
void either_source(long n, int *restrict to, const int *restrict x, const int *restrict y) {
  for (long i = 0; i < n; i++) to[i] = (to[i] & 1 ? x : y)[i];
}

// inner: not-vector not-parallel
void either_neighbour(long n, int *restrict to, const int *restrict x) {
  for (long i = 1; i < n; i++) to[i] = (x[i] & 1 ? x : to)[i - 1] + 1;
}

// inner: parallel passes(n=9,to=8192,from=4096) fails(n=9,to=4160,from=4096)
void copy_rows(long n, char *to, const char *from) {
  for (long i = 0; i < n; i++) __builtin_memmove(to + 64 * i, from + 64 * i, 48);
}

// inner: vector parallel unchecked
void clear_rows(long n, char *rows) { for (long i = 0; i < n; i++) __builtin_memset(rows + 64 * i, i, 64); }

// inner: not-parallel
void clear_overlapping_rows(long n, char *rows) { for (long i = 0; i < n; i++) __builtin_memset(rows + 64 * i, i, 65); }

// inner: not-vector not-parallel
void scatter(long n, int *restrict to, const int *restrict at) { for (long i = 0; i < n; i++) to[at[i]] = to[i] + 1; }
