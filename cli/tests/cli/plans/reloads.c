// Bases and bounds that each iteration loads again.

struct bytes { unsigned char *data; long length; };
struct image { int width, height; unsigned char *pixels; };
long count;
char *buffer;

// inner: vector parallel checked
void invert(struct bytes *b) { for (long i = 0; i < b->length; i++) b->data[i] ^= 255; }

// inner: vector parallel checked
void blend(struct bytes *a, const struct bytes *b) { for (long i = 0; i < a->length; i++) a->data[i] += b->data[i]; }

// inner: vector parallel checked
void in_globals(void) { for (long i = 0; i < count; i++) buffer[i] += 1; }

// inner: vector parallel checked
// outer: parallel checked
void brighten(struct image *m) {
  for (int y = 0; y < m->height; y++)
    for (int x = 0; x < m->width; x++) m->pixels[y * m->width + x] += 9;
}

// inner: not-vector not-parallel
void shrinking(struct bytes *b) {
  for (long i = 0; i < b->length; i++) b->length -= b->data[i];
}

// inner: not-vector not-parallel
void moving(struct bytes *b, long n) {
  for (long i = 0; i < n; i++) b->data += b->data[i];
}

// inner: not-vector not-parallel
void bound_is_first_cell(long *a) { for (long i = 0; i < a[0]; i++) a[i] -= 1; }

// inner: vector checked
void rows_of_one_array(char *a, struct bytes *b, long m, long pitch) {
  for (char *row = a; m--; row += pitch)
    for (long j = 0; j < b->length; j++) row[j + 1] = a[j];
}
