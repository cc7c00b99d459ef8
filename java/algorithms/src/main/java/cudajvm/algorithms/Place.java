package cudajvm.algorithms;

import cudajvm.CudaBfloat16s;
import cudajvm.CudaDoubles;
import cudajvm.CudaFloats;
import cudajvm.CudaHalves;
import cudajvm.CudaInts;
import cudajvm.CudaLongs;
import cudajvm.CudaNumbers;
import cudajvm.CudaStream;
import cudajvm.internal.memory.Peers;
import cudajvm.internal.queue.BlockingCall;
import cudajvm.internal.types.ElementType;
import java.util.function.Consumer;
import java.util.function.Function;

/** Where calls go: the code, and a stream. */
record Place(Kernels kernels, CudaStream stream) {
  /** Refuses what a later launch would, before a call has allocated or queued anything. */
  Place admit(CudaNumbers<?, ?, ?>... operands) {
    kernels.requireOpen();
    Peers.requireReachable(stream, operands);
    return this;
  }

  /** Has a call write to a new buffer, and returns that as an array. */
  <A, B extends CudaNumbers<A, ?, ?>> A fetch(
      Function<CudaStream, B> allocate, Consumer<B> call, CudaNumbers<?, ?, ?>... operands) {
    admit(operands);
    BlockingCall.begin(stream, operands);
    try (B results = allocate.apply(stream)) {
      call.accept(results);
      return results.on(stream).toArray();
    }
  }

  /** For a type that {@link Operands#typeOf} has given. */
  CudaNumbers<?, ?, ?> allocate(ElementType type, long length) {
    return switch (type) {
      case INT -> CudaInts.allocate(stream, length);
      case LONG -> CudaLongs.allocate(stream, length);
      case HALF -> CudaHalves.allocate(stream, length);
      case BFLOAT16 -> CudaBfloat16s.allocate(stream, length);
      case FLOAT -> CudaFloats.allocate(stream, length);
      default -> CudaDoubles.allocate(stream, length);
    };
  }
}
