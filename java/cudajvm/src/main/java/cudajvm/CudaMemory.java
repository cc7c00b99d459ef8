package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.HostData;
import cudajvm.internal.memory.Peers;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.CopyWork;
import cudajvm.internal.queue.FillWork;
import cudajvm.internal.queue.HostCopyWork;
import cudajvm.internal.runtime.Handle;
import java.nio.Buffer;

/**
 * Untyped bytes that a device can reach: a {@link CudaBuffer}, a {@link CudaHostBuffer}, a {@link
 * CudaGlobal}, a slice of one, or another library's. By itself it owns nothing. A kernel receives
 * it as a pointer.
 *
 * <p>Every copy begins at byte 0 of this memory; {@link #slice} reaches other places. A copy may be
 * shorter than the memory. A longer one, or a bad array range, throws {@link
 * IndexOutOfBoundsException} and copies nothing.
 *
 * <p>{@link CudaRange} says what copies and fills come after, and which of them block. A fill of a
 * {@link CudaHostBuffer} blocks too. If the other end of a copy was given a stream, the copy takes
 * its place in the order of both streams.
 *
 * <pre>{@code
 * data.fillFloat(0);
 * data.slice(400).copyFrom(values, 10, 20); // elements 10 to 19, to byte 400
 * data.on(stream).copyTo(results);
 * }</pre>
 */
public sealed class CudaMemory extends CudaRange permits CudaBuffer, CudaGlobal, CudaHostBuffer {
  CudaMemory(Region region) {
    super(region);
  }

  /**
   * A view of device memory that another CUDA library owns. The caller must keep the range
   * allocated for as long as the view, or queued work that was given it, is in use; that cannot be
   * checked.
   *
   * @param address a {@code CUdeviceptr} in the device's primary context
   * @param size in bytes
   * @throws IllegalArgumentException if the size is negative, or the address is 0 or overflows
   */
  public static CudaMemory wrap(CudaDevice device, long address, long size) {
    if (size < 0
        || (address == 0 && size > 0)
        || Long.compareUnsigned(address + size, address) < 0) {
      throw new IllegalArgumentException(
          "Cannot wrap %s bytes at 0x%x: the size must not be negative, the address must not be 0, and their sum must not overflow"
              .formatted(size, address));
    }
    return new CudaMemory(new Region(Handle.foreign(device.getOrdinal()), address, size));
  }

  @Override
  final int elementSize() {
    return Byte.BYTES;
  }

  /**
   * A view of a range of this memory, with the same stream. It owns nothing, and copies nothing.
   *
   * @param from the first byte
   * @param to the byte after the last
   * @throws IndexOutOfBoundsException if that is not a range of this memory
   * @throws IllegalStateException if the memory is closed
   */
  public final CudaMemory slice(long from, long to) {
    region().owner().requireOpen();
    return new CudaMemory(region().slice(from, to));
  }

  /**
   * A view of this memory from an offset to its end, with the same stream. It owns nothing, and
   * copies nothing.
   *
   * @param from the first byte
   * @throws IndexOutOfBoundsException if that is negative or past the end
   * @throws IllegalStateException if the memory is closed
   */
  public final CudaMemory slice(long from) {
    return slice(from, getSize());
  }

  /**
   * A view of the same bytes whose copies and fills go on a stream, in place of the default one. It
   * owns nothing.
   *
   * @throws IllegalArgumentException if the stream is on another device
   * @throws IllegalStateException if the memory or its stream is closed
   */
  public final CudaMemory on(CudaStream stream) {
    region().owner().requireOpen();
    Internals.handleOf(stream).requireOpen();
    return new CudaMemory(region().on(Internals.handleOf(stream)));
  }

  /**
   * Copies all of {@code source} to the start of this memory, on the default stream, or the stream
   * given to {@link #on}. Between two ranges of one device it returns without waiting. It blocks
   * until the data has arrived if an end is a {@link CudaHostBuffer}, or if the source is on
   * another device. Such a copy comes after all earlier work on both ends.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @throws IndexOutOfBoundsException if the source is larger than this memory
   * @throws IllegalArgumentException if the two overlap
   * @throws IllegalStateException if an end or its stream is closed, or if it would block in a
   *     capture
   */
  public final void copyFrom(CudaMemory source) {
    copy(source.region(), region(), source, isOnHost() || source.isOnHost());
  }

  /**
   * Starts an asynchronous copy of all of {@code source} to the start of this memory, on the
   * default stream, or the stream given to {@link #on}. The copy may be unfinished on return, so do
   * not touch a host buffer until the stream has got that far; closing it is safe. It blocks all
   * the same between two pinned buffers, and between two devices.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @throws IndexOutOfBoundsException if the source is larger than this memory
   * @throws IllegalArgumentException if the two overlap
   * @throws IllegalStateException if an end or its stream is closed
   */
  public final void queueCopyFrom(CudaMemory source) {
    copy(source.region(), region(), source, false);
  }

  /**
   * Starts an asynchronous copy from the start of this memory that fills all of {@code target}, on
   * the default stream, or the stream given to {@link #on}. The copy may be unfinished on return,
   * so do not touch a host buffer until the stream has got that far; closing it is safe. It blocks
   * all the same between two pinned buffers, and between two devices.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @throws IndexOutOfBoundsException if the target is larger than this memory
   * @throws IllegalArgumentException if the two overlap
   * @throws IllegalStateException if an end or its stream is closed
   */
  public final void queueCopyTo(CudaMemory target) {
    copyInto(target, false);
  }

  private void copyInto(CudaMemory target, boolean wait) {
    if (target.getSize() > getSize()) {
      throw new IndexOutOfBoundsException(
          "The target has %s bytes, which the source's %s cannot fill. To fill only its start, use target.copyFrom(source)"
              .formatted(target.getSize(), getSize()));
    }
    Region from = region().slice(0, target.getSize());
    if (Peers.isOfPeer(target.region().owner(), from.stream().device())) {
      // A copy between devices runs on the target's.
      copy(from, target.region(), this, wait);
    } else {
      copy(from, target.region().on(from.stream()), target, wait);
    }
  }

  /** It runs on the stream of {@code target}, and is ordered with any that {@code other} names. */
  private static void copy(Region source, Region target, CudaMemory other, boolean wait) {
    target.checkCopyFrom(source);
    CopyWork.submit(source, target, other.region().namedStream(), wait);
  }

  private boolean isOnHost() {
    return region().host() != null;
  }

  /**
   * Copies the remaining elements of any NIO buffer to the start of this memory, and moves the
   * buffer's position to its limit. It comes after all earlier work on this memory and before all
   * later work, on any stream. It blocks until the data is taken. Values arrive intact whatever the
   * buffer's byte order; the bytes of a ByteBuffer go as they are, and the device is little-endian.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if they do not fit this memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(Buffer source) {
    HostCopyWork.submit(region(), Direction.TO_DEVICE, source, /* asBytes= */ false);
  }

  /**
   * Copies a whole array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the array does not fit this memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(boolean[] source) {
    copyFrom(source, 0, source.length);
  }

  /**
   * Copies a range of an array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or does not fit this
   *     memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(boolean[] source, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /**
   * Copies a whole array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the array does not fit this memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(byte[] source) {
    copyFrom(source, 0, source.length);
  }

  /**
   * Copies a range of an array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or does not fit this
   *     memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(byte[] source, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /**
   * Copies a whole array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the array does not fit this memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(char[] source) {
    copyFrom(source, 0, source.length);
  }

  /**
   * Copies a range of an array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or does not fit this
   *     memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(char[] source, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /**
   * Copies a whole array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the array does not fit this memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(short[] source) {
    copyFrom(source, 0, source.length);
  }

  /**
   * Copies a range of an array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or does not fit this
   *     memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(short[] source, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /**
   * Copies a whole array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the array does not fit this memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(int[] source) {
    copyFrom(source, 0, source.length);
  }

  /**
   * Copies a range of an array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or does not fit this
   *     memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(int[] source, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /**
   * Copies a whole array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the array does not fit this memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(long[] source) {
    copyFrom(source, 0, source.length);
  }

  /**
   * Copies a range of an array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or does not fit this
   *     memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(long[] source, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /**
   * Copies a whole array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the array does not fit this memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(float[] source) {
    copyFrom(source, 0, source.length);
  }

  /**
   * Copies a range of an array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or does not fit this
   *     memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(float[] source, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /**
   * Copies a whole array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if the array does not fit this memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(double[] source) {
    copyFrom(source, 0, source.length);
  }

  /**
   * Copies a range of an array to the start of this memory. It comes after all earlier work on this
   * memory and before all later work, on any stream. It blocks until the data is taken.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or does not fit this
   *     memory
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyFrom(double[] source, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_DEVICE, HostData.of(source, from, to));
  }

  /**
   * Fills all of {@code target} from the start of this memory, on the default stream, or the stream
   * given to {@link #on}. Within one device's memory it returns without waiting. It blocks until
   * the data has arrived between two devices, or if an end is a {@link CudaHostBuffer}.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @throws IndexOutOfBoundsException if the target is larger than this memory
   * @throws IllegalArgumentException if the two overlap
   * @throws IllegalStateException if an end or its stream is closed, or if it would block in a
   *     capture
   */
  public final void copyTo(CudaMemory target) {
    copyInto(target, isOnHost() || target.isOnHost());
  }

  /**
   * Fills the remaining elements of any NIO buffer from the start of this memory, and moves the
   * buffer's position to its limit. It blocks until the data has arrived, after all earlier work on
   * this memory on any stream. Values arrive intact whatever the buffer's byte order; a ByteBuffer
   * gets the device's little-endian bytes.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this memory has fewer bytes
   * @throws java.nio.ReadOnlyBufferException if the buffer is read-only
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   */
  public final void copyTo(Buffer target) {
    HostCopyWork.submit(region(), Direction.TO_HOST, target, /* asBytes= */ false);
  }

  /**
   * Fills a whole array from the start of this memory. It blocks until the data has arrived, after
   * all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this memory has fewer bytes than the array
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(boolean[] target) {
    copyTo(target, 0, target.length);
  }

  /**
   * Fills a range of an array from the start of this memory. It blocks until the data has arrived,
   * after all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or this memory has fewer
   *     bytes
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(boolean[] target, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_HOST, HostData.of(target, from, to));
  }

  /**
   * Fills a whole array from the start of this memory. It blocks until the data has arrived, after
   * all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this memory has fewer bytes than the array
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(byte[] target) {
    copyTo(target, 0, target.length);
  }

  /**
   * Fills a range of an array from the start of this memory. It blocks until the data has arrived,
   * after all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or this memory has fewer
   *     bytes
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(byte[] target, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_HOST, HostData.of(target, from, to));
  }

  /**
   * Fills a whole array from the start of this memory. It blocks until the data has arrived, after
   * all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this memory has fewer bytes than the array
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(char[] target) {
    copyTo(target, 0, target.length);
  }

  /**
   * Fills a range of an array from the start of this memory. It blocks until the data has arrived,
   * after all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or this memory has fewer
   *     bytes
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(char[] target, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_HOST, HostData.of(target, from, to));
  }

  /**
   * Fills a whole array from the start of this memory. It blocks until the data has arrived, after
   * all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this memory has fewer bytes than the array
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(short[] target) {
    copyTo(target, 0, target.length);
  }

  /**
   * Fills a range of an array from the start of this memory. It blocks until the data has arrived,
   * after all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or this memory has fewer
   *     bytes
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(short[] target, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_HOST, HostData.of(target, from, to));
  }

  /**
   * Fills a whole array from the start of this memory. It blocks until the data has arrived, after
   * all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this memory has fewer bytes than the array
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(int[] target) {
    copyTo(target, 0, target.length);
  }

  /**
   * Fills a range of an array from the start of this memory. It blocks until the data has arrived,
   * after all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or this memory has fewer
   *     bytes
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(int[] target, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_HOST, HostData.of(target, from, to));
  }

  /**
   * Fills a whole array from the start of this memory. It blocks until the data has arrived, after
   * all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this memory has fewer bytes than the array
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(long[] target) {
    copyTo(target, 0, target.length);
  }

  /**
   * Fills a range of an array from the start of this memory. It blocks until the data has arrived,
   * after all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or this memory has fewer
   *     bytes
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(long[] target, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_HOST, HostData.of(target, from, to));
  }

  /**
   * Fills a whole array from the start of this memory. It blocks until the data has arrived, after
   * all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this memory has fewer bytes than the array
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(float[] target) {
    copyTo(target, 0, target.length);
  }

  /**
   * Fills a range of an array from the start of this memory. It blocks until the data has arrived,
   * after all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or this memory has fewer
   *     bytes
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(float[] target, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_HOST, HostData.of(target, from, to));
  }

  /**
   * Fills a whole array from the start of this memory. It blocks until the data has arrived, after
   * all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this memory has fewer bytes than the array
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(double[] target) {
    copyTo(target, 0, target.length);
  }

  /**
   * Fills a range of an array from the start of this memory. It blocks until the data has arrived,
   * after all earlier work on this memory on any stream.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param from the index of the first element
   * @param to the index after the last
   * @throws IndexOutOfBoundsException if that is not a range of the array, or this memory has fewer
   *     bytes
   * @throws IllegalStateException if the memory or its stream is closed, or this thread is
   *     capturing a graph
   * @throws CudaFaultException if work on the device has faulted
   */
  public final void copyTo(double[] target, int from, int to) {
    HostCopyWork.submit(region(), Direction.TO_HOST, HostData.of(target, from, to));
  }

  /**
   * Sets every byte of this memory to a value, on the default stream, or the stream given to {@link
   * #on}. It returns without waiting, unless this is a {@link CudaHostBuffer}.
   *
   * <p>CUDA function: {@code cuMemsetD8Async}.
   *
   * @throws IllegalStateException if the memory or its stream is closed
   */
  public final void fillByte(byte value) {
    fill(value, 1);
  }

  /**
   * Sets every 2-byte element of this memory to a value, on the default stream, or the stream given
   * to {@link #on}. It returns without waiting, unless this is a {@link CudaHostBuffer}.
   *
   * <p>CUDA function: {@code cuMemsetD16Async}.
   *
   * @throws IllegalArgumentException unless the size and the address are multiples of 2
   * @throws IllegalStateException if the memory or its stream is closed
   */
  public final void fillChar(char value) {
    fill(value, 2);
  }

  /**
   * Sets every 2-byte element of this memory to a value, on the default stream, or the stream given
   * to {@link #on}. It returns without waiting, unless this is a {@link CudaHostBuffer}.
   *
   * <p>CUDA function: {@code cuMemsetD16Async}.
   *
   * @throws IllegalArgumentException unless the size and the address are multiples of 2
   * @throws IllegalStateException if the memory or its stream is closed
   */
  public final void fillShort(short value) {
    fill(value, 2);
  }

  /**
   * Sets every 4-byte element of this memory to a value, on the default stream, or the stream given
   * to {@link #on}. It returns without waiting, unless this is a {@link CudaHostBuffer}.
   *
   * <p>CUDA function: {@code cuMemsetD32Async}.
   *
   * @throws IllegalArgumentException unless the size and the address are multiples of 4
   * @throws IllegalStateException if the memory or its stream is closed
   */
  public final void fillInt(int value) {
    fill(value, 4);
  }

  /**
   * Sets every 8-byte element of this memory to a value, on the default stream, or the stream given
   * to {@link #on}. It returns without waiting, unless this is a {@link CudaHostBuffer}.
   *
   * <p>CUDA functions: {@code cuMemsetD32Async}, {@code cuMemsetD2D32Async}.
   *
   * @throws IllegalArgumentException unless the size and the address are multiples of 8
   * @throws IllegalStateException if the memory or its stream is closed
   */
  public final void fillLong(long value) {
    fill(value, 8);
  }

  /**
   * Sets every 4-byte element of this memory to a value, on the default stream, or the stream given
   * to {@link #on}. It returns without waiting, unless this is a {@link CudaHostBuffer}.
   *
   * <p>CUDA function: {@code cuMemsetD32Async}.
   *
   * @throws IllegalArgumentException unless the size and the address are multiples of 4
   * @throws IllegalStateException if the memory or its stream is closed
   */
  public final void fillFloat(float value) {
    fill(Float.floatToRawIntBits(value), 4);
  }

  /**
   * Sets every 8-byte element of this memory to a value, on the default stream, or the stream given
   * to {@link #on}. It returns without waiting, unless this is a {@link CudaHostBuffer}.
   *
   * <p>CUDA functions: {@code cuMemsetD32Async}, {@code cuMemsetD2D32Async}.
   *
   * @throws IllegalArgumentException unless the size and the address are multiples of 8
   * @throws IllegalStateException if the memory or its stream is closed
   */
  public final void fillDouble(double value) {
    fill(Double.doubleToRawLongBits(value), 8);
  }

  private void fill(long bits, int width) {
    FillWork.submit(region(), bits, width, region().countOf(width));
  }

  @Override
  public String toString() {
    String address = Long.toHexString(region().address());
    return getClass().getSimpleName() + "[" + getSize() + " bytes at 0x" + address + "]";
  }
}
