// A store of a byte may change the pointers of the container that it is in.

template <class T> struct Array {
  T *first, *last;
  unsigned long size() const { return last - first; }
  T &operator[](unsigned long i) const { return first[i]; }
};
struct Canvas { Array<unsigned char> pixels; int gain; void scale(); };

extern "C" {
// inner: vector parallel checked
void increment(Array<unsigned char> &a) { for (unsigned long i = 0; i < a.size(); i++) a[i]++; }

// inner: vector parallel checked
void add(Array<unsigned char> &a, const Array<unsigned char> &b) { for (unsigned long i = 0; i < a.size(); i++) a[i] += b[i]; }

// inner: vector parallel checked
void signed_index(Canvas &c) { for (int i = 0; i < (int)c.pixels.size(); i++) c.pixels[i] *= c.gain; }

// inner: vector parallel checked
void mixed_index(Array<char> &a) { for (unsigned i = 0; i < a.size(); i++) a[i] ^= 32; }

// inner: not-vector not-parallel
void pop_zeros(Array<char> &a) { for (unsigned long i = 0; i < a.size(); i++) a.last -= !a[i]; }
}
