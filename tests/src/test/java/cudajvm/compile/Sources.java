package cudajvm.compile;

import static org.junit.jupiter.api.Assumptions.assumeTrue;

import cudajvm.CudaTarget;
import cudajvm.internal.toolkit.TemporaryFolder;
import cudajvm.testing.Host;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** What the tests of this package compile. */
final class Sources {
  static final CudaTarget SM_80 = CudaTarget.of(8, 0);
  static final CudaTarget SM_90 = CudaTarget.of(9, 0);
  static final CudaCompileOptions DEFAULTS = CudaCompileOptions.defaults();
  static final CudaCompileOptions RELOCATABLE = DEFAULTS.withRelocatableCode(true);

  static final CudaCompileOptions NVCC = DEFAULTS.withCompiler(CudaCompiler.NVCC);

  /** Stores the macro VALUE, which then shows in its PTX. */
  static final String STORE = "extern \"C\" __global__ void k(int* out) { *out = VALUE; }\n";

  static final CudaProgram CALLER =
      program(
          """
          extern "C" __device__ int triple(int);
          template <int N> __global__ void plus(int* out, int value) { *out = triple(value) + N; }
          extern "C" __global__ void callTriple(int* out, int value) { *out = triple(value); }
          """);

  static final CudaProgram CALLEE =
      program("extern \"C\" __device__ int triple(int value) { return 3 * value; }");
  static final CudaProgram WHOLE = program("#define VALUE 4711\n" + STORE);

  static final CudaProgram PARENT =
      program(
          """
          __global__ void child(int* out) { atomicAdd(out, threadIdx.x + 1); }
          extern "C" __global__ void seven(int* out) { *out = 0; child<<<1, 7>>>(out); }
          """);

  /** The link name of its expression differs by target. It stores that target's number. */
  static final CudaProgram TUNED =
      program(
              """
              #ifdef __CUDA_ARCH__
              constexpr int ARCH = __CUDA_ARCH__;
              #else
              constexpr int ARCH = 0;
              #endif
              namespace ns {
              __device__ int total;
              template <int N> __global__ void tuned(int* out) { *out = N + total; }
              }
              """)
          .withName("ns::tuned<ARCH>")
          .withName("&ns::total");

  /** Only its host code instantiates the kernel. */
  static final String WHOLE_PROGRAM =
      """
      #include <iostream>
      #include <vector>
      template <int N> __global__ void fill(int* out) { *out = N; }
      int main() {
        std::vector<int*> buffers(1);
        cudaMalloc(&buffers[0], 4);
        fill<4711><<<1, 1>>>(buffers[0]);
        std::cout << cudaDeviceSynchronize();
      }
      """;

  private Sources() {}

  /** nvcc needs a C++ compiler, which the rest of the build does not. */
  static void assumeHostCompiler() {
    assumeTrue(
        !Host.IS_EMULATED && TemporaryFolder.ask(List.of("g++", "--version")).isPresent(),
        "g++ is not installed");
  }

  /** With no cache, so that each test meets the compiler. */
  static CudaProgram program(String source) {
    return CudaProgram.of(source).withCache(CudaCompileCache.none());
  }

  static String text(CudaCompilation compiled) {
    return new String(compiled.getImage().toByteArray(), StandardCharsets.ISO_8859_1);
  }

  static String ptx(CudaProgram program) {
    return text(program.compileToPtx(SM_80));
  }

  static Path write(Path file, String text) throws IOException {
    Files.createDirectories(file.getParent());
    return Files.writeString(file, text);
  }
}
