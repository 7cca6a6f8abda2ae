// Arrays of which each thread needs a copy, and near misses.

// outer: parallel private unchecked
void squares(long n, long (*restrict a)[8]) {
  long t[8];
  for (long i = 0; i < n; i++) {
    for (int k = 0; k < 8; k++) t[k] = a[i][k] * a[i][k];
    for (int k = 0; k < 8; k++) a[i][k] = t[7 - k];
  }
}

// outer: not-parallel
void one_short(long n, long (*restrict a)[8]) {
  long t[8] = {0};
  for (long i = 0; i < n; i++) {
    for (int k = 0; k < 7; k++) t[k] = a[i][k];
    for (int k = 0; k < 8; k++) a[i][k] = t[7 - k];
    t[7] = i;
  }
}

// outer: not-parallel
void every_other(long n, long (*restrict a)[8]) {
  long t[9] = {0};
  for (long i = 0; i < n; i++) {
    for (int k = 0; k < 8; k += 2) t[k] = a[i][k];
    for (int k = 0; k < 8; k++) a[i][k] = t[k];
    t[3] = i;
  }
}

// outer: not-parallel
void written_sometimes(long n, long (*restrict a)[8]) {
  long t[8] = {0};
  for (long i = 0; i < n; i++) {
    for (int k = 0; k < 8; k++) if (a[i][k] > 0) t[k] = a[i][k];
    for (int k = 0; k < 8; k++) a[i][k] = t[7 - k];
  }
}

// outer: parallel private unchecked
void written_either_way(long n, long (*restrict a)[8], long d) {
  long t[8];
  for (long i = 0; i < n; i++) {
    for (int k = 0; k < 8; k++) if (a[i][k] > 0) t[k] = a[i][k] / d; else t[k] = d % (a[i][k] - 1);
    for (int k = 0; k < 8; k++) a[i][k] = t[7 - k];
  }
}

// outer: parallel private unchecked
void cleared(long n, long (*restrict a)[8]) {
  long t[16];
  for (long i = 0; i < n; i++) {
    __builtin_memset(t, 0, sizeof t);
    for (int k = 0; k < 8; k++) t[a[i][k] & 15] += k;
    for (int k = 0; k < 8; k++) a[i][k] = t[2 * k];
  }
}

// outer: not-parallel
void half_cleared(long n, long (*restrict a)[8]) {
  long t[16] = {0};
  for (long i = 0; i < n; i++) {
    __builtin_memset(t, 0, sizeof t - 1);
    for (int k = 0; k < 8; k++) t[a[i][k] & 15] -= k;
    for (int k = 0; k < 8; k++) a[i][k] = t[2 * k + 1];
  }
}

// outer: parallel lastprivate
void tridiagonal(int m, int n, double x[restrict m][n], double *restrict c, double *restrict d) {
  for (int i = 0; i < m; i++) {
    c[0] = 0.25;
    d[0] = x[i][0];
    for (int j = 1; j < n; j++) {
      c[j] = 1 / (4 - c[j - 1]);
      d[j] = (x[i][j] - d[j - 1]) * c[j];
    }
    for (int j = n - 2; j >= 0; j--) x[i][j] = d[j] - c[j] * x[i][j + 1];
  }
}

// outer: not-parallel
void reads_ahead(int m, int n, double x[restrict m][n], double *restrict c) {
  for (int i = 0; i < m; i++) {
    c[0] = 0.25;
    for (int j = 1; j < n; j++) x[i][j] = c[j] = 1 / (4 - c[j + 1]);
  }
}

// outer: parallel firstprivate lastprivate
void fixed_border(int m, int n, double x[restrict m][n], double *restrict w) {
  for (int i = 0; i < m; i++) {
    for (int j = 1; j < n - 1; j++) w[j] = x[i][j];
    for (int j = 1; j < n - 1; j++) x[i][j] = w[j - 1] + w[j + 1];
  }
}

// outer: parallel lastprivate
void block(int count, int n, double x[restrict count][n][n], double w[restrict n][n]) {
  for (int e = 0; e < count; e++) {
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) w[i][j] = x[e][i][j];
    for (int i = 0; i < n; i++)
      for (int j = 0; j < n; j++) x[e][i][j] = w[j][n - 1 - i];
  }
}

// outer: parallel private unchecked
void triangle(long n, double (*restrict x)[4][4]) {
  double w[4][4];
  for (long e = 0; e < n; e++) {
    for (int i = 0; i < 4; i++)
      for (int j = 0; j <= i; j++) w[i][j] = x[e][i][j];
    for (int i = 3; i >= 0; i--)
      for (int j = i; j < 4; j++) x[e][i][j] = w[j][i];
  }
}

// outer: not-parallel
void other_triangle(long n, double (*restrict x)[4][4], double (*restrict w)[4]) {
  for (long e = 0; e < n; e++) {
    for (int i = 0; i < 4; i++)
      for (int j = 0; j < i; j++) w[i][j] = x[e][i][j];
    for (int i = 0; i < 4; i++)
      for (int j = i; j < 4; j++) x[e][i][j] = w[j][i];
    w[2][2] = e;
  }
}

// outer: parallel
void sized_in_the_body(int m, int n, double x[restrict m][n]) {
  for (int i = 0; i < m; i++) {
    double w[n];
    for (int j = 0; j < n; j++) w[j] = x[i][j];
    for (int j = 0; j < n; j++) x[i][j] = w[n - 1 - j];
  }
}

// outer: parallel lastprivate checked
void may_overlap(long m, long (*x)[8], long *w) {
  for (long i = 0; i < m; i++) {
    for (int j = 0; j < 8; j++) w[j] = x[i][j];
    for (int j = 0; j < 8; j++) x[i][j] = w[7 - j];
  }
}

// inner: parallel reduction unchecked not-vector
void tally(long n, const int *restrict key, int *restrict count) { for (long i = 0; i < n; i++) count[key[i]] += 2; }

// inner: not-parallel not-vector
void rank(long n, int *restrict key, int *restrict count) { for (long i = 0; i < n; i++) key[i] = count[key[i]]++; }

// inner: not-parallel not-vector
void lost_update(long n, const int *restrict from, const int *restrict to, int *restrict v) {
  for (long i = 0; i < n; i++) { int x = v[from[i]], y = v[to[i]]; v[from[i]] = x + 1; v[to[i]] = y + 1; }
}

// inner: not-parallel not-vector
void two_operators(long n, const int *restrict at, int *restrict v) {
  for (long i = 0; i < n; i++) { v[at[i]] += 3; v[at[i + 1]] *= 5; }
}

// inner: not-parallel not-vector
void unaligned(long n, const int *restrict at, char *restrict v) { for (long i = 0; i < n; i++) *(int *)(v + at[i]) += 255; }

// outer: parallel reduction reassociation unchecked
void assemble(long n, const int (*restrict node)[4], const double *restrict load, double *restrict force) {
  for (long e = 0; e < n; e++)
    for (int k = 0; k < 4; k++) force[node[e][k]] += load[e] / 4;
}

// outer: parallel reduction unchecked
void column_maxima(long n, const int (*restrict a)[64], int *restrict top) {
  for (long i = 0; i < n; i++)
    for (int j = 0; j < 64; j++) if (a[i][j] > top[j]) top[j] = a[i][j];
}

// inner: parallel lastprivate unchecked
void moves_between_objects(long n, char *restrict to, const char *restrict from) {
  for (long i = 0; i < n; i++) __builtin_memmove(to, from + 24 * i, 24);
}

// inner: parallel firstprivate lastprivate unchecked
void moves_within_an_object(long n, char *rows) {
  for (long i = 0; i < n; i++) __builtin_memmove(rows, rows + 24 + 24 * i, 24);
}

// inner: not-parallel
void moves_what_it_moved(long n, char *rows) {
  for (long i = 0; i < n; i++) __builtin_memmove(rows + 240, rows + 24 * i, 24);
}
