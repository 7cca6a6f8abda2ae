// Loops with more than one way out.

_Noreturn void fail(void);
int table[256];

// inner: vector scalar-tail unchecked
void bounds_checked(unsigned long n, unsigned long room, int *a) {
  for (unsigned long i = 0; i < n; i++) { if (i >= room) fail(); a[i] *= 3; }
}

// inner: vector parallel unchecked
void three_bounds(long l, long m, long n, int *a) { for (long i = 0; i < l && i < m && i < n; i++) a[i] *= 3; }

// inner: not-vector not-parallel
void bound_or_data(long n, int *a) { for (long i = 0; i < n || a[i]; i++) a[i] *= 3; }

// inner: vector passes(n=99,room=5,a=4096) fails(n=99,room=0,a=4096)
void invariant_exit(long n, long room, int *a) { for (long i = 0; i < n; i++) { a[i] *= 3; if (room < 1) break; } }

// inner: vector speculation unchecked not-parallel
int find(int key) { for (int i = 0; i < 256; i++) if (table[i] == key) return i; return -1; }

// inner: vector speculation unchecked not-parallel
int find_by_condition(int key) { int i = 0; while (i < 256 && table[i] != key) i++; return i; }

// inner: vector speculation passes(n=256,key=0) fails(n=257,key=0) not-parallel
long find_within(long n, int key) { for (long i = 0; i < n; i++) if (table[i] == key) return i; return -1; }

// inner: not-vector not-parallel
long find_in_unknown_memory(long n, const int *a) { for (long i = 0; i < n; i++) if (!a[i]) return i; return -1; }

// inner: not-vector not-parallel
void store_until(int key) { for (int i = 0; i < 256; i++) { if (table[i] == key) break; table[i] *= 3; } }

// inner: not-vector not-parallel
int divide_until(int x) { for (int i = 0; i < 256; i++) if (x / table[i] == 3) return i; return -1; }
