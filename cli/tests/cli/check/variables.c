// Clauses and variables. The comment before each directive has its verdict, and a part of what is said of it.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 500 };
double x[N], y[N], table[N][N];
int key[N], bins[16];
double exported;
static double hidden, printed;

void temporaries(int n) {
  int i, j;
  double t;
  // race: share `t`; private(t)
#pragma omp parallel for private(j)
  for (i = 0; i < n; i++)
    for (j = 0; j < N; j++) {
      t = x[i] * y[j];
      table[i][j] = t * t;
    }
  // safe
#pragma omp parallel for default(none) shared(x, y, table, n) private(i, j, t) schedule(dynamic, 4)
  for (i = 0; i < n; i++)
    for (j = 0; j < N; j++) {
      t = x[i] * y[j];
      table[i][j] = sqrt(t);
    }
}

void first_values(int n, double scale) {
  // race: reads `scale` before
#pragma omp parallel for private(scale)
  for (int i = 0; i < n; i++) x[i] *= scale;
  // safe
#pragma omp parallel for firstprivate(scale)
  for (int i = 0; i < n; i++) x[i] *= scale;
  double running = 1;
  // race: needs the `running`
#pragma omp parallel for firstprivate(running)
  for (int i = 0; i < n; i++) x[i] = running = running * 0.5 + y[i];
}

double last_value_is_lost(void) {
  double last = 0;
  // race: read after the loop; lastprivate(last)
#pragma omp parallel for private(last)
  for (int i = 0; i < N; i++) x[i] = last = y[i];
  return last;
}

double last_value_of_perhaps_no_iteration(int n) {
  double last = 0;
  // unknown: has an iteration; firstprivate(last)
#pragma omp parallel for lastprivate(last)
  for (int i = 0; i < n; i++) x[i] = last = y[i];
  return last;
}

int last_match(void) {
  int found = -1;
  // unknown
#pragma omp parallel for lastprivate(found)
  for (int i = 0; i < N; i++)
    if (x[i] > 0) found = i;
  return found;
}

int counter_after_the_loop(void) {
  int i, sum;
  // race: `i` is read after; lastprivate(i)
#pragma omp parallel for
  for (i = 0; i < N; i++) x[i] = 0;
  sum = i;
  // safe
#pragma omp parallel for lastprivate(i)
  for (i = 0; i < N; i++) x[i] = 0;
  return sum + i;
}

void globals(void) {
  // safe
#pragma omp parallel for private(hidden)
  for (int i = 0; i < N; i++) { hidden = x[i]; y[i] = hidden * hidden; }
  // unknown: nothing reads `exported`
#pragma omp parallel for private(exported)
  for (int i = 0; i < N; i++) { exported = x[i]; y[i] = exported * exported; }
  // unknown: nothing reads `printed`
#pragma omp parallel for private(printed)
  for (int i = 0; i < N; i++) { printed = x[i]; y[i] = printed * printed; }
  // race: share `exported`
#pragma omp parallel for
  for (int i = 0; i < N; i++) { exported = x[i]; y[i] = exported * exported; }
  // race: only writes `y`
#pragma omp parallel for private(y)
  for (int i = 0; i < N; i++) y[i] = x[i];
}

double print(void) { return printed; }

double reductions(int n) {
  double sum = 0, most = 0;
  int count = 0, any = 0;
  // safe
#pragma omp parallel for reduction(+:sum, count) reduction(max:most) reduction(||:any)
  for (int i = 0; i < N; i++) {
    sum += x[i];
    count++;
    if (y[i] > most) most = y[i];
    any = any || key[i] < 0;
  }
  // race: a sum in `sum`; reduction(+:sum)
#pragma omp parallel for reduction(max:sum)
  for (int i = 0; i < n; i++) sum += x[i];
  // race: running value of `sum`
#pragma omp parallel for reduction(+:sum)
  for (int i = 0; i < n; i++) y[i] = sum += x[i];
  // race: share `count`; reduction(+:count)
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    if (key[i] == 0) count++;
  // race: reads `sum` before
#pragma omp parallel for private(sum)
  for (int i = 0; i < n; i++) sum += x[i];
  return sum + most + count + any;
}

int bits_are_no_truth_values(int mask) {
  // unknown
#pragma omp parallel for reduction(||:mask)
  for (int i = 0; i < N; i++) mask |= key[i];
  return mask;
}

void histograms(void) {
  // safe
#pragma omp parallel for reduction(+:bins[:16])
  for (int i = 0; i < N; i++) bins[key[i] & 15]++;
  // unknown: does not model
#pragma omp parallel for reduction(+:bins[:8])
  for (int i = 0; i < N; i++) bins[key[i] & 15]++;
  // unknown: reduction(+:bins)
#pragma omp parallel for
  for (int i = 0; i < N; i++) bins[key[i] & 15]++;
  // safe
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
#pragma omp atomic
    bins[key[i] & 15]++;
  }
}

void inductions(void) {
  int k = 0;
  // race: share `k`; linear(k:2)
#pragma omp parallel for
  for (int i = 0; i < N / 2; i++) { x[k] = i; k += 2; }
  k = 0;
  // safe
#pragma omp parallel for linear(k:2)
  for (int i = 0; i < N / 2; i++) { x[k] = i; k += 2; }
  k = 0;
  // race: gains 2
#pragma omp parallel for linear(k)
  for (int i = 0; i < N / 2; i++) { x[k] = i; k += 2; }
}

double one_iteration_writes(int wanted) {
  double first = 0;
  int where = 0;
  // unknown
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    if (i == 0) first = x[i];
  // unknown
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    if (key[i] == wanted) where = i;
  // race: share `first`
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    if (i % 50 == 0) first += x[i];
  return first + where;
}

double guards(void) {
  double sum = 0, most = 0, t;
  // safe
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
#pragma omp critical(totals)
    {
      sum += x[i];
      if (y[i] > most) most = y[i];
    }
  }
  // race: no one `atomic` or `critical`
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
#pragma omp critical(left)
    sum += x[i];
#pragma omp critical(right)
    sum += y[i];
  }
  // unknown
#pragma omp parallel for private(t)
  for (int i = 0; i < N; i++) {
#pragma omp atomic read
    t = sum;
#pragma omp atomic write
    sum = t + x[i];
  }
  // unknown
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
#pragma omp critical
    sum = sum * 0.5 + x[i];
  }
  // unknown
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
#pragma omp atomic
    sum += x[i]; most += y[i];
  }
  // unknown
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    if (y[i] > most) {
#pragma omp critical
      if (y[i] > most) most = y[i];
    }
  return sum + most;
}

void lock(void), unlock(void);

double locks(void) {
  double sum = 0;
  // unknown: --link
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    lock();
    sum += x[i];
    unlock();
  }
  // race: share `sum`
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    printf("%d\n", i);
    sum += x[i];
    printf("%d\n", i);
  }
  // unknown: `ordered`
#pragma omp parallel for ordered
  for (int i = 0; i < N; i++) {
#pragma omp ordered
    sum += x[i];
  }
  // unknown
#pragma omp parallel for num_threads(1)
  for (int i = 0; i < N; i++) sum += x[i];
  return sum;
}

void work_arrays(void) {
  double row[8];
  // race: share `row`; private(row)
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < 8; j++) row[j] = table[i][j];
    x[i] = row[0] + row[7];
  }
  // safe
#pragma omp parallel for private(row)
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < 8; j++) row[j] = table[i][j];
    y[i] = row[1] * row[6];
  }
}

void a_pointer_misses_the_copy(void) {
  double t, *to_t = &t;
  // unknown: another way than its name
#pragma omp parallel for private(t)
  for (int i = 0; i < N; i++) { *to_t = x[i]; y[i] = t; }
}

static unsigned seed;
static unsigned next(void) {
  for (int k = 0; k < 2; k++) seed = seed * 69069 + 1;
  return seed ^= seed >> 7;
}

void state_of_callee(void) {
  // race: share `seed`
#pragma omp parallel for
  for (int i = 0; i < N; i++) key[i] = next();
}

static double factor;
static double scaled(int i) { return factor * x[i]; }
static double squared(const double *value) { return *value * *value; }

void a_helper_misses_the_copy(void) {
  // unknown: another way than its name
#pragma omp parallel for lastprivate(factor)
  for (int i = 0; i < N; i++) { factor = i; y[i] = scaled(i); }
  // safe
#pragma omp parallel for lastprivate(factor)
  for (int i = 0; i < N; i++) { factor = i; y[i] = squared(&factor); }
}

int a_clause_is_left_over(void) {
  int k = 5;
  // unknown: may change `k`
#pragma omp parallel for lastprivate(k)
  for (int i = 0; i < N; i++) x[i] = 0;
  return k;
}

void state_that_does_not_matter(int is_independent) {
  double sum[2] = {0}, inverse = 0;
  int last = -1;
  // unknown
#pragma omp parallel for firstprivate(sum)
  for (int i = 0; i < N; i++) { sum[0] += x[i]; y[i] = sum[0]; sum[0] = 0; }
  // unknown
#pragma omp parallel for firstprivate(last, inverse)
  for (int i = 0; i < N; i++) {
    if (key[i] != last) inverse = 1.0 / key[i];
    last = key[i];
    y[i] = inverse;
  }
  // unknown
#pragma omp parallel for if(is_independent)
  for (int i = 1; i < N; i++)
    if (!is_independent) x[i] = x[i - 1];
}

double bounds_that_are_not_known(int low, int high, int k) {
  double sum = 0;
  // race: share `sum`
#pragma omp parallel for
  for (int i = low; i < high; i++) sum += x[i];
  // unknown
#pragma omp parallel for
  for (int i = low; i < low + 1; i++) sum += x[i];
  // unknown: has an effect
#pragma omp parallel for if(++k > 0)
  for (int i = 0; i < N; i++) x[i] = k;
  return sum;
}
