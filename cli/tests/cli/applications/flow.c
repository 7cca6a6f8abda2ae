/* A solver for five coupled fields on a box, with a sparse and a spectral part, in the style of classic benchmarks in C.
   A loop marked `parallel` is one that its author would give a directive. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SIDE 16
#define ROWS 600
#define BAND 5
#define larger(a, b) (((a) > (b)) ? (a) : (b))

typedef struct { double re, im; } pair;

static int points[3];
static int nx, ny, nz, first, last;
static double state[SIDE + 1][SIDE + 1][SIDE + 1][5], rate[SIDE + 1][SIDE + 1][SIDE + 1][5];
static double source[SIDE + 1][SIDE + 1][SIDE + 1][6];
static double speed[SIDE + 1][SIDE + 1][SIDE + 1], inverse[SIDE + 1][SIDE + 1][SIDE + 1];
static double split[5][SIDE + 1][SIDE + 1][SIDE + 1], block[SIDE + 1][SIDE + 1][SIDE + 1][3][5][5];
static double line[SIDE + 1], profile[SIDE + 1][5];
static double weights[5][4], hx, hy, hz, dt;
static pair wave[SIDE][SIDE][SIDE], echo[SIDE][SIDE][SIDE];
static int phase[SIDE][SIDE][SIDE];
static int starts[ROWS + 2], columns[ROWS * BAND + 1];
static double entries[ROWS * BAND + 1], guess[ROWS + 2], image[ROWS + 2], residue[ROWS + 2];

static void exact(double x, double y, double z, double out[5]) {
  int m;
  for (m = 0; m < 5; m++) out[m] = weights[m][0] + x * (weights[m][1] + y * (weights[m][2] + z * weights[m][3]));
}

void start_state(void) {
  int i, j, k, m, side;
  double x, y, z, faces[2][5], corner[5];
  for (i = 0; i < SIDE + 1; i++) /* parallel */
    for (j = 0; j < SIDE + 1; j++)
      for (k = 0; k < SIDE + 1; k++)
        for (m = 0; m < 5; m++) state[i][j][k][m] = 1.0;
  for (i = 0; i < points[0]; i++) { /* parallel */
    x = (double)i * hx;
    for (j = 0; j < points[1]; j++) {
      y = (double)j * hy;
      for (k = 0; k < points[2]; k++) {
        z = (double)k * hz;
        for (side = 0; side < 2; side++) exact((double)side, y, z, &faces[side][0]);
        for (m = 0; m < 5; m++) state[i][j][k][m] = x * faces[1][m] + (1.0 - x) * faces[0][m];
      }
    }
  }
  i = points[0] - 1;
  for (j = 0; j < points[1]; j++) { /* parallel */
    y = (double)j * hy;
    for (k = 0; k < points[2]; k++) {
      exact(1.0, y, (double)k * hz, corner);
      for (m = 0; m < 5; m++) state[i][j][k][m] = corner[m];
    }
  }
  k = 0;
  for (i = 0; i < points[0]; i++) { /* parallel */
    for (j = 0; j < points[1]; j++) {
      exact((double)i * hx, (double)j * hy, 0.0, corner);
      for (m = 0; m < 5; m++) state[i][j][k][m] = corner[m];
    }
  }
}

void start_source(void) {
  int i, j, k, m;
  double values[5];
  for (j = 1; j < points[1] - 1; j++) /* parallel */
    for (k = 1; k < points[2] - 1; k++) {
      for (i = 0; i < points[0]; i++) {
        exact((double)i * hx, (double)j * hy, (double)k * hz, values);
        for (m = 0; m < 5; m++) profile[i][m] = values[m];
        line[i] = values[1] / values[0];
      }
      for (i = 1; i < points[0] - 1; i++)
        for (m = 0; m < 5; m++) source[i][j][k][m] = profile[i + 1][m] * line[i + 1] - profile[i - 1][m] * line[i - 1];
    }
}

void find_rates(void) {
  int i, j, k, m;
  double here, ahead, behind, per_mass;
  for (i = 0; i < points[0]; i++) /* parallel */
    for (j = 0; j < points[1]; j++)
      for (k = 0; k < points[2]; k++) {
        per_mass = 1.0 / state[i][j][k][0];
        inverse[i][j][k] = per_mass;
        speed[i][j][k] = state[i][j][k][1] * per_mass;
      }
  for (i = 1; i < points[0] - 1; i++) /* parallel */
    for (j = 1; j < points[1] - 1; j++)
      for (k = 1; k < points[2] - 1; k++) {
        here = speed[i][j][k], ahead = speed[i + 1][j][k], behind = speed[i - 1][j][k];
        rate[i][j][k][0] = source[i][j][k][0] + state[i + 1][j][k][1] - state[i - 1][j][k][1];
        rate[i][j][k][1] = source[i][j][k][1] + ahead - 2.0 * here + behind;
        rate[i][j][k][4] = source[i][j][k][4] + inverse[i + 1][j][k] - inverse[i - 1][j][k];
      }
  i = points[0] - 2;
  for (j = 1; j < points[1] - 1; j++) /* parallel */
    for (k = 1; k < points[2] - 1; k++)
      for (m = 0; m < 5; m++) rate[i][j][k][m] -= 0.25 * (state[i - 2][j][k][m] - 4.0 * state[i - 1][j][k][m]);
  for (m = 0; m < 5; m++)
    for (i = 0; i <= points[0] - 1; i++) /* parallel */
      for (j = 0; j <= points[1] - 1; j++)
        for (k = 0; k <= points[2] - 1; k++) split[m][i][j][k] = rate[i][j][k][m] * dt;
}

static void take_product(double matrix[5][5], double from[5], double to[5]) {
  int row;
  for (row = 0; row < 5; row++) to[row] = to[row] - matrix[row][0] * from[0] - matrix[row][4] * from[4];
}

void sweep(void) {
  int i, j, k, m, n, next, end = points[0] - 1;
  double pivot;
  for (i = 0; i < points[0]; i++) /* parallel */
    for (j = 0; j < points[1]; j++)
      for (k = 0; k < points[2]; k++)
        for (m = 0; m < 5; m++)
          for (n = 0; n < 5; n++) block[i][j][k][0][m][n] = 0.01 * (m - n), block[i][j][k][1][m][n] = m == n;
  for (i = 1; i < end; i++)
    for (j = 1; j < points[1] - 1; j++) /* parallel */
      for (k = 1; k < points[2] - 1; k++) take_product(block[i][j][k][0], rate[i - 1][j][k], rate[i][j][k]);
  for (i = 0; i <= points[0] - 3; i++) {
    next = i + 1;
    for (j = 1; j <= points[1] - 2; j++) /* parallel */
      for (k = 1; k <= points[2] - 2; k++) {
        pivot = 1.0 / (2.0 + split[2][i][j][k] * split[2][i][j][k]);
        for (m = 0; m < 2; m++) split[m][next][j][k] -= pivot * split[m][i][j][k];
      }
  }
  for (i = first; i <= last; i++) /* parallel */
    for (j = 1; j <= ny - 2; j++)
      for (k = 1; k <= nz - 2; k++)
        for (m = 0; m < 5; m++) state[i][j][k][m] += dt * (rate[i][j][k][m] + split[m][i][j][k]);
}

void norms(double out[5], double *peak) {
  int i, j, k;
  double mass = 0, energy = 0, top = 0;
  for (i = first; i <= last; i++) /* parallel with reassociation */
    for (j = 1; j <= ny - 2; j++)
      for (k = 1; k <= nz - 2; k++) {
        mass = mass + state[i][j][k][0] * state[i][j][k][0];
        energy = energy + state[i][j][k][4] * state[i][j][k][4];
      }
  for (i = 0; i < nx; i++) /* parallel with reassociation */
    for (j = 0; j < ny; j++) top = larger(top, fabs(speed[i][j][1]));
  out[0] = mass, out[4] = energy, *peak = top;
}

void start_matrix(int rows) {
  int row, k;
  for (row = 1; row <= rows + 1; row++) starts[row] = (row - 1) * BAND + 1; /* parallel */
  for (k = 1; k <= rows * BAND; k++) { /* parallel */
    columns[k] = k * 7 % rows + 1;
    entries[k] = k % 3 - 0.5;
  }
}

static double descend(int rows, int start[], int column[], double a[], double x[], double q[], double r[]) {
  int j, k;
  double sum, length = 0, step = 0.125;
  for (j = 1; j <= rows + 1; j++) { /* parallel */
    q[j] = 0.0;
    x[j] = 1.0;
    r[j] = x[j];
  }
  for (j = 1; j <= rows; j++) { /* parallel */
    sum = 0.0;
    for (k = start[j]; k < start[j + 1]; k++) sum = sum + a[k] * x[column[k]];
    q[j] = sum;
  }
  for (j = 1; j <= rows; j++) { /* parallel with reassociation */
    x[j] = x[j] + step * r[j];
    r[j] = r[j] - step * q[j];
    length = length + r[j] * r[j];
  }
  return length;
}

static void decay(pair from[SIDE][SIDE][SIDE], pair to[SIDE][SIDE][SIDE], int exponent[SIDE][SIDE][SIDE], int size[3]) {
  int i, j, k;
  for (k = 0; k < size[2]; k++) /* parallel */
    for (j = 0; j < size[1]; j++)
      for (i = 0; i < size[0]; i++) {
        to[k][j][i].re = from[k][j][i].re * line[exponent[k][j][i]];
        to[k][j][i].im = from[k][j][i].im * line[exponent[k][j][i]];
      }
}

void start_waves(void) {
  int i, j, k, folded;
  for (i = 0; i < points[0]; i++) { /* parallel */
    folded = (i + SIDE / 2) % SIDE - SIDE / 2;
    for (j = 0; j < points[1]; j++)
      for (k = 0; k < points[2]; k++) {
        phase[k][j][i] = abs(folded + j - k) % 8;
        wave[k][j][i].re = folded, wave[k][j][i].im = j * k;
      }
  }
}

void smooth(int n, double from[][SIDE + 1][SIDE + 1], double to[][SIDE + 1][SIDE + 1]) {
  int i, j, k;
  double sides[SIDE + 1];
  for (k = 1; k < n - 1; k++) /* parallel */
    for (j = 1; j < n - 1; j++) {
      for (i = 0; i < n; i++) sides[i] = from[k][j - 1][i] + from[k][j + 1][i] + from[k - 1][j][i] + from[k + 1][j][i];
      for (i = 1; i < n - 1; i++) to[k][j][i] += 0.125 * (sides[i - 1] + sides[i + 1]);
    }
}

int main(int argc, char **argv) {
  int m, step;
  double sums[5], peak, length;
  points[0] = nx = SIDE - argc, points[1] = ny = SIDE - 2, points[2] = nz = SIDE - 3;
  first = 1, last = nx - 2;
  hx = 1.0 / nx, hy = 1.0 / ny, hz = 1.0 / nz, dt = 0.01;
  for (m = 0; m < 20; m++) weights[m / 4][m % 4] = 1 + 0.1 * (m % 7);
  start_state();
  start_source();
  for (step = 0; step < 3; step++) {
    find_rates();
    sweep();
  }
  smooth(nz, inverse, speed);
  norms(sums, &peak);
  start_matrix(ROWS);
  length = descend(ROWS, starts, columns, entries, guess, image, residue);
  start_waves();
  decay(wave, echo, phase, points);
  printf("%.6g %.6g %.6g %.6g %.6g\n", sums[0], sums[4], peak, length, echo[3][4][5].re + echo[9][2][1].im);
  return 0;
}
