// LLVM does not vectorize `smooth`: a store to a pixel might change the image's own members.
#include <stdio.h>

struct image { unsigned char *pixels; long size; };

__attribute__((noinline)) void smooth(struct image *to, const struct image *from) {
  for (long i = 0; i < to->size; i++) to->pixels[i] = (to->pixels[i] + from->pixels[i] + 1) / 2;
}

int main(void) {
  static unsigned char a[4096], b[4096] = {200};
  struct image to = {a, sizeof a}, from = {b, sizeof b};
  for (int pass = 0; pass < 500000; pass++) smooth(&to, &from);
  printf("%d\n", a[0]);
}
