package cudajvm.internal.memory;

import cudajvm.internal.jni.Handle;
import cudajvm.internal.jni.HandleKind;
import cudajvm.internal.jni.Native;
import cudajvm.internal.jni.Opening;
import cudajvm.internal.support.Flight;
import java.util.function.Function;

/** Allocates device memory. {@code wrap} makes the public object, as in {@link Opening}. */
public final class DeviceMemory {
  private DeviceMemory() {}

  public static <T> T allocate(int device, long size, Function<Region, T> wrap) {
    return Opening.allocate(
        device,
        HandleKind.BUFFER,
        Flight.allocation(device, "buffer", size),
        () -> Native.bufferAllocate(device, size),
        owner -> wrap.apply(new Region(owner, Native.bufferAddress(owner.id()), size)));
  }

  /** In the order of a stream of the driver's. */
  public static <T> T allocateFrom(
      Handle pool, Handle stream, long size, Function<Region, T> wrap) {
    long[] address = new long[1];
    return Opening.allocate(
        pool.device(),
        HandleKind.POOLED_BUFFER,
        Flight.allocation(pool.device(), "pooled buffer", size),
        () -> Native.poolAllocate(pool.id(), stream.id(), size, address),
        owner -> wrap.apply(new Region(owner, address[0], size)));
  }
}
