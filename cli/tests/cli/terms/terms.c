// Each line that ends in a comment has one store. The comment is what the report calls it.
#include <stdlib.h>
#define KERNEL __attribute__((noinline)) void
typedef struct { int tag; float xyz[3]; } Point;
struct List { int length; int *items; struct List *next; };
struct Mesh { long count; double *speed; float a[8], b[8]; Point corner[4]; struct List list; };
double grid[3][6][8], field[9][9][5];
struct Mesh mesh;
int n = 6, order[8] = {3, 1, 4, 0, 5, 2, 7, 6};

KERNEL plain(int *a, int *c, int n, int k) {
  for (int i = 1; i < n; i++) {
    a[i - 1] = i; // a[i - 1]
    a[2 * i + k] = k; // a[2*i + k]
    c[n - i] = i; // c[n - i]
    a[(i + 1) * k + 40] = 1; // a[(i + 1)*k + 40]
    c[order[i] + 9] = 2; // c[order[i] + 9]
    c[i % 3 + 20] = i; // c[(i % 3) + 20]
  }
}

KERNEL counters(int *a, int *c, int n, int k) {
  for (int i = 0, j = k; i < n; i++, j += 2)
    c[j] = i; // c[j]
  for (int i = 0, j = 0; i < n; i++) {
    a[j] = c[i]; // a[j]
    j++;
  }
  for (int i = 0; i < n;) {
    int before = i;
    i += 2;
    c[before] = i; // c[before]
  }
  for (int *p = a; p < a + n; p++)
    *p = n; // *p
}

KERNEL members(struct List *list, Point *points) {
  for (int i = 0; i < list->length; i++) {
    list->items[i] = i; // list->items[i]
    list->next->length = i; // list->next->length
    points[i].xyz[1] = 1; // points[i].xyz[1]
    points[i + 1].tag = 2; // points[i + 1].tag
  }
  for (int i = 1; i < n - 2; i++) {
    mesh.speed[i] = 0; // mesh.speed[i]
    mesh.b[i - 1] = 0; // mesh.b[i - 1]
    mesh.corner[i].xyz[i - 1] = 3; // mesh.corner[i].xyz[i - 1]
    mesh.list.items[i + 2] = 4; // mesh.list.items[i + 2]
  }
}

KERNEL shapes(int m, double v[m][m], double (*rows)[8], double **table) {
  for (int i = 1; i < m - 1; i++)
    for (int j = 1; j < m - 1; j++) {
      grid[1][i][j - 1] = 1; // grid[1][i][j - 1]
      field[i + 1][j][3] = 2; // field[i + 1][j][3]
      v[i - 1][j + 1] = 3; // v[i - 1][j + 1]
      v[j][j] = 4; // v[j][j]
      rows[j][i] = 5; // rows[j][i]
      table[i][j] = 6; // table[i][j]
    }
}

int main(void) {
  static int a[200], c[200];
  static double v[6][6], speed[9], *table[6];
  static Point points[9];
  struct List second = {0, a, 0}, first = {5, c, &second};
  for (int i = 0; i < 6; i++) table[i] = v[5 - i];
  mesh.speed = speed, mesh.list = first;
  plain(a, c, 7, 3), counters(a, c, 7, 3), members(&first, points), shapes(6, v, grid[0], table);
}
