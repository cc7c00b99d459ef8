package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.debug.Guard;
import cudajvm.internal.debug.Supervisor;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.runtime.Shortage;
import cudajvm.internal.runtime.Waits;
import cudajvm.internal.support.Debug;
import cudajvm.internal.support.Flight;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Allocates device memory. {@code wrap} makes the public object, as in {@link Opening}. */
public final class DeviceMemory {
  /**
   * The driver packs allocations into blocks of this size, and shares only whole blocks with other
   * processes.
   */
  public static final long BLOCK = 2 << 20;

  private DeviceMemory() {}

  public static <T> T allocate(int device, long size, Function<Region, T> wrap) {
    int guard = Guard.widthFor(size);
    return Opening.allocate(
        device,
        HandleKind.BUFFER,
        Flight.allocation(device, "buffer", size),
        () -> Native.bufferAllocate(device, size + 2L * guard),
        owner -> wrap.apply(regionOf(owner, Native.bufferAddress(owner.id()), size, guard)));
  }

  /** Allocates whole blocks, and clears whatever earlier memory has left in them. */
  public static <T> T allocateShareable(int device, long size, Function<Region, T> wrap) {
    int guard = Guard.widthFor(size);
    long whole = size > Long.MAX_VALUE / 2 ? size : (size + 2L * guard + BLOCK - 1) & -BLOCK;
    return Opening.allocate(
        device,
        HandleKind.SHAREABLE_BUFFER,
        Flight.allocation(device, "buffer", whole),
        () -> Native.bufferAllocate(device, whole),
        owner -> {
          long start = Native.bufferAddress(owner.id());
          if (whole > 0) {
            Native.guardFill(device, owner.id(), start, (short) 0, whole / Short.BYTES);
          }
          return wrap.apply(regionOf(owner, start, size, guard));
        });
  }

  /**
   * In the order of a stream of the driver's. With no patience it waits only for closed buffers.
   */
  public static <T> T allocateFrom(
      Handle pool,
      Handle stream,
      long size,
      Room.@Nullable Patience patience,
      Function<Region, T> wrap) {
    // Installing guards may wait for the stream, whose kernel may be waiting for this thread.
    int guard = Debug.isOn() && Supervisor.hasGivenUp(pool.device()) ? 0 : Guard.widthFor(size);
    long[] address = new long[1];
    LongSupplier entry = () -> Native.poolAllocate(pool.id(), stream.id(), size, guard, address);
    return Opening.open(
        pool.device(),
        HandleKind.POOLED_BUFFER,
        Flight.allocation(pool.device(), "pooled buffer", size),
        () -> {
          if (patience != null) {
            return new Room(pool, size, entry).await(patience);
          }
          long id = Shortage.retryingForId(entry);
          return id != 0 ? id : new Room(pool, size, entry).awaitClosed();
        },
        owner -> {
          if (guard > 0) {
            // The bytes may be those of a closed buffer that the stream's work still uses.
            Waits.await(Native.memoryAllUses(Handle.defaultStream(pool.device()).id(), owner.id()));
          }
          return wrap.apply(regionOf(owner, address[0], size, guard));
        });
  }

  private static Region regionOf(Handle owner, long start, long size, int guard) {
    if (guard > 0) {
      Guard.install(owner, start + guard, size);
    }
    return new Region(owner, start + guard, size);
  }
}
