// Shows which stalls are the driver's own, with no Java and no cudajvm. While one stream runs a long
// kernel, this thread makes one driver call, and another keeps doing small work on its own stream.
#include <cuda.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define CHECK(call) check(call, #call)

static const unsigned long long LONG_KERNEL_NANOS = 200000000;
static const char SMALL_PTX[] = ".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry k() { ret; }\n";

static CUcontext context;
static CUfunction spin;
static CUstream busy, quick, own;
static atomic_bool stopped;
static double worst;

static void check(CUresult status, const char* call) {
  if (status != CUDA_SUCCESS) {
    fprintf(stderr, "%s returned %d\n", call, status);
    exit(1);
  }
}

static double millis(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

static void launch(CUstream stream, unsigned long long nanos) {
  void* arguments[] = {&nanos};
  CHECK(cuLaunchKernel(spin, 1, 1, 1, 1, 1, 1, 0, stream, arguments, NULL));
}

static void* do_small_work(void* with_event) {
  CHECK(cuCtxSetCurrent(context));
  while (!stopped) {
    double start = millis();
    launch(quick, 0);
    CHECK(cuStreamSynchronize(quick));
    if (with_event) {
      CUevent event;
      CHECK(cuEventCreate(&event, 0));
      CHECK(cuEventDestroy(event));
    }
    double took = millis() - start;
    worst = took > worst ? took : worst;
  }
  return NULL;
}

#define ROW(name, with_event, ...)                                         \
  do {                                                                     \
    pthread_t thread;                                                      \
    stopped = 0;                                                           \
    worst = 0;                                                             \
    pthread_create(&thread, NULL, do_small_work, (void*)with_event);       \
    launch(busy, LONG_KERNEL_NANOS);                                       \
    double start = millis();                                               \
    __VA_ARGS__;                                                           \
    double took = millis() - start;                                        \
    CHECK(cuStreamSynchronize(busy));                                      \
    stopped = 1;                                                           \
    pthread_join(thread, NULL);                                            \
    printf("| %s | %.1f | %.1f |\n", name, took, worst);                   \
  } while (0)

// Takes the path of busy.ptx.
int main(int count, char** arguments) {
  CUmodule module, small;
  CUdeviceptr memory;
  CUarray array;
  CUstream stream;
  CUDA_ARRAY3D_DESCRIPTOR shape = {.Width = 1024, .Format = CU_AD_FORMAT_FLOAT, .NumChannels = 1};
  void* host;

  CHECK(cuInit(0));
  CHECK(cuDevicePrimaryCtxRetain(&context, 0));
  CHECK(cuCtxSetCurrent(context));
  CHECK(cuModuleLoad(&module, arguments[count - 1]));
  CHECK(cuModuleGetFunction(&spin, module, "spin"));
  CHECK(cuStreamCreate(&busy, CU_STREAM_NON_BLOCKING));
  CHECK(cuStreamCreate(&quick, CU_STREAM_NON_BLOCKING));
  CHECK(cuStreamCreate(&own, CU_STREAM_NON_BLOCKING));

  puts("\n| in C, beside a kernel of 200 ms | the call, ms | another thread's launch, ms |\n|---|---|---|");
  ROW("cuMemAlloc", 0, CHECK(cuMemAlloc(&memory, 1 << 20)));
  ROW("cuMemFree", 0, CHECK(cuMemFree(memory)));
  CHECK(cuMemAlloc(&memory, 1 << 20));
  ROW("cuMemFreeAsync", 0, CHECK(cuMemFreeAsync(memory, own)); CHECK(cuStreamSynchronize(own)));
  ROW("2,000 times cuMemAlloc and that, of 256 MiB", 0, for (int i = 0; i < 2000; i++) {
    CHECK(cuMemAlloc(&memory, 256 << 20));
    CHECK(cuMemFreeAsync(memory, own));
    CHECK(cuStreamSynchronize(own));
  });
  ROW("cuMemHostAlloc", 0, CHECK(cuMemHostAlloc(&host, 1 << 20, 0)));
  ROW("cuMemFreeHost", 0, CHECK(cuMemFreeHost(host)));
  CHECK(cuMemHostRegister(host = malloc(1 << 20), 1 << 20, 0));
  ROW("cuMemHostUnregister", 0, CHECK(cuMemHostUnregister(host)));
  CHECK(cuArray3DCreate(&array, &shape));
  ROW("cuArrayDestroy", 0, CHECK(cuArrayDestroy(array)));
  ROW("cuModuleLoadData", 0, CHECK(cuModuleLoadData(&small, SMALL_PTX)));
  ROW("cuModuleUnload", 0, CHECK(cuModuleUnload(small)));
  ROW("64 more streams", 0, for (int i = 0; i < 64; i++) CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING)));
  ROW("2,000 launches behind it", 0, for (int i = 0; i < 2000; i++) launch(busy, 0));
  ROW("the same; the other also makes an event", 1, for (int i = 0; i < 2000; i++) launch(busy, 0));
  return 0;
}
