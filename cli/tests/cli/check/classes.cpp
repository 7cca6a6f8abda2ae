// C++. The comment before each directive has its verdict, and a part of what is said of it.
#include <mutex>
#include <vector>

struct Field {
  std::vector<double> values;
  double t;

  void smooth() {
    // race
#pragma omp parallel for
    for (std::size_t i = 1; i < values.size(); i++) values[i] += values[i - 1];
  }

  void square(int n) {
    // safe
#pragma omp parallel for
    for (int i = 0; i < n; i++) values[i] *= values[i];
    // unknown: cannot tell which memory
#pragma omp parallel for private(t)
    for (int i = 0; i < n; i++) { t = values[i]; values[i] = t * t; }
  }
};

void use(Field &field) { field.smooth(), field.square(9); }

void copy_of_a_vector(std::vector<double> &given, int n) {
  std::vector<double> own(n);
  // unknown
#pragma omp parallel for firstprivate(own)
  for (int i = 0; i < n; i++) own[i] = i;
  // unknown
#pragma omp parallel for firstprivate(given)
  for (int i = 0; i < n; i++) given[i] = own[i];
}

double with_a_lock(const double *x, int n) {
  std::mutex mutex;
  double sum = 0;
  // unknown
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    std::lock_guard<std::mutex> guard(mutex);
    sum += x[i];
  }
  return sum;
}

long cells[1000];

template <int Distance> void shift() {
  // race
#pragma omp parallel for
  for (int i = 0; i < 500; i++) cells[i] = cells[i + Distance];
}
template void shift<500>();
template void shift<1>();

template <class T> void never_used(T *x) {
  // unknown: no loop of it
#pragma omp parallel for
  for (int i = 0; i < 500; i++) x[i] = 0;
}

static long total;
static void add(long x) {
#pragma omp atomic
  total += x;
}
static void add_many(long x) {
  for (int k = 0; k < 2; k++) x *= x;
#pragma omp critical
  total = total * 3 + x;
}

long guards_in_callees() {
  // safe
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) add(cells[i]);
  // unknown
#pragma omp parallel for
  for (int i = 0; i < 1000; i++) add_many(cells[i]);
  return total;
}

void range(std::vector<double> &values) {
  // unknown
#pragma omp parallel for
  for (double &value : values) value = 0;
}
