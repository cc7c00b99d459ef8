package cudajvm.algorithms;

import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.testing.DeviceTest;
import cudajvm.testing.Replay;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** What the tests of the algorithms' results share. */
@SuppressWarnings({"rawtypes", "unchecked"})
abstract class AlgorithmsTest extends DeviceTest {
  final CudaStream stream = nonBlocking();
  final CudaAlgorithms algorithms = keep(CudaAlgorithms.load(gpu)).on(stream);
  final Random random = new Random(18);

  /** Those around a tile, and random ones up to the largest given. */
  int[] lengths(int largest) {
    IntStream any = IntStream.range(0, 6).map(i -> 2 + random.nextInt(1 << (3 * i + 3)));
    return IntStream.concat(
            IntStream.of(0, 1, 2, 4096, 4097, largest), any.map(it -> Math.min(it, largest)))
        .toArray();
  }

  /** It is not aligned as an allocation is. */
  CudaNumbers buffer(Kind kind, long length) {
    return (CudaNumbers) keep(kind.allocate(gpu, length + 1)).slice(1);
  }

  CudaNumbers bufferOf(Kind kind, long[] bits) {
    CudaNumbers buffer = buffer(kind, bits.length);
    kind.write(buffer, bits);
    return buffer;
  }

  /** Spoils the outputs before each run. */
  void replay(Runnable work, Runnable check, CudaNumbers... outputs) {
    Runnable spoil =
        () -> Stream.of(outputs).forEach(it -> it.asBytes().on(stream).fillByte((byte) 0x55));
    Replay.directlyAndFromGraph(stream, spoil, work, check);
  }

  static long[] pick(long[] values, long[] indices) {
    return LongStream.of(indices).map(it -> values[(int) it]).toArray();
  }

  static double[] valuesOf(Kind kind, long[] bits) {
    return LongStream.of(bits).mapToDouble(kind::valueOf).toArray();
  }
}
