package com.ibm.cuda;

import cudajvm.internal.JitOption;
import cudajvm.internal.JitOutput;
import java.util.EnumMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Options for the driver's compiler and linker, and what their latest use reported. Setters return
 * this object. Values are checked only when a module or linker uses them, and it takes a copy.
 */
public final class CudaJitOptions implements Cloneable {
  private final Map<JitOption, Integer> values = new EnumMap<>(JitOption.class);
  private volatile JitOutput output = new JitOutput();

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

  /** What to load from a fatbin that has no cubin for exactly this device. */
  public enum Fallback {
    /** Take a compatible cubin. */
    PreferBinary,
    /** Compile its PTX. */
    PreferPtx
  }

  /** No options. */
  public CudaJitOptions() {}

  static int[] pairsOf(@Nullable CudaJitOptions options) throws CudaException {
    Map<JitOption, Integer> sent = options == null ? Map.of() : options.snapshot();
    int level = sent.getOrDefault(JitOption.OPTIMIZATION_LEVEL, 0);
    if (level < 0 || level > 4) {
      throw new CudaException(CudaError.InvalidValue, "There is no optimization level " + level);
    } else if (sent.getOrDefault(JitOption.THREADS_PER_BLOCK, 1) == 0) {
      throw new CudaException(CudaError.InvalidValue, "A block cannot have 0 threads");
    } else if (sent.getOrDefault(JitOption.INFO_LOG_SIZE, 0) < 0
        || sent.getOrDefault(JitOption.ERROR_LOG_SIZE, 0) < 0) {
      throw new CudaException(CudaError.MemoryAllocation, "A log's size is negative");
    }
    return JitOption.pairs(sent);
  }

  static void refresh(@Nullable CudaJitOptions options, JitOutput output) {
    if (options != null) {
      options.output = output;
    }
  }

  private Map<JitOption, Integer> snapshot() {
    synchronized (values) {
      Map<JitOption, Integer> copy = new EnumMap<>(values);
      copy.remove(JitOption.MAX_REGISTERS, 0);
      return copy;
    }
  }

  private CudaJitOptions set(JitOption option, int value) {
    synchronized (values) {
      values.put(option, value);
    }
    return this;
  }

  /** An independent copy. */
  @Override
  protected CudaJitOptions clone() {
    CudaJitOptions copy = new CudaJitOptions();
    snapshot().forEach(copy::set);
    copy.output = output;
    return copy;
  }

  /** The latest error log; empty unless {@link #setErrorLogBufferSize} made room for one. */
  public String getErrorLogBuffer() {
    return output.errorLog();
  }

  /** The latest information log; empty unless {@link #setInfoLogBufferSize} made room for one. */
  public String getInfoLogBuffer() {
    return output.infoLog();
  }

  /** The block size that the compiler aimed for, after {@link #setThreadsPerBlock}; else 0. */
  public int getThreadsPerBlock() {
    return output.threadsPerBlock();
  }

  /** The milliseconds that compiling and linking took, after {@link #recordWallTime}; else 0. */
  public float getWallTime() {
    return output.wallMillis();
  }

  /** Asks for the time. */
  public CudaJitOptions recordWallTime() {
    return set(JitOption.WALL_TIME, 0);
  }

  /** Sets how loads are cached. Null means the default. */
  public CudaJitOptions setCacheMode(@Nullable CacheMode mode) {
    return set(JitOption.CACHE_MODE, mode == null ? 0 : mode.ordinal());
  }

  /** Asks for an error log of this many bytes, counting its terminator. A longer one is cut. */
  public CudaJitOptions setErrorLogBufferSize(int size) {
    return set(JitOption.ERROR_LOG_SIZE, size);
  }

  /** Generates debug information. */
  public CudaJitOptions setGenerateDebugInfo(boolean enabled) {
    return set(JitOption.DEBUG_INFO, enabled ? 1 : 0);
  }

  /** Generates line numbers for profilers. */
  public CudaJitOptions setGenerateLineInfo(boolean enabled) {
    return set(JitOption.LINE_INFO, enabled ? 1 : 0);
  }

  /** Asks for an information log of this many bytes, counting its terminator. */
  public CudaJitOptions setInfoLogBufferSize(int size) {
    return set(JitOption.INFO_LOG_SIZE, size);
  }

  /** Chooses among a fatbin's entries. Null means PTX. Linkers do not take it. */
  public CudaJitOptions setJitFallbackStrategy(@Nullable Fallback strategy) {
    return set(JitOption.FALLBACK, strategy == Fallback.PreferBinary ? 1 : 0);
  }

  /** Logs each kernel's registers and memory. */
  public CudaJitOptions setLogVerbose(boolean enabled) {
    return set(JitOption.VERBOSE_LOG, enabled ? 1 : 0);
  }

  /** Limits the registers of each thread; 0 sets no limit. */
  public CudaJitOptions setMaxRegisters(int limit) {
    return set(JitOption.MAX_REGISTERS, limit);
  }

  /** Sets the optimization level, from 0 to 4. */
  public CudaJitOptions setOptimizationLevel(int level) {
    return set(JitOption.OPTIMIZATION_LEVEL, level);
  }

  /** Compiles for this target, which no supported driver can; see {@link CudaJitTarget}. */
  public CudaJitOptions setTarget(CudaJitTarget target) {
    return set(JitOption.TARGET, target.code);
  }

  /** Compiles for the device in use, as happens by default. */
  public CudaJitOptions setTargetFromCuContext() {
    return set(JitOption.TARGET_FROM_CONTEXT, 0);
  }

  /** Limits resources so that blocks of this size can run. It excludes a target. */
  public CudaJitOptions setThreadsPerBlock(int threads) {
    return set(JitOption.THREADS_PER_BLOCK, threads);
  }
}
