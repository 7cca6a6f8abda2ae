// Counts the entries to versioned loops, for `depan cc --probe count_entry`.
#include <stdio.h>

static unsigned long long entries[2];

void count_entry(int is_fast) { entries[is_fast]++; }

__attribute__((destructor)) static void report(void) {
  fprintf(stderr, "entries: %llu slow, %llu fast\n", entries[0], entries[1]);
}
