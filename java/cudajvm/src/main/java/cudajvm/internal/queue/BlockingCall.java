package cudajvm.internal.queue;

import cudajvm.CudaObject;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.FailureScope;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.KernelFailures;
import cudajvm.internal.runtime.Waits;
import java.util.List;
import java.util.stream.Stream;

/** A call that computes on the device, and returns its result to Java, as a sum does. */
public final class BlockingCall {
  private BlockingCall() {}

  /** A failure that arrives later is of the call's own stream, so the result's copy throws it. */
  private static void throwFailures(Handle stream, List<Handle> owners) {
    FailureScope scope = FailureScope.ofRead(stream, owners);
    owners.forEach(owner -> Waits.await(Native.memoryAllUses(stream.id(), owner.id())));
    scope.check();
  }

  /**
   * Comes before the call allocates or queues anything on its stream. Like a copy to Java, the call
   * then follows all earlier work on its operands, on any stream, and throws if that has failed.
   */
  public static void begin(CudaObject stream, CudaObject... operands) {
    if (WorkQueue.current().isCapture()) {
      throw new IllegalStateException(
          "A call that returns its result to Java cannot be captured. Use the form that writes the"
              + " result to a buffer");
    }
    for (CudaObject operand : operands) {
      Handle owner = Internals.handleOf(operand);
      Waits.await(
          Native.memoryOtherUses(Internals.handleOf(stream).id(), owner.id(), owner.device()));
    }
    if (KernelFailures.mayHaveAny()) {
      throwFailures(
          Internals.handleOf(stream), Stream.of(operands).map(Internals::handleOf).toList());
    }
  }
}
