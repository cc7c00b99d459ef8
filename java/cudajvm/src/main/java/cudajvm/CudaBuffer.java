package cudajvm;

import cudajvm.internal.memory.DeviceMemory;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.HostData;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.HostCopyWork;
import cudajvm.internal.support.Ranges;

/**
 * Device memory that the caller owns and closes. {@link CudaRange} has the rule for all memory.
 *
 * <p>The factories throw {@link CudaException} if the device is out of memory.
 *
 * <pre>{@code
 * try (CudaBuffer buffer = CudaBuffer.of(gpu, values)) {
 *   function.launch(grid, buffer);
 *   buffer.copyTo(values);
 * }
 * }</pre>
 */
public final class CudaBuffer extends CudaMemory implements AutoCloseable {
  CudaBuffer(Region region) {
    super(region);
  }

  /**
   * Allocates device memory, whose content is undefined. The caller closes the result. It blocks
   * only if memory is short while closed objects still hold some.
   *
   * <p>CUDA function: {@code cuMemAlloc}.
   *
   * @param size in bytes; it may be 0
   * @throws IllegalArgumentException if the size is negative
   * @throws CudaException if the device is out of memory
   */
  public static CudaBuffer allocate(CudaDevice device, long size) {
    return DeviceMemory.allocate(device.getOrdinal(), checkedSize(size), CudaBuffer::new);
  }

  /**
   * Allocates device memory that {@link cudajvm.interop.CudaIpcMemory} can share with other
   * processes. CUDA shares memory in blocks of 2 MiB, so this takes whole blocks, in which nothing
   * else will lie. Its content is undefined, but never what other buffers held. It waits for no
   * other work. The caller closes it.
   *
   * <p>CUDA function: {@code cuMemAlloc}.
   *
   * @param size in bytes
   * @throws IllegalArgumentException if the size is negative
   * @throws CudaException if the device is out of memory
   * @since 0.3.0
   */
  public static CudaBuffer allocateShareable(CudaDevice device, long size) {
    return DeviceMemory.allocateShareable(device.getOrdinal(), checkedSize(size), CudaBuffer::new);
  }

  static long checkedSize(long size) {
    return Ranges.byteCount("A buffer's size", size);
  }

  /**
   * Allocates device memory of exactly the array's size, and copies the array into it. It blocks
   * until the data is taken, and all later work on the buffer comes after the copy. The caller
   * closes the result.
   *
   * <p>CUDA functions: {@code cuMemAlloc}, {@code cuMemcpyHtoDAsync}.
   *
   * @throws CudaException if the device is out of memory
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public static CudaBuffer of(CudaDevice device, boolean[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /**
   * Allocates device memory of exactly the array's size, and copies the array into it. It blocks
   * until the data is taken, and all later work on the buffer comes after the copy. The caller
   * closes the result.
   *
   * <p>CUDA functions: {@code cuMemAlloc}, {@code cuMemcpyHtoDAsync}.
   *
   * @throws CudaException if the device is out of memory
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public static CudaBuffer of(CudaDevice device, byte[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /**
   * Allocates device memory of exactly the array's size, and copies the array into it. It blocks
   * until the data is taken, and all later work on the buffer comes after the copy. The caller
   * closes the result.
   *
   * <p>CUDA functions: {@code cuMemAlloc}, {@code cuMemcpyHtoDAsync}.
   *
   * @throws CudaException if the device is out of memory
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public static CudaBuffer of(CudaDevice device, char[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /**
   * Allocates device memory of exactly the array's size, and copies the array into it. It blocks
   * until the data is taken, and all later work on the buffer comes after the copy. The caller
   * closes the result.
   *
   * <p>CUDA functions: {@code cuMemAlloc}, {@code cuMemcpyHtoDAsync}.
   *
   * @throws CudaException if the device is out of memory
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public static CudaBuffer of(CudaDevice device, short[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /**
   * Allocates device memory of exactly the array's size, and copies the array into it. It blocks
   * until the data is taken, and all later work on the buffer comes after the copy. The caller
   * closes the result.
   *
   * <p>CUDA functions: {@code cuMemAlloc}, {@code cuMemcpyHtoDAsync}.
   *
   * @throws CudaException if the device is out of memory
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public static CudaBuffer of(CudaDevice device, int[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /**
   * Allocates device memory of exactly the array's size, and copies the array into it. It blocks
   * until the data is taken, and all later work on the buffer comes after the copy. The caller
   * closes the result.
   *
   * <p>CUDA functions: {@code cuMemAlloc}, {@code cuMemcpyHtoDAsync}.
   *
   * @throws CudaException if the device is out of memory
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public static CudaBuffer of(CudaDevice device, long[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /**
   * Allocates device memory of exactly the array's size, and copies the array into it. It blocks
   * until the data is taken, and all later work on the buffer comes after the copy. The caller
   * closes the result.
   *
   * <p>CUDA functions: {@code cuMemAlloc}, {@code cuMemcpyHtoDAsync}.
   *
   * @throws CudaException if the device is out of memory
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public static CudaBuffer of(CudaDevice device, float[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  /**
   * Allocates device memory of exactly the array's size, and copies the array into it. It blocks
   * until the data is taken, and all later work on the buffer comes after the copy. The caller
   * closes the result.
   *
   * <p>CUDA functions: {@code cuMemAlloc}, {@code cuMemcpyHtoDAsync}.
   *
   * @throws CudaException if the device is out of memory
   * @throws IllegalStateException if this thread is capturing a graph
   */
  public static CudaBuffer of(CudaDevice device, double[] values) {
    return holding(device, HostData.of(values, 0, values.length));
  }

  private static CudaBuffer holding(CudaDevice device, HostData values) {
    CudaBuffer buffer = allocate(device, values.size());
    try {
      HostCopyWork.submit(buffer.region(), Direction.TO_DEVICE, values);
      return buffer;
    } catch (RuntimeException | Error e) {
      try (buffer) {
        throw e;
      }
    }
  }

  /**
   * Frees the memory after the work that uses it, and does not wait for that. A graph, a texture or
   * a record that points to it keeps it alive. Only another process's memory is closed before this
   * returns, after all the device's work. Closing again does nothing.
   *
   * <p>CUDA functions: {@code cuMemFreeAsync}, {@code cuMemFree}.
   *
   * @throws CudaFaultException if it finds that work on the device has faulted
   */
  @Override
  public void close() {
    region().owner().close();
  }
}
