// Dependences that an order of the accesses keeps.

// inner: vector reorder unchecked not-parallel
void consumer_first(long n, int *restrict a, int *restrict b, const int *restrict c) {
  for (long i = 1; i < n; i++) { b[i] = a[i - 1] * 3; a[i] = c[i] + 1; }
}

// inner: not-vector not-parallel
void in_a_cycle(long n, int *restrict a, int *restrict b) {
  for (long i = 1; i < n; i++) { b[i] = a[i - 1] * 3; a[i] = b[i] + 1; }
}

// inner: vector width=3 unchecked not-parallel
void three_back(long n, int *a) { for (long i = 3; i < n; i++) a[i] = a[i - 3] * 3; }

// inner: vector fixed-order unchecked not-parallel
void differences(long n, int *restrict d, const int *restrict a) {
  int before = 0;
  for (long i = 0; i < n; i++) { int now = a[i]; d[i] = now - before; before = now; }
}
