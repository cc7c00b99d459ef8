package cudajvm.internal.runtime;

import cudajvm.internal.bridge.Native;
import java.lang.ref.Reference;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Java's share of a native object, which its views share too. The check for a closed one only gives
 * a better message: the bridge's table decides a race with {@link #close}.
 */
public final class Handle implements Backing {

  /** The bridge's INSIDE_GRAPH. */
  private static final long INSIDE_GRAPH = 0xFFFF_FFFFL;

  private static final Map<Integer, Handle> DEFAULT_STREAMS = new ConcurrentHashMap<>();
  private static final Map<Integer, Handle> BARE_STREAMS = new ConcurrentHashMap<>();

  private final long id;
  private final int device;
  private final HandleKind kind;

  private final @Nullable LeakWatch watch;

  /** What closing does in place of closing the id. */
  private final @Nullable Consumer<Handle> onClose;

  private volatile boolean closed;

  /** What Java knows of the pointers that are stored in this memory. */
  private volatile @Nullable Object pointees;

  private volatile @Nullable Runnable lastCheck;

  private Handle(long id, int device, HandleKind kind, @Nullable Consumer<Handle> onClose) {
    this.id = id;
    this.device = device;
    this.kind = kind;
    this.onClose = onClose;
    this.watch = canClose() && onClose == null ? LeakWatch.start(this, id) : null;
  }

  /** Takes over what an entry just opened. Only {@link Opening} calls this. */
  static Handle of(long id, int device, HandleKind kind) {
    return new Handle(id, device, kind, null);
  }

  /** Stands for the owner of another library's memory. */
  public static Handle foreign(int device) {
    return new Handle(0, device, HandleKind.FOREIGN_MEMORY, null);
  }

  /** A device's default stream, which never closes. */
  public static Handle defaultStream(int device) {
    Handle known = DEFAULT_STREAMS.get(device);
    return known != null
        ? known
        : DEFAULT_STREAMS.computeIfAbsent(device, Handle::openDefaultStream);
  }

  /** The default stream, for copies that are ordered as cudaMemcpy's are: by that stream alone. */
  public static Handle bareDefaultStream(int device) {
    return BARE_STREAMS.computeIfAbsent(
        device,
        it -> new Handle(Native.streamBareDefault(it), it, HandleKind.DEFAULT_STREAM, null));
  }

  private static Handle openDefaultStream(int device) {
    return new Handle(Native.streamDefault(device), device, HandleKind.DEFAULT_STREAM, null);
  }

  /**
   * Stands for a graph's allocation or condition, which only the entries that make nodes accept.
   */
  public static Handle insideGraph(
      int device, HandleKind kind, @Nullable Consumer<Handle> onClose) {
    return new Handle(INSIDE_GRAPH, device, kind, onClose == null ? handle -> {} : onClose);
  }

  /** Another name for an object, whose closing leaves that open. */
  public static Handle viewOf(Handle owner) {
    return new Handle(owner.id(), owner.device, owner.kind, handle -> {});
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

  /** The id that it has or had, as a key. Ids are never given twice. */
  public long lastId() {
    return id;
  }

  /** Works after closing too. */
  public boolean hasId(long id) {
    return this.id == id;
  }

  public HandleKind kind() {
    return kind;
  }

  /** Whether it is memory that every device can reach. */
  public boolean isPortable() {
    return kind.reach == HandleKind.Reach.ALL_DEVICES;
  }

  public boolean isInsideGraph() {
    return id == INSIDE_GRAPH;
  }

  private boolean canClose() {
    return onClose != null
        || (kind != HandleKind.FOREIGN_MEMORY && kind != HandleKind.DEFAULT_STREAM);
  }

  public boolean isClosed() {
    return closed;
  }

  public void requireOpen() {
    if (closed) {
      throw new IllegalStateException("The " + kind.noun + " is closed");
    }
  }

  /** Throws IllegalArgumentException unless both are on one device, or one is portable. */
  public void requireDeviceOf(Handle other) {
    if (device != other.device && !isPortable() && !other.isPortable()) {
      throw new IllegalArgumentException(
          "The %s is on device %s, but the %s is on device %s"
              .formatted(kind.noun, device, other.kind.noun, other.device));
    }
  }

  /**
   * Comes before the user gets the object's address or raw handle. All the device's work counts as
   * its use from now on. It blocks until the memory is ready for work that cudajvm does not see.
   */
  public void expose() {
    long open = id();
    if (open != INSIDE_GRAPH) {
      Waits.await(Native.allocationExpose(open));
    }
  }

  public @Nullable Object pointees() {
    return pointees;
  }

  /** Returns the table that this has afterwards, which is the first that it was offered. */
  public synchronized Object offerPointees(Object table) {
    Object known = Objects.requireNonNullElse(pointees, table);
    pointees = known;
    return known;
  }

  /** Has another id discarded too, should this be forgotten and freed. */
  public void forgetWith(long otherId) {
    if (watch != null) {
      watch.companion = otherId;
    }
  }

  /**
   * For what a cache or cudajvm itself will close, which is no leak of whoever caused it to be
   * made.
   */
  public void outliveDebugPeriod() {
    if (watch != null) {
      watch.leavePeriod();
    }
  }

  /** Has the first close run a check. If that throws, the object is closed all the same. */
  public void checkOnClose(Runnable check) {
    lastCheck = check;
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

  /** Closes one that an entry opened, and leaves the release to the cleanup thread. */
  public void discard() {
    closed = true;
    ignoreLeak();
    Native.discard(id);
  }

  /**
   * Repeatable, so a second call finishes one that ran out of stack. The handle counts as closed
   * even if the driver reports an error.
   */
  public void close() {
    Runnable check = lastCheck;
    if (check == null) {
      release();
      return;
    }
    lastCheck = null;
    try {
      check.run();
    } finally {
      release();
    }
  }

  private void release() {
    if (!canClose()) {
      return;
    }
    boolean wasOpen = !closed;
    closed = true;
    ignoreLeak();
    if (onClose == null) {
      Waits.await(Native.close(id));
    } else if (wasOpen) {
      onClose.accept(this);
    }
  }
}
