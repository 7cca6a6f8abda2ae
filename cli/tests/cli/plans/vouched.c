// Row pointers and index arrays. The words hold under `--assume distinct-rows,distinct-indices`.

// outer: parallel distinct-rows
void add_rows(int m, int n, double **a, double **b) {
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) a[i][j] += b[i][j] + b[i + 1][j];
}

// outer: parallel distinct-rows
void planes(int n, double ***u) {
  for (int i = 0; i < n; i++)
    for (int j = 1; j < n; j++)
      for (int k = 0; k < n; k++) u[i][j][k] += u[i][j - 1][k];
}

// outer: not-parallel
void row_before(int m, int n, double **a) {
  for (int i = 1; i < m; i++)
    for (int j = 0; j < n; j++) a[i][j] = a[i - 1][j] * 2;
}

// outer: not-parallel
void first_row(int m, int n, double **a) {
  double *first = a[0];
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) a[i][j] = first[j] * 2;
}

// outer: not-parallel
void next_table_entry(int m, int n, double **a) {
  double **next = a + 1;
  for (int i = 0; i < m; i++)
    for (int j = 0; j < n; j++) a[i][j] = next[i][j] * 2;
}

// inner: vector parallel distinct-indices
void permute(int n, const int *restrict to, const double *restrict x, double *restrict y) {
  for (int i = 0; i < n; i++) y[to[i]] = x[i];
}

// inner: not-parallel
void low_byte_of_index(int n, const unsigned *restrict to, double *restrict y) {
  for (int i = 0; i < n; i++) y[to[i]] = y[*(const unsigned char *)&to[i]] + 1;
}

// inner: not-parallel
void neighbour_of_index(int n, const int *restrict to, double *restrict y) {
  for (int i = 0; i < n; i++) y[to[i]] = y[to[i] + 1];
}

// inner: not-parallel
void each_index_twice(int n, const int *restrict to, double *restrict y) {
  for (int i = 0; i < n; i++) y[to[i / 2]] = i;
}

struct matrix { double **rows; };

// outer: not-parallel
void pivot_of_a_member(struct matrix *m, int n, int k) {
  double *pivot = m->rows[k];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) m->rows[i][j] = pivot[j] + 1;
}

// outer: not-parallel
void two_planes_may_be_one(int n, double ***u, int k, int l) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) u[k][i][j] = u[l][i + 1][j] + 1;
}
