// Each loop has the directive that `depan parallelize` gives it.
#include <stdio.h>

enum { N = 400 };
double a[N][N], b[N][N], cube[3][N][N], line[100000], sums[N];

// One loop of the nest.
void copy(void) {
  #pragma omp parallel for
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) b[i][j] = a[i][j] + i * j % 7;
}

// Too small.
void edge(void) {
  for (int i = 0; i < N; i++) a[i][0] += 1;
}

// The size is known only at run time.
void scale(int n) {
  #pragma omp parallel for if(n >= 7000)
  for (int i = 0; i < n; i++) line[i] = line[i] * 0.5 + i;
}

// Three iterations would leave threads idle.
void planes(void) {
  #pragma omp parallel for collapse(2)
  for (int k = 0; k < 3; k++)
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) cube[k][i][j] = b[i][j] * k;
}

// These three cannot be collapsed, so the loop inside is better.
void planes_with_a_factor(void) {
  for (int k = 0; k < 3; k++) {
    double factor = 1.0 / (k + 1);
    #pragma omp parallel for
    for (int i = 0; i < N; i++)
      for (int j = 0; j < N; j++) cube[k][i][j] *= factor;
  }
}

void triangle(void) {
  #pragma omp parallel for schedule(monotonic:dynamic, 8)
  for (int i = 0; i < N; i++) {
    double sum = 0;
    for (int j = 0; j < i; j++) sum += b[i][j] * cube[1][j][i];
    sums[i] = sum;
  }
}

// The rows that are left get fewer.
void eliminate(int n, double m[restrict][N]) {
  for (int k = 0; k < n; k++)
    #pragma omp parallel for if((1.0 * n - k) >= 10)
    for (int i = k + 1; i < n; i++)
      for (int j = 0; j < N; j++) m[i][j] -= 0.001 * m[k][j];
}

// Its caller's loop is parallel.
static void smooth_row(int i) {
  for (int j = 0; j < N; j++)
    for (int k = 0; k < N; k++) a[i][j] += b[j][k] * 1e-6;
}

void smooth(void) {
  #pragma omp parallel for
  for (int i = 0; i < N; i++) smooth_row(i);
}

// Only the short rows are parallel.
void sweep(int n) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] += a[i - 1][j] * 0.5;
}

double norm(void) {
  double sum = 0;
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) sum += a[i][j] + b[i][j] + cube[2][i][j];
  return sum;
}

int main(void) {
  for (int step = 0; step < 2; step++) {
    copy(), edge(), scale(100000), planes(), planes_with_a_factor(), triangle();
    eliminate(N, b), smooth(), sweep(N);
  }
  printf("%a %a %a\n", norm(), sums[N - 1], line[99999]);
}
