// Records which pairs of accesses touched the same bytes within one call of a function. Linked with the output of
// instrument.cpp, it writes these lines to the file `trace` at exit:
//   ran FUNCTION ACCESS
//   met FUNCTION SOURCE SINK :DIRECTIONS [LEAST GREATEST]...    with the range of the distance at each level
//   check FUNCTION CHECK [OPERAND]...                           once for each distinct list of operands
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace {
constexpr int MaxDepth = 12;
// For each word and access, the first and the latest Kept/2 instances are compared. Whatever is reported did happen,
// but a word that is touched very often may hide a rare direction.
constexpr size_t Kept = 96;

struct Instance {
  uint8_t bytes; // A mask over the word.
  std::array<int32_t, MaxDepth> iteration;
};
struct Site {
  bool store;
  std::vector<int64_t> nest;
};
struct History {
  int64_t access;
  const Site *site;
  size_t seen;
  std::vector<Instance> instances;
};
struct Frame {
  int64_t function;
  std::unordered_map<uintptr_t, std::vector<History>> words;
};
struct Range {
  int32_t least, greatest;
};
// The key has one digit in base 4 for each level, an index into Signs.
using Vectors = std::unordered_map<uint32_t, std::array<Range, MaxDepth>>;
constexpr char Signs[] = "?<=>";

[[noreturn]] void fail(const char *message) {
  fprintf(stderr, "%s\n", message);
  _Exit(1);
}

struct Trace {
  std::map<std::array<int64_t, 2>, Site> sites;
  std::map<std::array<int64_t, 3>, Vectors> dependences;
  std::set<std::vector<uint64_t>> checks;

  ~Trace() {
    FILE *out = fopen("trace", "w");
    if (!out)
      fail("cannot write the trace");
    for (auto &[key, site] : sites)
      fprintf(out, "ran %ld %ld\n", key[0], key[1]);
    for (auto &[key, vectors] : dependences)
      for (auto &[code, ranges] : vectors) {
        std::string directions;
        for (uint32_t rest = code; rest; rest /= 4)
          directions.insert(0, 1, Signs[rest % 4]);
        fprintf(out, "met %ld %ld %ld :%s", key[0], key[1], key[2], directions.c_str());
        for (size_t level = 0; level < directions.size(); level++)
          fprintf(out, " %d %d", ranges[level].least, ranges[level].greatest);
        fputc('\n', out);
      }
    for (auto &words : checks) {
      fputs("check", out);
      for (uint64_t word : words)
        fprintf(out, " %lu", word);
      fputc('\n', out);
    }
    if (fclose(out) != 0)
      fail("cannot write the trace");
  }
} trace;

int commonDepth(const Site &a, const Site &b) {
  return std::mismatch(a.nest.begin(), a.nest.end(), b.nest.begin(), b.nest.end()).first - a.nest.begin();
}

void compare(const History &earlier, const Instance &now, int depth, Vectors &vectors) {
  for (const Instance &before : earlier.instances) {
    if (!(before.bytes & now.bytes))
      continue;
    uint32_t code = 0;
    int32_t distance[MaxDepth];
    for (int level = 0; level < depth; level++) {
      int32_t d = distance[level] = now.iteration[level] - before.iteration[level];
      code = code * 4 + (d > 0 ? 1 : d == 0 ? 2 : 3);
    }
    auto [entry, fresh] = vectors.try_emplace(code);
    for (int level = 0; level < depth; level++) {
      Range &range = entry->second[level];
      int32_t d = distance[level];
      range = fresh ? Range{d, d} : Range{std::min(range.least, d), std::max(range.greatest, d)};
    }
  }
}

void touchWord(Frame &frame, uintptr_t word, int64_t access, const Site &site, const Instance &now) {
  std::vector<History> &histories = frame.words[word];
  History *own = nullptr;
  for (History &earlier : histories) {
    if (earlier.access == access)
      own = &earlier;
    if (site.store || earlier.site->store)
      compare(earlier, now, commonDepth(site, *earlier.site),
              trace.dependences[{frame.function, earlier.access, access}]);
  }
  if (!own)
    own = &histories.emplace_back(History{access, &site, 0, {}});
  if (own->seen < Kept)
    own->instances.push_back(now);
  else
    own->instances[Kept / 2 + own->seen % (Kept / 2)] = now;
  own->seen++;
}
} // namespace

extern "C" Frame *__trace_enter(int64_t function) { return new Frame{function, {}}; }

extern "C" void __trace_leave(Frame *frame) { delete frame; }

extern "C" void __trace_check(Frame *frame, uint64_t check, int64_t iteration, int64_t count,
                              const uint64_t *operands) {
  if (iteration != 0)
    return;
  std::vector<uint64_t> words{uint64_t(frame->function), check};
  words.insert(words.end(), operands, operands + count);
  trace.checks.insert(std::move(words));
}

// `levels` has a loop and its iteration for each level, outermost first.
extern "C" void __trace_access(Frame *frame, int64_t access, int64_t store, void *address, int64_t size, int64_t depth,
                               const int64_t *levels) {
  if (depth > MaxDepth)
    fail("a nest is too deep to trace");
  auto [entry, fresh] = trace.sites.try_emplace({frame->function, access}, Site{store != 0, {}});
  Site &site = entry->second;
  Instance now{};
  for (int level = 0; level < depth; level++) {
    if (fresh)
      site.nest.push_back(levels[2 * level]);
    now.iteration[level] = levels[2 * level + 1];
  }
  uintptr_t first = reinterpret_cast<uintptr_t>(address), end = first + size;
  for (uintptr_t word = first & ~uintptr_t{7}; word < end; word += 8) {
    now.bytes = 0;
    for (uintptr_t byte = std::max(word, first); byte < std::min(word + 8, end); byte++)
      now.bytes |= 1 << (byte - word);
    touchWord(*frame, word, access, site, now);
  }
}
