// A little of everything that clang makes of C.
typedef float four_floats __attribute__((vector_size(16)));
struct __attribute__((packed)) packed { char tag; long value; int bits : 3; };
struct big { double cells[9]; struct big *next; };

int replaceable __attribute__((weak)) = 3;
__thread int per_thread;
int table[10];
extern int unsized[];
int __attribute__((address_space(1))) far[4];
static const char *names[] = {"a\"};", "b"};
int by_value(struct big);
int setjmp(void *) __attribute__((returns_twice));

int computed_goto(int i) {
  static void *targets[] = {&&one, &&two};
  goto *targets[i];
one:
  return 1;
two:
  return 2;
}

int variadic(int n, ...) {
  __builtin_va_list list;
  __builtin_va_start(list, n);
  int first = __builtin_va_arg(list, int);
  __builtin_va_end(list);
  return first;
}

void matrix(int n, int m, double a[n][m], struct packed *p, struct big *b) {
  int scratch[n];
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++) a[i][j] += scratch[p[j].bits] += p[i].value / 3 % m;
  by_value(*b);
}

void arithmetic(four_floats *v, _Complex float *c, long double *d, unsigned __int128 *wide, unsigned n) {
  *v = -*v * *v;
  *c *= *c;
  *d = *d * 1.5L + n;
  *wide += ((unsigned __int128)1 << 70) + (n >> 3 ^ n / 7);
}

void threads(int expected) {
  per_thread++;
  __atomic_fetch_add(&replaceable, 1, __ATOMIC_SEQ_CST);
  __atomic_compare_exchange_n(table, &expected, 2, 0, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED);
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
  __atomic_store_n(unsized, *(volatile int *)table, __ATOMIC_RELEASE);
  __asm__ volatile("" : : "r"(names[expected]) : "memory");
}

void gather(int n, float *restrict a, const float *restrict b, const int *index) {
  for (int i = 0; i < n; i++)
    if (b[i] > 0) a[i] = b[index[i]];
}

int choose(int größe, void *state) {
  switch (größe) {
  case 1:
  case -2: return table[4] + far[1];
  case 5: return (long)&table[1];
  default: return setjmp(state);
  }
}
