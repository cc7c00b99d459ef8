package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.CudaTypedBuffer;
import org.jspecify.annotations.Nullable;

/** Ends a {@link Chain}. The buffers that it is given are checked already. */
public sealed interface Runner permits JvmRunner, DeviceRunner {
  /** Null if there is neither an element nor an identity. */
  @Nullable Object reduce(Fold fold);

  /** The fold has an identity, and the buffer one element. */
  void reduceInto(Fold fold, CudaTypedBuffer<?, ?> result);

  /** Whether there is an element. Later ones may never be made, and what they throw is ignored. */
  boolean hasAny();

  Object toArray();

  CudaTypedBuffer<?, ?> toBuffer();

  /** Results that the buffer has no room for are only counted. */
  void into(CudaTypedBuffer<?, ?> results, @Nullable CudaLongs count);
}
