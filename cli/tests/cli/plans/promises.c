// The programmer's word. The comments hold under `--assume parallel-accesses`.

// inner: vector parallel parallel-accesses unchecked
void scatter(int n, const int *at, float *y, const float *x) {
#pragma omp simd
  for (int i = 0; i < n; i++) y[at[i]] = x[i];
}

// inner: not-vector not-parallel
void broken(int n, float *y) {
#pragma omp simd
  for (int i = 1; i < n; i++) y[i] = y[i - 1] * 3;
}

// inner: vector parallel private
void local_array(int n, int k, float *a, const float *b) {
#pragma omp simd
  for (int i = 0; i < n; i++) { float t[2]; t[0] = a[i]; t[1] = b[i]; a[i] = t[k & 1]; }
}
