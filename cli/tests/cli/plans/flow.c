// A structured flow solver, a multigrid cycle and finite elements, over global arrays.
#include <math.h>
#include <string.h>
#define M 25
int points[3], nx, ny, nz;
double u[M][M][M][5], rhs[M][M][M][5], forcing[M][M][M][5], inverse[M][M][M], speed[M][M][M], square[M][M][M];
double coefficients[5][13], dt, tx, dssp, flux[M][5], edge[M][5], q[M], cv[M], rho[M];
double lhs[M][3][5][5], jacobian[M][5][5], band[M][M][5];

static void exact(double x, double y, double z, double out[5]) {
  for (int m = 0; m < 5; m++) out[m] = coefficients[m][0] + x * (coefficients[m][1] + y * coefficients[m][2]) + z * coefficients[m][3];
}
static void subtract_product(double a[5][5], double v[5], double out[5]) {
  for (int i = 0; i < 5; i++) out[i] -= a[i][0] * v[0] + a[i][1] * v[1] + a[i][2] * v[2] + a[i][3] * v[3] + a[i][4] * v[4];
}
static void subtract_blocks(double a[5][5], double b[5][5], double c[5][5]) {
  for (int j = 0; j < 5; j++)
    for (int i = 0; i < 5; i++) c[j][i] -= a[0][i] * b[j][0] + a[1][i] * b[j][1] + a[2][i] * b[j][2];
}
static void eliminate(double a[5][5], double c[5][5], double r[5]) {
  for (int p = 0; p < 5; p++) {
    double pivot = 1 / a[p][p];
    for (int j = 0; j < 5; j++) a[j][p] *= pivot, c[j][p] *= pivot;
    r[p] *= pivot;
  }
}
static void clear_ends(double all[][3][5][5], int last) {
  for (int n = 0; n < 5; n++)
    for (int m = 0; m < 5; m++)
      for (int b = 0; b < 3; b++) all[0][b][n][m] = all[last][b][n][m] = b == 1 && n == m;
}

// outer: parallel
void add(void) {
  int i, j, k, m;
  for (k = 1; k <= points[2] - 2; k++)
    for (j = 1; j <= points[1] - 2; j++)
      for (i = 1; i <= points[0] - 2; i++)
        for (m = 0; m < 5; m++) u[k][j][i][m] += rhs[k][j][i][m];
}

// outer: parallel
void primitives(void) {
  for (int k = 0; k < points[2]; k++)
    for (int j = 0; j < points[1]; j++)
      for (int i = 0; i < points[0]; i++) {
        double r = 1 / u[k][j][i][0];
        inverse[k][j][i] = r;
        square[k][j][i] = 0.5 * (u[k][j][i][1] * u[k][j][i][1] + u[k][j][i][2] * u[k][j][i][2]) * r;
        speed[k][j][i] = sqrt(r * (u[k][j][i][4] - square[k][j][i]));
      }
}

// outer: parallel
void dissipation(void) {
  int i, j, k, m;
  for (k = 1; k <= nz; k++) {
    for (j = 1; j <= ny; j++) {
      i = 1;
      for (m = 0; m < 5; m++) rhs[k][j][i][m] -= dssp * (5 * u[k][j][i][m] - 4 * u[k][j][i + 1][m] + u[k][j][i + 2][m]);
    }
    for (j = 1; j <= ny; j++)
      for (i = 3; i <= nx - 2; i++)
        for (m = 0; m < 5; m++) rhs[k][j][i][m] -= dssp * (u[k][j][i - 2][m] + 6 * u[k][j][i][m] + u[k][j][i + 2][m]);
    for (j = 1; j <= ny; j++) {
      i = nx;
      for (m = 0; m < 5; m++) rhs[k][j][i][m] -= dssp * (u[k][j][i - 2][m] + 5 * u[k][j][i][m]);
    }
  }
}

// outer: parallel
void initialize(void) {
  double faces[2][3][5], x, y, z;
  int i, j, k, m, side;
  for (k = 0; k < points[2]; k++) {
    z = k * tx;
    for (j = 0; j < points[1]; j++) {
      y = j * tx;
      for (i = 0; i < points[0]; i++) {
        x = i * tx;
        for (side = 0; side < 2; side++) exact(side, y, z, &faces[side][0][0]);
        for (side = 0; side < 2; side++) exact(x, side, z, &faces[side][1][0]);
        for (side = 0; side < 2; side++) exact(x, y, side, &faces[side][2][0]);
        for (m = 0; m < 5; m++) u[k][j][i][m] = x * faces[1][0][m] + (1 - x) * faces[0][0][m] + y * faces[1][1][m] + z * faces[0][2][m];
      }
    }
  }
}

// outer: parallel reassociation
void error_norm(double norms[5]) {
  double wanted[5], sums[5] = {0};
  for (int k = 0; k < points[2]; k++)
    for (int j = 0; j < points[1]; j++)
      for (int i = 0; i < points[0]; i++) {
        exact(i * tx, j * tx, k * tx, wanted);
        for (int m = 0; m < 5; m++) {
          double gap = u[k][j][i][m] - wanted[m];
          sums[m] = sums[m] + gap * gap;
        }
      }
  memcpy(norms, sums, sizeof sums);
}

// outer: parallel reassociation
void residual_norm(double norms[5]) {
  for (int k = 1; k <= nz; k++)
    for (int j = 1; j <= ny; j++)
      for (int i = 1; i <= nx; i++)
        for (int m = 0; m < 5; m++) norms[m] += rhs[k][j][i][m] * rhs[k][j][i][m];
}

// outer: parallel
void exact_forcing(void) {
  double point[5];
  int i, j, k, m;
  for (k = 1; k <= points[2] - 2; k++)
    for (j = 1; j <= points[1] - 2; j++) {
      for (i = 0; i <= points[0] - 1; i++) {
        exact(i * tx, j * tx, k * tx, point);
        for (m = 0; m < 5; m++) edge[i][m] = point[m];
        for (m = 1; m < 5; m++) flux[i][m] = point[m] / point[0];
        flux[i][0] = flux[i][1] * flux[i][1] + flux[i][2] * flux[i][2];
        q[i] = 0.5 * flux[i][1] * edge[i][1];
      }
      for (i = 1; i <= points[0] - 2; i++) {
        forcing[k][j][i][0] -= tx * (edge[i + 1][1] - edge[i - 1][1]);
        forcing[k][j][i][1] -= tx * (flux[i + 1][1] - q[i + 1] - flux[i - 1][0] + q[i - 1]);
      }
      for (m = 0; m < 5; m++) {
        i = 1;
        forcing[k][j][i][m] -= dssp * (5 * edge[i][m] - 4 * edge[i + 1][m] + edge[i + 2][m]);
        i = points[0] - 2;
        forcing[k][j][i][m] -= dssp * (edge[i - 2][m] - 4 * edge[i - 1][m] + 5 * edge[i][m]);
      }
    }
}

// outer: parallel
void block_lines(void) {
  int i, j, k, m, n, size = points[0] - 1;
  for (k = 1; k <= points[2] - 2; k++)
    for (j = 1; j <= points[1] - 2; j++) {
      for (i = 0; i <= size; i++)
        for (n = 0; n < 5; n++)
          for (m = 0; m < 5; m++) jacobian[i][n][m] = u[k][j][i][m] * u[k][j][i][n] * inverse[k][j][i];
      clear_ends(lhs, size);
      for (i = 1; i <= size - 1; i++)
        for (n = 0; n < 5; n++)
          for (m = 0; m < 5; m++) {
            lhs[i][0][n][m] = -dt * jacobian[i - 1][n][m];
            lhs[i][1][n][m] = 1 + dt * jacobian[i][n][m];
            lhs[i][2][n][m] = dt * jacobian[i + 1][n][m];
          }
      eliminate(lhs[0][1], lhs[0][2], rhs[k][j][0]);
      for (i = 1; i <= size - 1; i++) {
        subtract_product(lhs[i][0], rhs[k][j][i - 1], rhs[k][j][i]);
        subtract_blocks(lhs[i][0], lhs[i - 1][2], lhs[i][1]);
        eliminate(lhs[i][1], lhs[i][2], rhs[k][j][i]);
      }
      subtract_product(lhs[size][0], rhs[k][j][size - 1], rhs[k][j][size]);
      for (i = size - 1; i >= 0; i--)
        for (m = 0; m < 5; m++)
          for (n = 0; n < 5; n++) rhs[k][j][i][m] -= lhs[i][2][n][m] * rhs[k][j][i + 1][n];
    }
}

// outer: parallel
void banded_lines(void) {
  int i, j, k, m;
  for (k = 1; k <= nz; k++) {
    for (j = 1; j <= ny; j++)
      for (m = 0; m < 5; m++) band[j][0][m] = band[j][nx + 1][m] = m == 2;
    for (j = 1; j <= ny; j++) {
      for (i = 0; i <= nx + 1; i++) cv[i] = speed[k][j][i], rho[i] = fmax(tx, inverse[k][j][i]);
      for (i = 1; i <= nx; i++) {
        band[j][i][0] = band[j][i][4] = 0;
        band[j][i][1] = -dt * cv[i - 1] - rho[i - 1];
        band[j][i][2] = 1 + rho[i];
        band[j][i][3] = dt * cv[i + 1] - rho[i + 1];
      }
    }
    for (j = 1; j <= ny; j++)
      for (i = 0; i <= nx - 1; i++) {
        double factor = 1 / band[j][i][2];
        band[j][i][3] *= factor;
        for (m = 0; m < 3; m++) rhs[k][j][i][m] *= factor;
        band[j][i + 1][2] -= band[j][i + 1][1] * band[j][i][3];
        for (m = 0; m < 3; m++) rhs[k][j][i + 1][m] -= band[j][i + 1][1] * rhs[k][j][i][m];
      }
  }
}

// outer: parallel
void residual(void *from, void *given, void *to, int n1, int n2, int n3, double a[4]) {
  double(*x)[n2][n1] = from, (*v)[n2][n1] = given, (*r)[n2][n1] = to, near[1040], far[1040];
  for (int k = 1; k < n3 - 1; k++)
    for (int j = 1; j < n2 - 1; j++) {
      for (int i = 0; i < n1; i++) {
        near[i] = x[k][j - 1][i] + x[k][j + 1][i] + x[k - 1][j][i] + x[k + 1][j][i];
        far[i] = x[k - 1][j - 1][i] + x[k + 1][j + 1][i];
      }
      for (int i = 1; i < n1 - 1; i++) r[k][j][i] = v[k][j][i] - a[0] * x[k][j][i] - a[2] * (far[i] + near[i - 1] + near[i + 1]);
    }
}

// outer: parallel
void restrict_grid(void *fine, int f1, int f2, int f3, void *coarse, int c1, int c2, int c3) {
  double(*r)[f2][f1] = fine, (*s)[c2][c1] = coarse, line[1040];
  int d = f1 == 3 ? 2 : 1;
  for (int k = 1; k < c3 - 1; k++)
    for (int j = 1; j < c2 - 1; j++) {
      for (int i = 1; i < c1; i++) line[2 * i - d] = r[2 * k][2 * j - 1][2 * i - d] + r[2 * k + 1][2 * j][2 * i - d];
      for (int i = 1; i < c1 - 1; i++) s[k][j][i] = 0.5 * r[2 * k][2 * j][2 * i - d + 1] + line[2 * i - d] + line[2 * i - d + 2];
    }
}

// outer: parallel
void prolong(void *coarse, int c1, int c2, int c3, void *fine, int f1, int f2) {
  double(*z)[c2][c1] = coarse, (*x)[f2][f1] = fine, line[1040];
  for (int k = 0; k < c3 - 1; k++)
    for (int j = 0; j < c2 - 1; j++) {
      for (int i = 0; i < c1; i++) line[i] = z[k][j + 1][i] + z[k + 1][j][i];
      for (int i = 0; i < c1 - 1; i++) x[2 * k][2 * j][2 * i] += z[k][j][i], x[2 * k][2 * j][2 * i + 1] += 0.5 * z[k][j][i + 1];
      for (int i = 0; i < c1 - 1; i++) x[2 * k + 1][2 * j + 1][2 * i] += line[i], x[2 * k + 1][2 * j + 1][2 * i + 1] += line[i + 1];
    }
}

// outer: parallel
void wrap_borders(void *grid, int n1, int n2, int n3) {
  double(*x)[n2][n1] = grid;
  for (int k = 1; k < n3 - 1; k++) {
    for (int j = 1; j < n2 - 1; j++) x[k][j][0] = x[k][j][n1 - 2], x[k][j][n1 - 1] = x[k][j][1];
    for (int i = 0; i < n1; i++) x[k][0][i] = x[k][n2 - 2][i], x[k][n2 - 1][i] = x[k][1][i];
  }
}

// outer: parallel reassociation
void norms(void *grid, int n1, int n2, int n3, double *two, double *largest) {
  double(*r)[n2][n1] = grid, sum = 0;
  *largest = 0;
  for (int k = 1; k < n3 - 1; k++)
    for (int j = 1; j < n2 - 1; j++)
      for (int i = 1; i < n1 - 1; i++) {
        sum += pow(r[k][j][i], 2.0);
        double size = fabs(r[k][j][i]);
        if (size > *largest) *largest = size;
      }
  *two = sqrt(sum);
}

double nodal[999], element[99][5][5][5], weights[5][5], scratch[5][5][5];
int nodes[99][8], elements;
// outer: parallel
void stiffness(void) {
  for (int e = 0; e < elements; e++) {
    memset(scratch, 0, sizeof scratch);
    for (int k = 0; k < 5; k++)
      for (int j = 0; j < 5; j++)
        for (int i = 0; i < 5; i++)
          for (int p = 0; p < 5; p++) scratch[k][j][i] += weights[p][i] * element[e][k][j][p];
    for (int k = 0; k < 5; k++)
      for (int j = 0; j < 5; j++)
        for (int i = 0; i < 5; i++) element[e][k][j][i] = scratch[k][j][i] * nodal[nodes[e][0]];
  }
}

// outer: parallel reassociation
void assemble(void) {
  for (int e = 0; e < elements; e++)
    for (int c = 0; c < 8; c++) nodal[nodes[e][c]] += element[e][c / 4 * 4][c / 2 % 2 * 4][c % 2 * 4];
}

// Near misses of `banded_lines`.
// outer: not-parallel
void bound_changes_between(void) {
  for (int k = 0; k < nz; k++) {
    for (int j = 0; j < ny; j++)
      for (int i = 0; i < nx; i++) band[j][i][0] = speed[k][j][i];
    nx++;
    for (int j = 0; j < ny; j++)
      for (int i = 0; i < nx; i++) speed[k][j][i] = band[j][i][0];
  }
}

// outer: not-parallel
void row_of_the_last_plane(void) {
  for (int k = 0; k < nz; k++) {
    for (int j = 0; j < ny; j++) {
      for (int i = 0; i < nx; i++) band[j][i][0] = speed[k][j][i];
      for (int i = 0; i < nx; i++) speed[k][j][i] = band[j + 1][i][0];
    }
  }
}
