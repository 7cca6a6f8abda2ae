// As in terms.c.
#include <array>
#include <cstdlib>
#include <memory>
#include <vector>

struct Base { long count; };
struct Mesh : Base {
  std::vector<double> speed;
  std::array<float, 9> weight;
  std::unique_ptr<int[]> owner;
  std::vector<std::vector<int>> rows;
  double &at(long cell) { return speed[cell]; }
  void clear();
};

__attribute__((noinline)) void Mesh::clear() {
  for (long i = 0; i < count; i++)
    owner[i] = i; // this->owner[i]
}

__attribute__((noinline)) void sweep(Mesh &mesh, std::vector<long> &marks, long k) {
  for (long i = 1; i < mesh.count; i++) {
    mesh.speed[i] = 1; // mesh.speed[i]
    mesh.at(i + k) = 2; // mesh.speed[i + k]
    mesh.weight[i - 1] = 3; // mesh.weight[i - 1]
    mesh.rows[i][k] = 4; // mesh.rows[i][k]
    marks[2 * i] = 5; // marks[2*i]
  }
}

int main(int count, char **) {
  Mesh mesh{{6}, std::vector<double>(20), {}, std::make_unique<int[]>(9), {9, std::vector<int>(9)}};
  std::vector<long> marks(20);
  mesh.clear(), sweep(mesh, marks, count + 1);
}
