package cudajvm.internal;

import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import org.jspecify.annotations.Nullable;

/**
 * Java's share of a native object, which its views share too. The check here only words the error:
 * the bridge's table decides a race with {@link #close}.
 */
public final class Handle implements Core {
  private static final Cleaner LEAKS = Cleaner.create(new DaemonThreads("cudajvm-leaks"));

  private final long id;
  private final int device;
  private final String kind;
  private final @Nullable LeakWatch watch;
  private volatile boolean closed;

  private Handle(long id, int device, String kind) {
    this.id = id;
    this.device = device;
    this.kind = kind;
    this.watch = id > 0 ? new LeakWatch(this) : null;
  }

  /** Takes over what an entry just opened. {@code kind} is the user's word for it. */
  public static Handle of(long id, int device, String kind) {
    return new Handle(id, device, kind);
  }

  /** Stands for the owner of another library's memory. */
  public static Handle foreign(int device) {
    return new Handle(0, device, "memory");
  }

  /** Stands for a device's default stream, which never closes. */
  public static Handle defaultStream(int device) {
    return new Handle(~device, device, "stream");
  }

  /** The number that entries take. Throws IllegalStateException once closed. */
  public long id() {
    requireOpen();
    return id;
  }

  @Override
  public Handle owner() {
    return this;
  }

  public int device() {
    return device;
  }

  public boolean isClosed() {
    return closed;
  }

  public void requireOpen() {
    if (closed) {
      throw new IllegalStateException("The " + kind + " is closed");
    }
  }

  /** Throws IllegalArgumentException unless this is on the same device as {@code other}. */
  public void requireDeviceOf(Handle other) {
    if (device != other.device) {
      throw new IllegalArgumentException(
          "The %s is on device %s, but the %s is on device %s"
              .formatted(kind, device, other.kind, other.device));
    }
  }

  /** For objects that may, by their contract, be left open for good. */
  public void ignoreLeak() {
    if (watch != null) {
      try {
        watch.cancel();
      } finally {
        // Until here the collector must not find the handle dead, and report it.
        Reference.reachabilityFence(this);
      }
    }
  }

  /** Repeatable. The handle counts as closed even if the driver reports an error. */
  public void close() {
    if (id > 0 && !closed) {
      closed = true;
      ignoreLeak();
      Native.close(id);
    }
  }

  /** Reports a leak and frees nothing, because a kernel may have kept the address. */
  private static final class LeakWatch implements Runnable {
    private final int device;
    private final String kind;
    private final Cleaner.Cleanable registration;
    private volatile boolean cancelled;

    LeakWatch(Handle handle) {
      device = handle.device;
      kind = handle.kind;
      registration = LEAKS.register(handle, this);
    }

    void cancel() {
      cancelled = true;
      registration.clean();
    }

    @Override
    public void run() {
      if (!cancelled) {
        Log.warn("Never closed, and now unreachable: one " + kind + " on device " + device);
      }
    }
  }
}
