// What the timed programs share. Without an argument a program lists its workloads. With one it runs that workload
// once on fresh data, prints a digest of the result, and repeats it for the clock.
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const char *chosen;
static uint64_t digest = 14695981039346656037u;

static void absorb(const void *data, size_t size) {
  for (size_t k = 0; k < size; k++) digest = (digest ^ ((const unsigned char *)data)[k]) * 1099511628211u;
}

static unsigned next_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return state >> 40;
}

static void fill(void);
static void absorb_result(void);
static void workloads(void);

#define WORKLOAD(name, repeats, ...)                        \
  if (!chosen) puts(name);                                  \
  else if (!strcmp(chosen, name))                           \
    for (int repeat = 0; repeat < repeats; repeat++) {      \
      __VA_ARGS__;                                          \
      if (repeat == 0) absorb_result(), printf("%016llx\n", (unsigned long long)digest); \
    }

int main(int count, char **words) {
  chosen = count > 1 ? words[1] : NULL;
  fill();
  workloads();
  return 0;
}
