// A Lagrangian scheme on a chain of eight-cornered cells, in the style of hydrodynamics codes in C++.
// A loop marked `parallel` is one that its author would give a directive.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

typedef double Real;
typedef int Index;

inline Real root(Real x) { return std::sqrt(x); }
inline Real magnitude(Real x) { return std::fabs(x); }

template <typename T> T *allocate(size_t count) { return static_cast<T *>(std::malloc(sizeof(T) * count)); }

template <typename T> void release(T **pointer) {
  std::free(*pointer);
  *pointer = nullptr;
}

class Body {
public:
  explicit Body(Index cells);
  Index &cells() { return m_cells; }
  Index &nodes() { return m_nodes; }
  Real &x(Index i) { return m_x[i]; }
  Real &speed(Index i) { return m_speed[i]; }
  Real &push(Index i) { return m_push[i]; }
  Real &force(Index i) { return m_force[i]; }
  Real &mass(Index i) { return m_mass[i]; }
  Real &pressure(Index i) { return m_pressure[i]; }
  Real &volume(Index i) { return m_volume[i]; }
  Real &energy(Index i) { return m_energy[i]; }
  Real &sound(Index i) { return m_sound[i]; }
  Real &slope(Index i) { return m_slope[i]; }
  Index &neighbour(Index i) { return m_neighbour[i]; }
  Index *corners(Index cell) { return &m_corners[8 * cell]; }
  Index touching(Index node) { return m_starts[node + 1] - m_starts[node]; }
  Index *touches(Index node) { return &m_touches[m_starts[node]]; }
  Real cut() const { return m_cut; }
  void cool(Real factor);

private:
  std::vector<Real> m_x, m_speed, m_push, m_force, m_mass, m_pressure, m_volume, m_energy, m_sound, m_slope;
  std::vector<Index> m_corners, m_neighbour;
  Index *m_starts, *m_touches;
  Index m_cells, m_nodes;
  const Real m_cut;
};

Body::Body(Index cells) : m_corners(8 * cells), m_neighbour(cells), m_cells(cells), m_nodes(4 * cells + 4), m_cut(1e-7) {
  for (auto *field : {&m_x, &m_speed, &m_push, &m_force, &m_mass}) field->resize(m_nodes);
  for (auto *field : {&m_pressure, &m_volume, &m_energy, &m_sound, &m_slope}) field->resize(cells);
  m_starts = new Index[m_nodes + 1];
  m_touches = new Index[8 * cells];
  Index used = 0;
  for (Index node = 0; node < m_nodes; ++node) {
    m_x[node] = node / 4, m_mass[node] = 1 + node % 3, m_starts[node] = used;
    if (node >= 4) m_touches[used++] = 8 * (node / 4 - 1) + 4 + node % 4;
    if (node < 4 * cells) m_touches[used++] = 8 * (node / 4) + node % 4;
  }
  m_starts[m_nodes] = used;
  for (Index cell = 0; cell < cells; ++cell) {
    for (Index corner = 0; corner < 8; ++corner) m_corners[8 * cell + corner] = 4 * cell + corner;
    m_neighbour[cell] = (cell + 1) % cells, m_energy[cell] = 1 + cell % 5, m_pressure[cell] = cell % 7, m_volume[cell] = 1;
  }
}

void Body::cool(Real factor) {
  for (Index i = 0; i < m_cells; ++i) // parallel
    m_energy[i] *= factor;
}

static inline void gather(Body &body, const Index *corners, Real x[8]) {
  for (Index corner = 0; corner < 8; ++corner) x[corner] = body.x(corners[corner]);
}

static inline void shape(const Real x[], Real normals[][8], Real *const volume) {
  for (Index corner = 0; corner < 8; ++corner) normals[0][corner] = corner < 4 ? -0.25 : 0.25;
  *volume = 0.25 * (x[4] + x[5] + x[6] + x[7] - x[0] - x[1] - x[2] - x[3]);
}

static inline void corner_forces(const Real normals[][8], Real stress, Real forces[]) {
  for (Index corner = 0; corner < 8; corner++) forces[corner] = -stress * normals[0][corner];
}

static void start_stress(Body &body, Real *stress, Real *shear, Index cells) {
  for (Index i = 0; i < cells; ++i) { // parallel
    stress[i] = shear[i] = -body.pressure(i) - body.slope(i);
  }
}

static void integrate(Body &body, Real *stress, Real *volumes, Index cells, Index nodes) {
  Real *forces = allocate<Real>(cells * 8);
  for (Index k = 0; k < cells; ++k) { // parallel
    const Index *const corners = body.corners(k);
    Real normals[1][8], x[8];
    gather(body, corners, x);
    shape(x, normals, &volumes[k]);
    corner_forces(normals, stress[k], &forces[k * 8]);
  }
  for (Index node = 0; node < nodes; ++node) { // parallel
    Index count = body.touching(node);
    Index *touches = body.touches(node);
    Real total = Real(0.0);
    for (Index i = 0; i < count; ++i) total += forces[touches[i]];
    body.force(node) = total;
  }
  release(&forces);
}

static void find_forces(Body &body) {
  Index cells = body.cells(), nodes = body.nodes();
  for (Index i = 0; i < nodes; ++i) { // parallel
    body.force(i) = Real(0.0);
    body.push(i) = Real(0.0);
  }
  Real *stress = allocate<Real>(cells), *shear = allocate<Real>(cells), *volumes = allocate<Real>(cells);
  start_stress(body, stress, shear, cells);
  integrate(body, stress, volumes, cells, nodes);
  for (Index k = 0; k < cells; ++k) { // parallel with no-exit
    if (volumes[k] <= Real(0.0)) {
      std::fprintf(stderr, "cell %d is inside out\n", k);
      std::exit(1);
    }
    body.volume(k) = volumes[k];
  }
  release(&volumes), release(&shear), release(&stress);
}

static void move_nodes(Body &body, const Real dt, Index nodes) {
  for (Index i = 0; i < nodes; ++i) // parallel
    body.push(i) = body.force(i) / body.mass(i);
  for (Index i = 0; i < nodes; ++i) { // parallel
    Real faster = body.speed(i) + body.push(i) * dt;
    if (magnitude(faster) < body.cut()) faster = Real(0.0);
    body.speed(i) = faster;
  }
  for (Index i = 0; i < body.nodes(); ++i) // parallel
    body.x(i) += body.speed(i) * dt;
}

static void find_slopes(Body &body) {
  Index cells = body.cells();
  for (Index i = 0; i < cells; ++i) { // parallel
    const Index *corners = body.corners(i);
    Real squeeze = body.speed(corners[0]) - body.speed(corners[4]), beside;
    switch (i % 3) {
    case 0: beside = body.volume(body.neighbour(i)); break;
    case 1: beside = body.volume(i); break;
    default: beside = Real(0.0); break;
    }
    body.slope(i) = std::max(Real(0.0), std::min(squeeze, beside));
  }
}

static void find_pressure(Real *pressure, Real *factor, Real *energy, Real *squeeze, Real *volume, Real most, Index length, Index *region) {
  for (Index i = 0; i < length; ++i) // parallel
    factor[i] = Real(2.0) / Real(3.0) * (squeeze[i] + Real(1.));
  for (Index i = 0; i < length; ++i) { // parallel
    Index cell = region[i];
    pressure[i] = factor[i] * energy[i];
    if (volume[cell] >= most) pressure[i] = Real(0.0);
  }
}

static void apply_material(Body &body, Real *volume, Index length, Index *region) {
  Real *energy = allocate<Real>(length), *squeeze = allocate<Real>(length);
  Real *pressure = allocate<Real>(length), *factor = allocate<Real>(length);
  for (Index i = 0; i < length; ++i) { // parallel
    Index cell = region[i];
    energy[i] = body.energy(cell);
    squeeze[i] = Real(1.) / volume[cell] - Real(1.);
  }
  find_pressure(pressure, factor, energy, squeeze, volume, 1e9, length, region);
  for (Index i = 0; i < length; ++i) { // parallel
    Real squared = factor[i] * energy[i] + pressure[i];
    squeeze[i] = squared <= Real(1e-36) ? Real(1e-18) : root(squared);
  }
  for (Index i = 0; i < length; ++i) { // parallel with distinct-indices
    Index cell = region[i];
    body.pressure(cell) = pressure[i];
    body.sound(cell) = squeeze[i];
  }
  release(&factor), release(&pressure), release(&squeeze), release(&energy);
}

Real step_cells(Body &body, std::vector<Index> &region) {
  Index cells = body.cells();
  std::vector<Real> volume(cells);
  for (Index i = 0; i < cells; ++i) // parallel
    volume[i] = std::clamp(body.volume(i), 0.1, 10.0);
  apply_material(body, volume.data(), region.size(), region.data());
  Real least = 1e20;
  for (size_t i = 0; i < volume.size(); i++) // parallel with reassociation
    least = std::min(least, volume[i] / (1 + body.sound(i)));
  return least;
}

struct Tracer {
  std::array<Real, 3> at;
  Real age;
};

void move_tracers(std::vector<Tracer> &tracers, const std::vector<Real> &wind, Real dt) {
  auto gust = [&](size_t i, int axis) { return dt * wind[(i + axis) % wind.size()]; };
  for (size_t i = 0; i < tracers.size(); ++i) { // parallel
    Tracer &tracer = tracers[i];
    for (int axis = 0; axis < 3; ++axis) tracer.at[axis] += gust(i, axis);
    tracer.age += dt;
  }
}

void age_tracers(std::vector<Tracer> &tracers) {
  for (Tracer &tracer : tracers) tracer.age *= 2;
}

void blur(const std::vector<std::vector<Real>> &from, std::vector<std::vector<Real>> &to, int n) {
  for (int i = 1; i < n - 1; ++i) // parallel with distinct-rows
    for (int j = 0; j < n; ++j) to[i][j] = from[i - 1][j] + from[i + 1][j];
}

int main() {
  Body body(300);
  std::vector<Index> region;
  for (Index cell = 299; cell >= 0; cell -= 2) region.push_back(cell);
  std::vector<Tracer> tracers(100);
  Real dt = 0.01;
  for (int step = 0; step < 4; ++step) {
    find_forces(body);
    move_nodes(body, dt, body.nodes());
    find_slopes(body);
    dt = 0.1 * step_cells(body, region);
    body.cool(0.99);
    move_tracers(tracers, {1, 2, 3, 5, 8}, dt);
  }
  age_tracers(tracers);
  std::vector<std::vector<Real>> sharp(9, std::vector<Real>(9, dt)), soft = sharp;
  blur(sharp, soft, 9);
  Real total = 0;
  for (Index node = 0; node < body.nodes(); ++node) total += body.x(node) * (node % 5);
  std::printf("%.8g %.8g %.8g %.8g\n", total, dt, tracers[57].at[1] + tracers[3].age, soft[4][4]);
}
