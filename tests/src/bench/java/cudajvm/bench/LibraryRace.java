package cudajvm.bench;

import cudajvm.CudaArena;
import cudajvm.CudaFloats;
import cudajvm.CudaRange;
import cudajvm.CudaStream;
import cudajvm.compute.CudaRandom;
import cudajvm.internal.toolkit.Tool;
import cudajvm.testing.Foreign;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/**
 * Calls of a library beside native calls that give the same result, with their plans, handles,
 * descriptors and workspaces made once. Where a library destroys its input, does not scale, or
 * wants columns, those calls see to that too.
 */
abstract class LibraryRace {
  static final int WORKSPACE = 1 << 30;

  final Path cublas = Tool.CUBLAS.open();

  /** A result, and then 1, 0 and a factor as floats. */
  final ByteBuffer cells = Foreign.memory(32).putFloat(8, 1);

  final long out = Foreign.address(cells);
  final long one = out + 8;
  final long zero = out + 12;
  final CudaStream stream;
  final CudaArena arena;
  final long workspace;
  final long blas;

  LibraryRace(CudaStream stream, CudaArena arena) {
    this.stream = stream;
    this.arena = arena;
    workspace = at(arena.bytes(WORKSPACE));
    blas = make(cublas, "cublasCreate_v2", out);
    make(cublas, "cublasSetStream_v2", blas, stream.getRawHandle());
  }

  static long at(CudaRange memory) {
    return memory.asBytes().getAddress();
  }

  /** Calls a function, and returns what it has written to {@link #out}. */
  long make(Path library, String function, long... arguments) {
    cells.putLong(0, 0);
    Foreign.bindIn(library, function, arguments).accept(1);
    return cells.getLong(0);
  }

  CudaFloats noise(long length) {
    CudaFloats numbers = arena.floats(length);
    CudaRandom.of(1).fillUniform(numbers.on(stream));
    return numbers;
  }

  IntConsumer copying(CudaRange from, CudaRange to) {
    return Foreign.bind(
            "cuMemcpyDtoDAsync_v2",
            at(to),
            at(from),
            from.asBytes().getSize(),
            stream.getRawHandle())
        ::run;
  }

  void row(String name, boolean isSmall, Runnable ours, IntConsumer... steps) {
    row(name, isSmall, /* isSlow= */ false, ours, steps);
  }

  /** A slow call is made less often. */
  void row(String name, boolean isSmall, boolean isSlow, Runnable ours, IntConsumer... steps) {
    IntConsumer floor =
        steps.length == 1
            ? steps[0]
            : Race.repeating(() -> Stream.of(steps).forEach(it -> it.accept(1)));
    // The small calls come first, so that the JIT has compiled ours.
    double[] nanos =
        isSmall
            ? Race.run(isSlow ? 30 : 200, 60, Race.repeating(ours::run), floor)
            : Race.run(
                5,
                isSlow ? 1 : 8,
                Race.waitingFor(ours, stream),
                floor.andThen(unused -> stream.synchronize()));
    Table.row(
        name,
        nanos[0] / 1e3,
        nanos[1] / 1e3,
        Table.precise(nanos[1] / nanos[0]),
        (nanos[0] - nanos[1]) / 1e3);
  }
}
