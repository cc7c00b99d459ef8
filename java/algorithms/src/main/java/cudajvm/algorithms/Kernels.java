package cudajvm.algorithms;

import cudajvm.CudaDevice;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaModule;
import cudajvm.CudaStream;
import cudajvm.algorithms.internal.Reductions;
import cudajvm.algorithms.internal.Selection;
import cudajvm.algorithms.internal.Sorting;
import cudajvm.internal.types.ElementType;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The loaded code of one device. Its kernels are found by name, since most exist for each type. */
final class Kernels implements AutoCloseable {
  /**
   * Enough to fill any GPU. A floating sum's bits depend on this number, so it is the same on every
   * GPU.
   */
  static final int MOST_BLOCKS = 1024;

  private static final int ELEMENTS_PER_BLOCK = 4096;

  final CudaModule reductions;
  final CudaModule selection;
  final CudaModule sorting;

  /** As {@code keysOfThread} in sorting.cu. */
  final int[] keysOfThread;

  private final Map<Name, SizedKernel> known = new ConcurrentHashMap<>();

  private volatile boolean isClosed;

  private record Name(String template, @Nullable ElementType type, int valueBytes) {
    String expression() {
      String more = valueBytes < 0 ? "" : ", " + valueBytes;
      return type == null ? template : template + "<" + type.cppName() + more + ">";
    }
  }

  /** A kernel, and the threads of a block that it is written for, which its launch bounds tell. */
  record SizedKernel(CudaFunction function, int threads, boolean hasDependentLaunch) {
    void launch(CudaStream stream, int blocks, @Nullable Object... arguments) {
      function.launch(CudaGrid.of(blocks, threads).on(stream), arguments);
    }

    /** Launches one block of a kernel that begins with {@code followKernelInFront}. */
    void launchSecondPass(CudaStream stream, @Nullable Object... arguments) {
      function.launch(
          CudaGrid.of(1, threads).withDependentLaunch(hasDependentLaunch).on(stream), arguments);
    }
  }

  Kernels(CudaDevice device) {
    CudaModule first = null;
    CudaModule second = null;
    Sorting third = null;
    try {
      reductions = first = Reductions.load(device).getModule();
      selection = second = Selection.load(device).getModule();
      third = Sorting.load(device);
      sorting = third.getModule();
      keysOfThread = third.getKeysOfThread().toArray();
    } catch (RuntimeException | Error e) {
      try (CudaModule a = first;
          CudaModule b = second;
          Sorting c = third) {
        throw e;
      }
    }
  }

  /** The grid of a kernel that gives each block one chunk of so many elements. */
  static int blocksFor(long length) {
    return (int) Math.max(1, Math.min(MOST_BLOCKS, ceilDiv(length, ELEMENTS_PER_BLOCK)));
  }

  static long ceilDiv(long dividend, long divisor) {
    return (dividend + divisor - 1) / divisor;
  }

  SizedKernel find(CudaModule module, String name, @Nullable ElementType type) {
    return find(module, new Name(name, type, -1));
  }

  SizedKernel sortByDigit(ElementType keys, int valueBytes) {
    return find(sorting, new Name("sortByDigit", keys, valueBytes));
  }

  private SizedKernel find(CudaModule module, Name name) {
    SizedKernel kernel = known.get(name);
    if (kernel == null) {
      CudaFunction function = module.getFunction(name.expression());
      kernel =
          new SizedKernel(
              function,
              function.getAttribute(CudaFunction.Attribute.MAX_THREADS_PER_BLOCK),
              // A new GPU may run the code for an old one, which cannot wait for the kernel in
              // front.
              function.getAttribute(CudaFunction.Attribute.PTX_VERSION) >= 90);
      known.put(name, kernel);
    }
    return kernel;
  }

  void requireOpen() {
    if (isClosed) {
      throw new IllegalStateException("The algorithms' module is closed");
    }
  }

  @Override
  public void close() {
    isClosed = true;
    try (reductions;
        selection;
        sorting) {
      known.clear();
    }
  }
}
