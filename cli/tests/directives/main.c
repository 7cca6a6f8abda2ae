static unsigned long hash;
static unsigned buffer[8192];

void note(unsigned long x) { hash = hash * 1000003 + x; }

int main(int count, char **arguments) {
  void (*kernel)(int, unsigned *, unsigned *) = 0;
  switch (atoi(arguments[1])) { KERNELS }
  static const int sizes[] = {SIZES}, gaps[] = {4000, 0, 1, -1, 9};
  for (unsigned size = 0; size != sizeof sizes / sizeof *sizes; size++) {
    for (unsigned gap = 0; gap != sizeof gaps / sizeof *gaps; gap++) {
      for (int k = 0; k != 4096; k++) a[k] = k * 7 % 997, b[k] = k * k % 991;
      for (int k = 0; k != 8192; k++) buffer[k] = k * 13 % 983;
      for (int k = 0; k != 8800; k++) grid[k / 8][k % 8] = k % 977;
      kernel(sizes[size], buffer + 16 + gaps[gap], buffer + 16);
      for (int k = 0; k != 4096; k++) note(a[k]), note(b[k]);
      for (int k = 0; k != 8192; k++) note(buffer[k]);
      for (int k = 0; k != 8800; k++) note(grid[k / 8][k % 8]);
    }
    printf("%lu\n", hash);
  }
}
