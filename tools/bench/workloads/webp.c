// Encodes and decodes an image of gradients, edges and noise. The digest covers the file and its decoded pixels.
#include <stdlib.h>

#include "src/webp/decode.h"
#include "src/webp/encode.h"
#include "workload.h"

enum { WIDTH = 512, HEIGHT = 384, STRIDE = 4 * WIDTH };
static uint8_t image[HEIGHT][WIDTH][4], decoded[sizeof image], *file;
static size_t size;

static void fill(void) {
  for (int y = 0; y < HEIGHT; y++)
    for (int x = 0; x < WIDTH; x++) {
      uint8_t pixel[4] = {x / 2 + next_random() % 8, y / 2 + (x * x + y * y) / 4096 % 2 * 60, x * y / 900, 255 - x / 8};
      memcpy(image[y][x], pixel, 4);
    }
}

static void absorb_result(void) { absorb(file, size), absorb(decoded, sizeof decoded); }

static void encode(int is_lossless) {
  WebPFree(file);
  size = is_lossless ? WebPEncodeLosslessRGBA(**image, WIDTH, HEIGHT, STRIDE, &file)
                     : WebPEncodeRGBA(**image, WIDTH, HEIGHT, STRIDE, 80, &file);
  if (!size) abort();
}

static void decode(int is_lossless, int width, int height) {
  if (!file) encode(is_lossless);
  WebPDecoderConfig config;
  if (!WebPInitDecoderConfig(&config)) abort();
  config.options.use_scaling = width != WIDTH, config.options.scaled_width = width, config.options.scaled_height = height;
  config.output.colorspace = MODE_RGBA, config.output.is_external_memory = 1;
  config.output.u.RGBA = (WebPRGBABuffer){decoded, STRIDE, sizeof decoded};
  if (WebPDecode(file, size, &config) != VP8_STATUS_OK) abort();
}

static void workloads(void) {
  WORKLOAD("encode", 3, encode(0))
  WORKLOAD("encode_lossless", 2, encode(1))
  WORKLOAD("decode", 100, decode(0, WIDTH, HEIGHT))
  WORKLOAD("decode_lossless", 150, decode(1, WIDTH, HEIGHT))
  WORKLOAD("decode_scaled", 80, decode(0, 300, 200))
}
