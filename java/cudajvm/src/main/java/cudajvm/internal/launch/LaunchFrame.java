package cudajvm.internal.launch;

import cudajvm.CudaDim;
import cudajvm.CudaGrid;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.debug.Supervisor;
import cudajvm.internal.runtime.FailureSource;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.support.Debug;
import cudajvm.internal.types.Scalars;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * A whole launch in one long[], so that it crosses JNI in one read. Prepared launches, nodes and
 * debug mode have frames that keep their objects. Any other launch reuses its thread's frame, which
 * has only the numbers.
 *
 * <p>After the header come the words of all arguments, and then for each word the handle to hold
 * during the launch, or 0. The bridge's natives/launch.rs reads the same layout, and BridgeTest
 * compares the constants of both.
 */
public final class LaunchFrame {
  /** The blocks may wait for each other. */
  public static final int COOPERATIVE = 1;

  /** The kernel's limits on shared memory and cluster size are not raised. */
  public static final int KEEP_LIMITS = 2;

  /** The kernel may begin before the one in front has ended. */
  public static final int DEPENDENT = 4;

  private static final int MODULE = 0;
  private static final int FUNCTION = 1;
  private static final int STREAM = 2;
  private static final int FLAGS = 3;
  private static final int BLOCKS = 4;
  private static final int THREADS = 7;
  private static final int CLUSTER = 10;
  private static final int SHARED_BYTES = 13;
  private static final int HEADER = 14;

  private static final long[] EMPTY = {};

  /** Null before {@link #begin} and after {@link #end}. */
  private @Nullable Kernel kernel;

  /** How many words the arguments fill. The array may be longer than they need. */
  private int words;

  private long[] frame = EMPTY;

  /** The bytes of the scratch argument, if the kernel's {@link Requirements} name one. */
  long scratchSize;

  private @Nullable StructBuffer structBuffer;

  /** Null in a thread's frame. Storing and clearing references there would slow a launch by 2 %. */
  private final @Nullable Kept kept;

  /** The objects behind the numbers, for a launch that is repeated, captured or supervised. */
  private static final class Kept {
    /** What each word points to. */
    final @Nullable Handle[] owners;

    /**
     * Each argument as it was given. Of a primitive only the type counts; its word has the bits.
     */
    final @Nullable Object[] values;

    Handle stream;

    /** An argument has needed peer access, which can be taken back between launches. */
    boolean usesPeers;

    Kept(Kernel kernel) {
      owners = new Handle[kernel.words()];
      values = new Object[kernel.parameters().length];
      stream = kernel.defaultStream();
    }
  }

  /** A frame for one thread's launches, each of which lies between a begin and an end. */
  public LaunchFrame() {
    kept = null;
  }

  /** A frame of one kernel, which keeps its objects. The caller sets the grid and each argument. */
  public LaunchFrame(Kernel kernel) {
    kept = new Kept(kernel);
    begin(kernel);
  }

  /** Makes room for a kernel. The caller then sets the grid and each argument. */
  public LaunchFrame begin(Kernel kernel) {
    this.kernel = kernel;
    words = kernel.words();
    if (HEADER + 2 * words > frame.length) {
      frame = new long[HEADER + 2 * words];
    }
    frame[MODULE] = kernel.owner().lastId();
    frame[FUNCTION] = kernel.index();
    return this;
  }

  /** Lets go of all objects, so that a thread keeps nothing of the user's alive. */
  public void end() {
    kernel = null;
    if (structBuffer != null) {
      structBuffer.clear();
    }
  }

  private Kept kept() {
    return Objects.requireNonNull(kept);
  }

  /** A copy that later changes do not reach, with the default stream. */
  public LaunchFrame copy() {
    LaunchFrame copy = new LaunchFrame(kernel());
    System.arraycopy(frame, 0, copy.frame, 0, frame.length);
    System.arraycopy(kept().owners, 0, copy.kept().owners, 0, words);
    System.arraycopy(kept().values, 0, copy.kept().values, 0, kept().values.length);
    copy.kept().usesPeers = kept().usesPeers;
    copy.scratchSize = scratchSize;
    copy.setStream(null);
    return copy;
  }

  public Kernel kernel() {
    return Objects.requireNonNull(kernel);
  }

  public void setBlocks(int x, int y, int z) {
    setTriple(BLOCKS, x, y, z);
  }

  public void setThreads(int x, int y, int z) {
    setTriple(THREADS, x, y, z);
  }

  /** Zeros mean no cluster. */
  public void setCluster(int x, int y, int z) {
    setTriple(CLUSTER, x, y, z);
  }

  private void setTriple(int at, int x, int y, int z) {
    frame[at] = x;
    frame[at + 1] = y;
    frame[at + 2] = z;
  }

  public void setSharedBytes(int bytes) {
    frame[SHARED_BYTES] = bytes;
  }

  public void setFlags(int flags) {
    frame[FLAGS] = flags;
  }

  /** Null means the default stream of the kernel's device. */
  public void setStream(@Nullable Handle stream) {
    Handle chosen = stream == null ? kernel().defaultStream() : stream;
    frame[STREAM] = chosen.id();
    if (kept != null) {
      kept.stream = chosen;
    }
  }

  public Handle stream() {
    return kept().stream;
  }

  public boolean hasBlocks() {
    return frame[BLOCKS] != 0 && frame[BLOCKS + 1] != 0 && frame[BLOCKS + 2] != 0;
  }

  /** It stops at the largest long. */
  long blockCount() {
    return (long) ((double) frame[BLOCKS] * frame[BLOCKS + 1] * frame[BLOCKS + 2]);
  }

  /** Throws unless they are as the kernel's {@link Requirements} ask. */
  public void requireSuitableArguments() {
    Requirements requirements = kernel().requirements;
    if (requirements != null) {
      requirements.requireArguments(this, scratchSize);
    }
  }

  /** The grid, without its stream. */
  public CudaGrid grid() {
    CudaGrid grid =
        CudaGrid.of(dimAt(BLOCKS), dimAt(THREADS))
            .withSharedMemory((int) frame[SHARED_BYTES])
            .withCooperative((frame[FLAGS] & COOPERATIVE) != 0)
            .withDependentLaunch(isDependent());
    return frame[CLUSTER] == 0 ? grid : grid.withCluster(dimAt(CLUSTER));
  }

  public boolean isDependent() {
    return (frame[FLAGS] & DEPENDENT) != 0;
  }

  public void clearDependent() {
    frame[FLAGS] &= ~DEPENDENT;
  }

  private CudaDim dimAt(int at) {
    return CudaDim.of((int) frame[at], (int) frame[at + 1], (int) frame[at + 2]);
  }

  /** Along x, y and z. */
  long[] blocks() {
    return Arrays.copyOfRange(frame, BLOCKS, BLOCKS + 3);
  }

  /** Along x, y and z. */
  long[] threads() {
    return Arrays.copyOfRange(frame, THREADS, THREADS + 3);
  }

  /** Checks nothing. The bridge refuses the launch if the owner is closed by then. */
  public void setWord(int word, long bits, @Nullable Handle owner) {
    frame[HEADER + word] = bits;
    frame[HEADER + words + word] = owner == null ? 0 : owner.lastId();
    if (kept != null) {
      kept.owners[word] = owner;
    }
  }

  long firstWordOf(KernelParameter parameter) {
    return frame[HEADER + parameter.firstWord];
  }

  void setValue(KernelParameter parameter, @Nullable Object value) {
    if (kept != null) {
      kept.values[parameter.index] = value;
    }
  }

  /** The arguments as they are now, with primitives boxed. */
  public List<@Nullable Object> arguments() {
    List<@Nullable Object> arguments = new ArrayList<>();
    for (KernelParameter parameter : kernel().parameters()) {
      arguments.add(Scalars.withBits(kept().values[parameter.index], firstWordOf(parameter)));
    }
    return Collections.unmodifiableList(arguments);
  }

  /** A kernel has at most one among its arguments. */
  public Set<FailureSource> failureSources() {
    for (Object value : kept().values) {
      if (value instanceof FailureSource source) {
        return Set.of(source);
      }
    }
    return Set.of();
  }

  StructBuffer structBuffer(int size) {
    if (structBuffer == null || structBuffer.size() < size) {
      structBuffer = new StructBuffer(size, Long.BYTES);
    }
    return structBuffer;
  }

  /** What the arguments point to. */
  public List<Handle> owners() {
    List<Handle> all = new ArrayList<>(words);
    for (Handle owner : kept().owners) {
      if (owner != null) {
        all.add(owner);
      }
    }
    return all;
  }

  private void forEachOwner(BiConsumer<KernelParameter, Handle> action) {
    for (KernelParameter parameter : kernel().parameters()) {
      for (int word = parameter.firstWord; word < parameter.endWord; word++) {
        Handle owner = kept().owners[word];
        if (owner != null) {
          action.accept(parameter, owner);
        }
      }
    }
  }

  /** The array itself, for a frame that has had only one kernel. */
  public long[] array() {
    return frame;
  }

  /** The driver would refuse a grid of no blocks. */
  public void launchUnlessEmpty() {
    if (hasBlocks()) {
      requireSuitableArguments();
      launch();
    } else {
      requireOpen();
    }
  }

  /** Queues the kernel. Threads may launch one frame at once. */
  public void launch() {
    if (kept != null && Debug.isOn()) {
      launchSupervised();
    } else {
      queue();
    }
  }

  private void launchSupervised() {
    requireOpen();
    Supervisor.runKernel(stream(), describe(), namesOfOwners(), this::queue);
  }

  /** For debug mode's messages. */
  public String describe() {
    return LaunchText.describe(this);
  }

  /** The name by which the user knows each owner. */
  public Map<Handle, String> namesOfOwners() {
    Map<Handle, String> names = new LinkedHashMap<>();
    forEachOwner((parameter, owner) -> names.putIfAbsent(owner, LaunchText.nameOf(parameter)));
    return names;
  }

  /** Fills the array with one argument's words, and then their owners. */
  public void readArgument(KernelParameter parameter, long[] wordsAndOwners) {
    int count = parameter.endWord - parameter.firstWord;
    System.arraycopy(frame, HEADER + parameter.firstWord, wordsAndOwners, 0, count);
    System.arraycopy(frame, HEADER + words + parameter.firstWord, wordsAndOwners, count, count);
  }

  /** Throws unless all that one argument points to is on the device of another object. */
  public void requireOwnersOn(Handle other, KernelParameter parameter) {
    for (int word = parameter.firstWord; word < parameter.endWord; word++) {
      Handle owner = kept().owners[word];
      if (owner != null) {
        owner.requireDeviceOf(other);
      }
    }
  }

  public void copyArgument(KernelParameter parameter, LaunchFrame source) {
    for (int word = parameter.firstWord; word < parameter.endWord; word++) {
      setWord(word, source.frame[HEADER + word], source.kept().owners[word]);
    }
  }

  private void queue() {
    if (kept != null && kept.usesPeers) {
      requireOpen();
    }
    try {
      Native.launch(frame, HEADER + 2 * words);
    } catch (IllegalStateException e) {
      // The bridge does not know which object was closed.
      requireOpen();
      throw e;
    }
  }

  /**
   * Throws an IllegalStateException that says which object is closed, if one is, and an
   * IllegalArgumentException for peer access that has ended.
   */
  public void requireOpen() {
    kernel().owner().requireOpen();
    if (kept == null) {
      return;
    }
    kept.stream.requireOpen();
    for (KernelParameter parameter : kernel().parameters()) {
      for (int word = parameter.firstWord; word < parameter.endWord; word++) {
        Handle owner = kept.owners[word];
        if (owner != null && (kept.usesPeers || owner.isClosed())) {
          requireUsable(parameter, owner);
        }
      }
    }
  }

  void requireUsable(KernelParameter parameter, Handle owner) {
    if (kernel().requireUsable(parameter.index, owner) && kept != null) {
      kept.usesPeers = true;
    }
  }
}
