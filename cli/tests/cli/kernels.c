// Each comment gives the max_safe_width of the function's innermost loop.

// 4
void shift(long n, long *a) {
  for (long i = 4; i < n; i++)
    a[i] = a[i - 4] + 1;
}

// 3
void shift_with_int(int n, float *a) {
  for (int i = 0; i < n; i++)
    a[i + 3] = a[i] * 2;
}

// null
void read_ahead(int n, int *a) {
  for (int i = 0; i < n; i++)
    a[i] = a[i + 5] + 1;
}

// 6
void downward(int n, double *a) {
  for (int i = n - 1; i >= 0; i--)
    a[i] = a[i + 6] + 1;
}

// null
void even_and_odd(int n, int *a) {
  for (int i = 0; i < n; i++)
    a[2 * i] = a[2 * i + 1] + 1;
}

// 1
void may_overlap(int n, int *a, int *b) {
  for (int i = 0; i < n; i++)
    a[i] = b[i] + 1;
}

// null
void restricted(int n, int *restrict a, int *restrict b) {
  for (int i = 0; i < n; i++)
    a[i] = b[i] + 1;
}

// 8
void walking_pointer(short *p, short *end) {
  for (; p < end; p++)
    p[8] = p[0] + 1;
}

// null
void fixed_rows(double a[][64]) {
  for (int i = 1; i < 50; i++)
    for (int j = 0; j < 63; j++)
      a[i][j] = a[i - 1][j + 1] + 1;
}

// null
void vla_previous_row(int n, int m, double a[n][m]) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i][j] = a[i - 1][j] + 1;
}

// 5
void vla_same_row(int n, int m, double a[n][m]) {
  for (int i = 0; i < n; i++)
    for (int j = 5; j < m; j++)
      a[i][j] = a[i][j - 5] + 1;
}

// 1
void histogram(int n, int *restrict counts, const unsigned char *restrict keys) {
  for (int i = 0; i < n; i++)
    counts[keys[i]]++;
}
