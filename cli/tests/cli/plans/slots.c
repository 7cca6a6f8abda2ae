// Scalars that are stack slots in unoptimized code.

int read_after(int n, int k, int *a) { int i = 0, t = 0; do { t = k; a[i] = t; } while (++i < n); return t; }

int same_name(int n, int *a) {
  int t = 0;
  for (int i = 0; i < n; i++) { t += a[i]; { int t = a[i] * 2; a[i] = t; } }
  return t;
}

void restored(int n, int x, int *a) { for (int i = 0; i < n; i++) { int saved = x; x = a[i]; a[i] = x + saved; x = saved; } }

int table[256];

// Past the exit, `j` may wrap.
// inner: not-vector not-parallel
int find_by_second_counter(int key, int first) {
  int i, j = first;
  for (i = 0; i < 256; i++, j++) if (table[(long)j - first] == key) break;
  return i;
}
