// Landing pads on Linux, and funclets on Windows.
struct Guard { ~Guard(); };
void risky();
int counted();

int attempt(int n, int *out) {
  Guard guard;
  for (int i = 0; i < n; i++) try {
    risky();
    out[i] = counted();
  } catch (int code) {
    return code;
  } catch (...) {
    throw;
  }
  return 0;
}
