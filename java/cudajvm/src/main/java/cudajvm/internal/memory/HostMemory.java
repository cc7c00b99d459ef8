package cudajvm.internal.memory;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.debug.Guard;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.support.DaemonThreads;
import cudajvm.internal.support.Flight;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Java's access to pinned or managed memory. It holds a second handle to the memory, its share,
 * which is closed when the last access under way has ended. Each NIO view holds another, which is
 * closed when the view has been collected. So neither can dangle.
 */
public final class HostMemory {
  /** A window reaches a long's width into the next, so no element is split. */
  private static final int WINDOW = 1 << 30;

  private static final HostViews VIEWS = new HostViews(new DaemonThreads("cudajvm-views"));

  private final Handle owner;
  private final long share;
  private final long size;

  private final ByteBuffer[] windows;

  /** If there is one, Java must not touch the windows. */
  private final @Nullable Attachment attachment;

  /** The accesses under way, and one more until closing. At 0 the windows are dead. */
  private final AtomicInteger users = new AtomicInteger(1);

  private final AtomicBoolean closed = new AtomicBoolean();

  /** Guarded by this object. */
  private @Nullable Loan loan;

  /** An access that lasts until the buffer is closed. */
  public interface Loan {
    /** Ends the access, at once or as soon as that is possible. */
    void recall();
  }

  private HostMemory(Handle owner, long share, long size) {
    this.owner = owner;
    this.share = share;
    this.size = size;
    attachment = Attachment.of(owner);
    windows = new ByteBuffer[(int) (size / WINDOW) + 1];
    for (int i = 0; i < windows.length; i++) {
      long start = (long) i * WINDOW;
      int length = (int) Math.min(WINDOW + Long.BYTES, size - start);
      windows[i] = Native.hostView(share, start, length).order(ByteOrder.LITTLE_ENDIAN);
    }
  }

  public static <T> T pinned(int device, long size, Function<Region, T> wrap) {
    return allocate(
        device, HandleKind.PINNED_BUFFER, size, guard -> Native.hostPin(device, size, guard), wrap);
  }

  public static <T> T managed(int device, long size, Function<Region, T> wrap) {
    return allocate(
        device,
        HandleKind.MANAGED_BUFFER,
        size,
        guard -> Native.hostManage(device, size, guard),
        wrap);
  }

  private static <T> T allocate(
      int device, HandleKind kind, long size, IntToLongFunction entry, Function<Region, T> wrap) {
    int guard = Guard.widthFor(size);
    return Opening.open(
        device,
        kind,
        () -> VIEWS.allocate(device, kind.noun, size, () -> entry.applyAsLong(guard)),
        owner -> {
          if (guard > 0) {
            Guard.install(owner, Native.hostAddress(owner.id()), size);
          }
          return share(owner, size, wrap);
        });
  }

  /** Pins all of a direct buffer, and holds it until the memory is released. */
  public static <T> T registered(int device, ByteBuffer direct, Function<Region, T> wrap) {
    if (ArenaData.isOfArena(direct)) {
      throw new IllegalArgumentException(
          "A buffer of an Arena cannot be registered, since the Arena could free it meanwhile");
    }
    return Opening.allocate(
        device,
        HandleKind.PINNED_BUFFER,
        Flight.allocation(device, "registered buffer", direct.capacity()),
        () -> Native.hostRegister(device, direct),
        owner -> share(owner, direct.capacity(), wrap));
  }

  private static <T> T share(Handle owner, long size, Function<Region, T> wrap) {
    long share = Native.share(owner.id());
    try {
      owner.forgetWith(share);
      HostMemory memory = new HostMemory(owner, share, size);
      return wrap.apply(new Region(owner, Native.hostAddress(share), size, null, memory));
    } catch (RuntimeException | Error e) {
      Native.discard(share);
      throw e;
    }
  }

  /** Reads {@code width} bytes, with the sign. */
  public long get(long offset, int width) {
    ByteBuffer window = enter(offset, width);
    try {
      if (attachment != null) {
        attachment.requireHostsTurn();
        int unused = Long.SIZE - Byte.SIZE * width;
        return Native.hostRead(share, offset, width) << unused >> unused;
      }
      int at = (int) (offset % WINDOW);
      return switch (width) {
        case 1 -> window.get(at);
        case 2 -> window.getShort(at);
        case 4 -> window.getInt(at);
        default -> window.getLong(at);
      };
    } finally {
      leave();
    }
  }

  /** Writes the low {@code width} bytes. */
  public void put(long offset, int width, long bits) {
    ByteBuffer window = enter(offset, width);
    try {
      if (attachment != null) {
        attachment.requireHostsTurn();
        Native.hostWrite(share, offset, width, bits);
        return;
      }
      int at = (int) (offset % WINDOW);
      switch (width) {
        case 1 -> window.put(at, (byte) bits);
        case 2 -> window.putShort(at, (short) bits);
        case 4 -> window.putInt(at, (int) bits);
        default -> window.putLong(at, bits);
      }
    } finally {
      leave();
    }
  }

  /** Copies on this thread, to or from the memory at a device address. */
  public void copy(Direction direction, long address, HostData data) {
    long offset = address - Native.hostAddress(owner.id());
    enter(offset, data.size());
    try {
      for (long done = 0; done < data.size(); done += WINDOW) {
        int bytes = (int) Math.min(WINDOW, data.size() - done);
        ByteBuffer part =
            Native.hostView(share, offset + done, bytes).order(ByteOrder.LITTLE_ENDIAN);
        data.move(direction, done, part, bytes);
      }
    } finally {
      leave();
    }
  }

  /** A little-endian buffer that keeps the memory alive for as long as it is reachable. */
  public ByteBuffer view(long from, long to) {
    Objects.checkFromToIndex(from, to, size);
    requireViewable();
    if (to - from > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(
          "A ByteBuffer cannot show " + (to - from) + " bytes. Ask for a range of under 2 GiB");
    }
    Native.requireSpareStack();
    return VIEWS.viewOf(Native.share(owner.id()), from, (int) (to - from));
  }

  private void requireViewable() {
    if (attachment != null) {
      throw new UnsupportedOperationException(
          "Managed memory has no view on device %s, since touching it while a kernel runs would end the process. Use copyTo and copyFrom, or a CudaPinnedBuffer"
              .formatted(owner.device()));
    }
  }

  /** Queues a change of who may use managed memory. The flags are those of {@link Attachment}. */
  public void attach(Handle stream, int flags) {
    Native.hostAttach(owner.id(), stream.id(), flags);
    if (attachment != null) {
      attachment.change(flags, stream);
    }
  }

  /** The one loan. {@code make} gets what it must run, once, when its access has ended. */
  public synchronized Loan lend(Function<Runnable, Loan> make) {
    requireViewable();
    if (closed.get()) {
      throw new IllegalStateException("The " + owner.kind().noun + " is closed");
    } else if (loan == null) {
      enter(0, 0);
      try {
        Native.hostLend(share);
        loan = make.apply(this::leave);
      } catch (RuntimeException | Error e) {
        leave();
        throw e;
      }
    }
    return loan;
  }

  private synchronized @Nullable Loan loan() {
    return loan;
  }

  /** The range is checked, and the result is valid until {@link #leave}. */
  private ByteBuffer enter(long offset, long bytes) {
    Objects.checkFromIndexSize(offset, bytes, size);
    owner.requireOpen();
    Native.requireSpareStack();
    if (users.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
      throw new IllegalStateException("The buffer is closed");
    }
    return windows[(int) (offset / WINDOW)];
  }

  private void leave() {
    try {
      if (users.decrementAndGet() == 0) {
        Native.discard(share);
      }
    } finally {
      // A buffer that is forgotten is freed, which must not happen during an access.
      Reference.reachabilityFence(owner);
    }
  }

  /** Gives up the share first, so that the owner is the last and frees at once. */
  public void close() {
    if (closed.compareAndSet(false, true)) {
      Loan lent = loan();
      if (lent != null) {
        lent.recall();
      }
      leave();
      owner.close();
    }
  }
}
