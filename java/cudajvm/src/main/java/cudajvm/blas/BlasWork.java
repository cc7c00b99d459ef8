package cudajvm.blas;

import cudajvm.internal.bridge.BlasCall;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.queue.ForeignWork;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Shortage;
import cudajvm.internal.toolkit.Tool;
import java.util.List;

/** One call of cuBLAS. */
record BlasWork(BlasCall call, List<Handle> owners) implements ForeignWork {
  @Override
  public void enqueue(Handle stream, long graph) {
    Tool.CUBLAS.open();
    try {
      queue(stream, graph);
    } catch (RuntimeException e) {
      if (graph != 0) {
        throw e;
      }
      // A stream's first call allocates a workspace, before it queues anything.
      Shortage.retry(e, () -> queue(stream, graph));
    }
  }

  private BlasCall queue(Handle stream, long graph) {
    Native.blasQueue(stream.id(), graph, call);
    return call;
  }
}
