// The limit for cudajvm's copies with no JVM flag: a C program that stages ordinary memory through
// pinned memory, as any binding must whose arrays can move. The benchmark loads it as a library.
// Each function returns a CUresult.
#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#define TRY(call)                         \
  do {                                    \
    CUresult status = (call);             \
    if (status != CUDA_SUCCESS) return status; \
  } while (0)

enum { MOST_THREADS = 10, CHUNK = 3 << 20 };

// The README's job on one thread. The pinned memory has room for three arrays, and the device's for two.
int stagedJob(CUfunction axpy, int n, const float* xs, const float* ys, float* results, char* pinned,
              CUdeviceptr x) {
  size_t bytes = sizeof(float) * n;
  CUdeviceptr y = x + bytes;
  float a = 2;
  void* arguments[] = {&n, &a, &x, &y};
  TRY(cuMemcpyHtoDAsync(x, memcpy(pinned, xs, bytes), bytes, 0));
  TRY(cuMemcpyHtoDAsync(y, memcpy(pinned + bytes, ys, bytes), bytes, 0));
  TRY(cuLaunchKernel(axpy, (n + 255) / 256, 1, 1, 256, 1, 1, 0, 0, arguments, 0));
  TRY(cuMemcpyDtoHAsync(pinned + 2 * bytes, y, bytes, 0));
  TRY(cuStreamSynchronize(0));
  memcpy(results, pinned + 2 * bytes, bytes);
  return CUDA_SUCCESS;
}

typedef struct {
  char* pinned;
  CUstream stream;
  size_t offset, bytes;
} Slot;

// Each thread copies one of its two slots while the GPU transfers the other.
static Slot slots[MOST_THREADS][2];

static struct {
  CUcontext context;
  CUdeviceptr device;
  char* host;
  size_t bytes;
  int isUpload;
  atomic_size_t cursor;
  atomic_int status;
} copy;

static CUresult finish(Slot* slot) {
  TRY(cuStreamSynchronize(slot->stream));
  if (!copy.isUpload) memcpy(copy.host + slot->offset, slot->pinned, slot->bytes);
  slot->bytes = 0;
  return CUDA_SUCCESS;
}

static CUresult pump(Slot* pair) {
  TRY(cuCtxSetCurrent(copy.context));
  for (int turn = 0;; turn ^= 1) {
    Slot* slot = &pair[turn];
    size_t offset = atomic_fetch_add(&copy.cursor, CHUNK);
    if (offset >= copy.bytes) return finish(&pair[turn ^ 1]);
    slot->offset = offset;
    slot->bytes = copy.bytes - offset < CHUNK ? copy.bytes - offset : CHUNK;
    if (copy.isUpload) {
      memcpy(slot->pinned, copy.host + offset, slot->bytes);
      TRY(cuMemcpyHtoDAsync(copy.device + offset, slot->pinned, slot->bytes, slot->stream));
    } else {
      TRY(cuMemcpyDtoHAsync(slot->pinned, copy.device + offset, slot->bytes, slot->stream));
    }
    TRY(finish(&pair[turn ^ 1]));
  }
}

static void* work(void* pair) {
  CUresult status = pump(pair);
  if (status != CUDA_SUCCESS) copy.status = status;
  return NULL;
}

// A large copy in chunks, on so many threads.
int stagedCopy(CUdeviceptr device, char* host, size_t bytes, int isUpload, int threads) {
  if (threads > MOST_THREADS) threads = MOST_THREADS;
  for (int i = 0; i < 2 * threads; i++) {
    Slot* slot = &slots[i / 2][i % 2];
    if (slot->pinned == NULL) {
      TRY(cuMemHostAlloc((void**)&slot->pinned, CHUNK, 0));
      TRY(cuStreamCreate(&slot->stream, CU_STREAM_NON_BLOCKING));
    }
  }
  TRY(cuCtxGetCurrent(&copy.context));
  copy.device = device;
  copy.host = host;
  copy.bytes = bytes;
  copy.isUpload = isUpload;
  copy.cursor = 0;
  copy.status = CUDA_SUCCESS;
  pthread_t helpers[MOST_THREADS];
  int started = 0;
  while (started < threads - 1 && pthread_create(&helpers[started], NULL, work, slots[started + 1]) == 0) started++;
  work(slots[0]);
  while (started > 0) pthread_join(helpers[--started], NULL);
  return copy.status;
}
