package cudajvm;

import cudajvm.internal.JitOption;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Options for the driver's PTX compiler and linker. Immutable: each {@code with} method returns a
 * new value, and throws {@link IllegalArgumentException} for one that cannot work. Logs and wall
 * time need no option; see {@link CudaJitReport}.
 */
public final class CudaJitOptions {
  private static final CudaJitOptions DEFAULTS = new CudaJitOptions(new EnumMap<>(JitOption.class));
  private static final int LOG_SIZE = 1 << 20;

  private final EnumMap<JitOption, Integer> values;

  /** What to load from a fatbin that has no cubin for exactly this device. */
  public enum Fallback {
    // In the order of CUjit_fallback.

    /** Compile its PTX. */
    PREFER_PTX,
    /** Take a compatible cubin. */
    PREFER_BINARY
  }

  /** Whether loads from global memory go through the L1 cache. */
  public enum CacheMode {
    // In the order of CUjit_cacheMode.

    /** As the compiler sees fit. */
    DEFAULT,
    /** Cache in L2 only. */
    L1_DISABLED,
    /** Cache at every level. */
    L1_ENABLED
  }

  private CudaJitOptions(EnumMap<JitOption, Integer> values) {
    this.values = values;
  }

  /** Leaves everything to the driver. */
  public static CudaJitOptions defaults() {
    return DEFAULTS;
  }

  /** Limits the registers of each thread. */
  public CudaJitOptions withMaxRegisters(int registers) {
    return with(JitOption.MAX_REGISTERS, inRange("The register limit", registers, 1, 255));
  }

  /** Limits resources so that blocks of this size can run. It excludes a target. */
  public CudaJitOptions withThreadsPerBlock(int threads) {
    return with(JitOption.THREADS_PER_BLOCK, inRange("Threads per block", threads, 1, 1024));
  }

  /** Sets the optimization level, from 0 to the default of 4. */
  public CudaJitOptions withOptimizationLevel(int level) {
    return with(JitOption.OPTIMIZATION_LEVEL, inRange("The optimization level", level, 0, 4));
  }

  /** Compiles for this target instead of the device's own. It excludes threads per block. */
  public CudaJitOptions withTarget(CudaTarget target) {
    return with(JitOption.TARGET, target.code());
  }

  /** Chooses among a fatbin's entries. It applies to loading, not to linking. */
  public CudaJitOptions withFallback(Fallback fallback) {
    return with(JitOption.FALLBACK, fallback.ordinal());
  }

  /** Generates debug information. */
  public CudaJitOptions withDebugInfo(boolean enabled) {
    return with(JitOption.DEBUG_INFO, enabled ? 1 : 0);
  }

  /** Generates line numbers for profilers. */
  public CudaJitOptions withLineInfo(boolean enabled) {
    return with(JitOption.LINE_INFO, enabled ? 1 : 0);
  }

  /** Sets how loads are cached. */
  public CudaJitOptions withCacheMode(CacheMode mode) {
    return with(JitOption.CACHE_MODE, mode.ordinal());
  }

  /** Logs each kernel's registers and memory. */
  public CudaJitOptions withVerboseLog(boolean enabled) {
    return with(JitOption.VERBOSE_LOG, enabled ? 1 : 0);
  }

  private CudaJitOptions with(JitOption option, int value) {
    EnumMap<JitOption, Integer> changed = new EnumMap<>(values);
    changed.put(option, value);
    if (changed.containsKey(JitOption.TARGET) && changed.containsKey(JitOption.THREADS_PER_BLOCK)) {
      throw new IllegalArgumentException("A target and threads per block exclude each other");
    }
    return new CudaJitOptions(changed);
  }

  private static int inRange(String what, int value, int least, int most) {
    if (value < least || value > most) {
      throw new IllegalArgumentException(
          what + " must be from " + least + " to " + most + ", not " + value);
    }
    return value;
  }

  int[] forModule() {
    Map<JitOption, Integer> all = new EnumMap<>(values);
    all.put(JitOption.WALL_TIME, 0);
    all.put(JitOption.INFO_LOG_SIZE, LOG_SIZE);
    all.put(JitOption.ERROR_LOG_SIZE, LOG_SIZE);
    return JitOption.pairs(all);
  }

  int[] forLinker() {
    refuse(JitOption.FALLBACK, "A fallback applies to loading a module, not to linking");
    return forModule();
  }

  int[] forInput() {
    refuse(JitOption.FALLBACK, "A fallback applies to loading a module, not to linking");
    refuse(JitOption.TARGET, "A target applies to the whole link: give it to CudaLinker.create");
    return JitOption.pairs(values);
  }

  private void refuse(JitOption option, String reason) {
    if (values.containsKey(option)) {
      throw new IllegalArgumentException(reason);
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof CudaJitOptions options && values.equals(options.values);
  }

  @Override
  public int hashCode() {
    return values.hashCode();
  }

  @Override
  public String toString() {
    return "CudaJitOptions" + values;
  }
}
