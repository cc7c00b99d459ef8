package cudajvm.compile;

import cudajvm.CudaTarget;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** What the tests of this package compile. */
final class Sources {
  static final CudaTarget SM_80 = CudaTarget.of(8, 0);
  static final CudaTarget SM_90 = CudaTarget.of(9, 0);
  static final CudaCompileOptions DEFAULTS = CudaCompileOptions.defaults();
  static final CudaCompileOptions RELOCATABLE = DEFAULTS.withRelocatableCode(true);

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

  private Sources() {}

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
