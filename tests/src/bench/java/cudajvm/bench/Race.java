package cudajvm.bench;

import cudajvm.CudaDevice;
import cudajvm.CudaStream;
import cudajvm.testing.Foreign;
import java.util.Arrays;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.stream.Stream;

/**
 * Times contenders in batches that take turns, since timings drift by more than the margins. Each
 * batch starts from an idle device, or a full queue would hide the caller's cost.
 */
final class Race {
  private Race() {}

  /** Each contender's median nanoseconds for one call. A contender makes the calls it is told. */
  static double[] run(int batches, int calls, IntConsumer... contenders) {
    double[][] times = new double[contenders.length][batches];
    for (int batch = -batches / 2 - 1; batch < batches; batch++) {
      for (int i = 0; i < contenders.length; i++) {
        CudaDevice.get(0).synchronize();
        long start = System.nanoTime();
        contenders[i].accept(calls);
        if (batch >= 0) {
          times[i][batch] = (System.nanoTime() - start) / (double) calls;
        }
      }
    }
    return Arrays.stream(times).mapToDouble(Race::median).toArray();
  }

  /**
   * Prints a row for each short call: its nanoseconds, and their ratio to those of the floor's
   * batches beside it.
   */
  static void compare(String title, Foreign.Call floor, Map<String, Call> calls) {
    Stream<IntConsumer> pairs =
        calls.values().stream().flatMap(call -> Stream.of(repeating(call), floor::run));
    double[] nanos = run(300, 250, pairs.toArray(IntConsumer[]::new));
    Table.header(title, "ns", "floor", "of floor");
    int at = 0;
    for (String name : calls.keySet()) {
      Table.row(name, nanos[at], nanos[at + 1], Table.precise(nanos[at] / nanos[at + 1]));
      at += 2;
    }
  }

  interface Call {
    void run() throws Exception;
  }

  static IntConsumer repeating(Call call) {
    return calls -> {
      try {
        for (int i = 0; i < calls; i++) {
          call.run();
        }
      } catch (Exception e) {
        throw new IllegalStateException(e);
      }
    };
  }

  /** Queues the calls, and then waits once. */
  static IntConsumer waitingFor(Runnable call, CudaStream stream) {
    return repeating(call::run).andThen(calls -> stream.synchronize());
  }

  static double median(double[] times) {
    Arrays.sort(times);
    return times[times.length / 2];
  }
}
