// Runs the kernels of algebra.f90 at enough sizes to show every direction vector that is possible.
void static_gemm(int *, int *, int *, double *, double *, double *);
void static_elimination(int *, double *);
void static_cholesky(int *, double *, double *);
void static_triangular_product(int *, double *, double *);
void static_sweeps(int *, int *, double *, double *);
void static_tensor(int *, int *, int *, double *, double *, double *);
void static_symmetric(int *, int *, double *, double *);
void static_padded(int *, double *);

static double x[4096], y[4096], z[4096];

int main(void) {
  for (int n = 1; n <= 8; n++) {
    static_elimination(&n, x);
    static_cholesky(&n, x, y);
    static_triangular_product(&n, x, y);
    static_padded(&n, x);
    for (int m = 1; m <= 4; m++) {
      static_sweeps(&m, &n, x, y);
      static_symmetric(&n, &m, x, y);
      for (int l = 1; l <= 4; l++) {
        static_gemm(&n, &m, &l, x, y, z);
        static_tensor(&n, &m, &l, x, y, z);
      }
    }
  }
  return 0;
}
