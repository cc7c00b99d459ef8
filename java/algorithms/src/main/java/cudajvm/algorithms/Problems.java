package cudajvm.algorithms;

import cudajvm.CudaStream;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.FailureReport;
import cudajvm.internal.runtime.FailureSource;
import cudajvm.internal.runtime.FailureTable;
import cudajvm.internal.runtime.Handle;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Makes exceptions of what the kernels report. See report.cuh. */
final class Problems {
  /** A failure may be read after the code that reported it is closed, so these stay. */
  private static final Map<Integer, FailureSource> BY_DEVICE = new ConcurrentHashMap<>();

  /** In the order of report.cuh. */
  private enum Problem {
    BAD_INDEX,
    BAD_KEY,
    BAD_EDGE,
    BAD_PROBABILITY
  }

  private Problems() {}

  /** Comes right before the launches of a call that can fail. */
  static FailureReport reportFor(CudaStream stream) {
    int device = stream.getDevice().getOrdinal();
    FailureTable table = FailureTable.of(device);
    FailureSource source =
        BY_DEVICE.computeIfAbsent(device, key -> FailureSource.of(key, Problems::exceptionOf));
    if (WorkQueue.current().isCapture()) {
      return FailureReport.captured(table, source);
    }
    Handle handle = Internals.handleOf(stream);
    return FailureReport.queued(table, source, handle, Native.streamTimeline(handle.id()));
  }

  private static Throwable exceptionOf(long[] record) {
    long position = record[FailureTable.POSITION];
    long value = record[FailureTable.DETAILS + 1];
    long limit = record[FailureTable.DETAILS + 2];
    return switch (Problem.values()[(int) record[FailureTable.DETAILS]]) {
      case BAD_INDEX ->
          new IndexOutOfBoundsException(
              "The index %s, at position %s of the indices, is out of bounds for length %s"
                  .formatted(value, position, limit));
      case BAD_KEY ->
          new IndexOutOfBoundsException(
              "The key %s, at position %s of the keys, is out of bounds for %s groups"
                  .formatted(value, position, limit));
      case BAD_EDGE ->
          new IllegalArgumentException(
              "The edges of a histogram must not fall or be NaN, but do where edge %s is %s"
                  .formatted(position, Double.longBitsToDouble(value)));
      case BAD_PROBABILITY ->
          new IllegalArgumentException(
              "A probability must be from 0 to 1, but that at position %s is %s"
                  .formatted(position, Double.longBitsToDouble(value)));
    };
  }
}
