package com.ibm.cuda;

import cudajvm.CudaMemory;
import cudajvm.internal.Internals;
import cudajvm.internal.memory.Direction;
import cudajvm.internal.memory.HostData;
import cudajvm.internal.memory.NioKind;
import cudajvm.internal.memory.Peers;
import cudajvm.internal.memory.Region;
import cudajvm.internal.queue.CopyWork;
import cudajvm.internal.queue.FillWork;
import cudajvm.internal.queue.HostCopyWork;
import cudajvm.internal.runtime.Handle;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/**
 * Device memory, or a slice of it.
 *
 * <p>Every copy and fill begins at byte 0 of this buffer, and comes after the default stream's
 * earlier work. Copies from and to Java's memory block. Ranges exclude their end: one that ends
 * before it begins throws {@link IllegalArgumentException}, and one that does not fit throws {@link
 * IndexOutOfBoundsException}.
 *
 * <p>A NIO buffer is copied from its position to its limit, and its position moves. The bytes of a
 * direct one go as they lie, so a big-endian view of it arrives swapped. All others go by value.
 */
public final class CudaBuffer implements AutoCloseable {
  private final CudaMemory memory;
  private final Region region;

  /** Whether this is a slice that was closed, which leaves its memory and other slices alone. */
  private volatile boolean dropped;

  /**
   * Allocates device memory, whose content is undefined. The caller closes it.
   *
   * <p>CUDA function: {@code cuMemAlloc}.
   *
   * @param byteCount its size, which may be 0
   * @throws CudaException if there is no such device, or it is out of memory
   */
  public CudaBuffer(CudaDevice device, long byteCount) throws CudaException {
    this(allocate(device.checked(), byteCount));
  }

  private CudaBuffer(CudaMemory memory) {
    this.memory = memory;
    region = Region.of(memory);
  }

  private static CudaMemory allocate(cudajvm.CudaDevice device, long size) throws CudaException {
    if (size < 0) {
      throw new CudaException(CudaError.MemoryAllocation, "A size of " + size + " is unsigned");
    }
    return Handles.adopt(Family.RUNTIME.get(() -> cudajvm.CudaBuffer.allocate(device, size)));
  }

  CudaMemory unwrap() {
    if (dropped) {
      throw new IllegalStateException("The slice is closed");
    }
    return memory;
  }

  Region open() {
    if (dropped) {
      throw new IllegalStateException();
    }
    Handles.open(region.owner());
    return region;
  }

  /**
   * A view from an offset to the end, which owns nothing. An offset of 0 gives this same object.
   *
   * @param fromOffset in bytes
   * @throws IllegalArgumentException if that is past the end
   * @throws IndexOutOfBoundsException if it is negative
   * @throws IllegalStateException if this object is closed
   */
  public CudaBuffer atOffset(long fromOffset) {
    return slice(fromOffset, getLength());
  }

  /**
   * A view of a range, which owns nothing. The whole range gives this same object.
   *
   * @param fromOffset the first byte
   * @param toOffset the byte after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit this buffer
   * @throws IllegalStateException if this object is closed
   */
  public CudaBuffer slice(long fromOffset, long toOffset) {
    if (fromOffset == 0 && toOffset == getLength()) {
      return this;
    }
    checkRange(getLength(), fromOffset, toOffset);
    return new CudaBuffer(Internals.api().newView(open().slice(fromOffset, toOffset)));
  }

  /** The size in bytes. It can be read after closing too. */
  public long getLength() {
    return region.size();
  }

  /**
   * Copies a range of another buffer to the start of this one, on the default stream. It returns
   * without waiting, unless the two are on different devices.
   *
   * <p>CUDA function: {@code cuMemcpyAsync}.
   *
   * @param fromOffset the source's first byte
   * @param toOffset the byte after its last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit either buffer
   * @throws IllegalStateException if either is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(CudaBuffer source, long fromOffset, long toOffset) throws CudaException {
    checkRange(source.getLength(), fromOffset, toOffset);
    checkFit(toOffset - fromOffset, 1);
    Region target = open();
    Region range = source.open().slice(fromOffset, toOffset);
    Family.RUNTIME.run(
        () ->
            CopyWork.submit(
                range,
                Peers.isOfPeer(range.owner(), target.owner().device()) ? asInCuda(target) : target,
                null,
                /* blocks= */ false));
  }

  /**
   * Copies a whole array to the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if it does not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(byte[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies a range of an array to the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(byte[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 1);
  }

  /**
   * Copies a NIO buffer's remaining elements to the start of this buffer, and moves its position to
   * its limit. It blocks until the data has arrived, after the default stream's earlier work. The
   * bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(ByteBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /**
   * Copies a whole array to the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if it does not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(char[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies a range of an array to the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(char[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 2);
  }

  /**
   * Copies a NIO buffer's remaining elements to the start of this buffer, and moves its position to
   * its limit. It blocks until the data has arrived, after the default stream's earlier work. The
   * bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(CharBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /**
   * Copies a whole array to the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if it does not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(double[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies a range of an array to the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(double[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 8);
  }

  /**
   * Copies a NIO buffer's remaining elements to the start of this buffer, and moves its position to
   * its limit. It blocks until the data has arrived, after the default stream's earlier work. The
   * bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(DoubleBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /**
   * Copies a whole array to the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if it does not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(float[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies a range of an array to the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(float[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 4);
  }

  /**
   * Copies a NIO buffer's remaining elements to the start of this buffer, and moves its position to
   * its limit. It blocks until the data has arrived, after the default stream's earlier work. The
   * bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(FloatBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /**
   * Copies a whole array to the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if it does not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(int[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies a range of an array to the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(int[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 4);
  }

  /**
   * Copies a NIO buffer's remaining elements to the start of this buffer, and moves its position to
   * its limit. It blocks until the data has arrived, after the default stream's earlier work. The
   * bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(IntBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /**
   * Copies a whole array to the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if it does not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(long[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies a range of an array to the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(long[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 8);
  }

  /**
   * Copies a NIO buffer's remaining elements to the start of this buffer, and moves its position to
   * its limit. It blocks until the data has arrived, after the default stream's earlier work. The
   * bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(LongBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /**
   * Copies a whole array to the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if it does not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(short[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /**
   * Copies a range of an array to the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(short[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 2);
  }

  /**
   * Copies a NIO buffer's remaining elements to the start of this buffer, and moves its position to
   * its limit. It blocks until the data has arrived, after the default stream's earlier work. The
   * bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyHtoDAsync}.
   *
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyFrom(ShortBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /**
   * Fills a whole array from the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(byte[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills a range of an array from the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(byte[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 1);
  }

  /**
   * Fills a NIO buffer's remaining elements from the start of this buffer, and moves its position
   * to its limit. It blocks until the data has arrived, after the default stream's earlier work.
   * The bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws java.nio.ReadOnlyBufferException if the NIO buffer is read-only
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(ByteBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /**
   * Fills a whole array from the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(char[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills a range of an array from the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(char[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 2);
  }

  /**
   * Fills a NIO buffer's remaining elements from the start of this buffer, and moves its position
   * to its limit. It blocks until the data has arrived, after the default stream's earlier work.
   * The bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws java.nio.ReadOnlyBufferException if the NIO buffer is read-only
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(CharBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /**
   * Fills a whole array from the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(double[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills a range of an array from the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(double[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 8);
  }

  /**
   * Fills a NIO buffer's remaining elements from the start of this buffer, and moves its position
   * to its limit. It blocks until the data has arrived, after the default stream's earlier work.
   * The bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws java.nio.ReadOnlyBufferException if the NIO buffer is read-only
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(DoubleBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /**
   * Fills a whole array from the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(float[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills a range of an array from the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(float[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 4);
  }

  /**
   * Fills a NIO buffer's remaining elements from the start of this buffer, and moves its position
   * to its limit. It blocks until the data has arrived, after the default stream's earlier work.
   * The bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws java.nio.ReadOnlyBufferException if the NIO buffer is read-only
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(FloatBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /**
   * Fills a whole array from the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(int[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills a range of an array from the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(int[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 4);
  }

  /**
   * Fills a NIO buffer's remaining elements from the start of this buffer, and moves its position
   * to its limit. It blocks until the data has arrived, after the default stream's earlier work.
   * The bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws java.nio.ReadOnlyBufferException if the NIO buffer is read-only
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(IntBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /**
   * Fills a whole array from the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(long[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills a range of an array from the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(long[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 8);
  }

  /**
   * Fills a NIO buffer's remaining elements from the start of this buffer, and moves its position
   * to its limit. It blocks until the data has arrived, after the default stream's earlier work.
   * The bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws java.nio.ReadOnlyBufferException if the NIO buffer is read-only
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(LongBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /**
   * Fills a whole array from the start of this buffer. It blocks until the data has arrived, after
   * the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(short[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /**
   * Fills a range of an array from the start of this buffer. It blocks until the data has arrived,
   * after the default stream's earlier work.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @param fromIndex the index of the first element
   * @param toIndex the index after the last
   * @throws IllegalArgumentException if the range ends before it begins
   * @throws IndexOutOfBoundsException if it does not fit the array or this buffer
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(short[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 2);
  }

  /**
   * Fills a NIO buffer's remaining elements from the start of this buffer, and moves its position
   * to its limit. It blocks until the data has arrived, after the default stream's earlier work.
   * The bytes of a direct buffer go as they lie, whatever its byte order; all others go by value.
   *
   * <p>CUDA function: {@code cuMemcpyDtoHAsync}.
   *
   * @throws IndexOutOfBoundsException if this buffer is smaller
   * @throws java.nio.ReadOnlyBufferException if the NIO buffer is read-only
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void copyTo(ShortBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /**
   * Sets the first bytes of this buffer to a value, on the default stream. It returns without
   * waiting for the GPU.
   *
   * <p>CUDA function: {@code cuMemsetD8Async}.
   *
   * @param count how many elements
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void fillByte(byte value, long count) throws CudaException {
    fill(value, 1, count);
  }

  /**
   * Sets the first 2-byte elements of this buffer to a value, on the default stream. It returns
   * without waiting for the GPU.
   *
   * <p>CUDA function: {@code cuMemsetD16Async}.
   *
   * @param count how many elements
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void fillChar(char value, long count) throws CudaException {
    fill(value, 2, count);
  }

  /**
   * Sets the first 4-byte elements of this buffer to a value, on the default stream. It returns
   * without waiting for the GPU.
   *
   * <p>CUDA function: {@code cuMemsetD32Async}.
   *
   * @param count how many elements
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void fillFloat(float value, long count) throws CudaException {
    fill(Float.floatToRawIntBits(value), 4, count);
  }

  /**
   * Sets the first 4-byte elements of this buffer to a value, on the default stream. It returns
   * without waiting for the GPU.
   *
   * <p>CUDA function: {@code cuMemsetD32Async}.
   *
   * @param count how many elements
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void fillInt(int value, long count) throws CudaException {
    fill(value, 4, count);
  }

  /**
   * Sets the first 2-byte elements of this buffer to a value, on the default stream. It returns
   * without waiting for the GPU.
   *
   * <p>CUDA function: {@code cuMemsetD16Async}.
   *
   * @param count how many elements
   * @throws IndexOutOfBoundsException if they do not fit
   * @throws IllegalStateException if this object is closed
   * @throws CudaException if CUDA fails
   */
  public void fillShort(short value, long count) throws CudaException {
    fill(value, 2, count);
  }

  /**
   * Frees the memory, and blocks until the device's queued work is done. Closing a slice frees
   * nothing, but ends the use of that slice. Closing again does nothing.
   *
   * <p>CUDA functions: {@code cuMemFreeAsync}, {@code cuMemFree}.
   *
   * @throws CudaException if CUDA fails
   */
  @Override
  public void close() throws CudaException {
    if (memory instanceof cudajvm.CudaBuffer owner) {
      Family.RUNTIME.run(owner::close);
    } else {
      dropped = true;
    }
  }

  private void copy(Direction direction, Object array, int length, int from, int to, int width)
      throws CudaException {
    checkRange(length, from, to);
    checkFit(to - from, width);
    Family.RUNTIME.run(
        () -> HostCopyWork.submit(asInCuda(open()), direction, HostData.of(array, from, to)));
  }

  private void copy(Direction direction, Buffer buffer) throws CudaException {
    NioKind element = NioKind.of(buffer);
    checkFit(buffer.remaining(), element.width());
    // CUDA4J copies these in a loop, which has no check to reach when there is nothing to copy.
    if (!buffer.hasRemaining()
        && element != NioKind.BYTE
        && !buffer.isDirect()
        && !buffer.hasArray()) {
      return;
    }
    Region target = open();
    if (direction == Direction.TO_HOST && buffer.isReadOnly()) {
      // CUDA4J refuses only after it has copied, so a device's failure comes first.
      Family.RUNTIME.run(() -> memory.getDevice().getDefaultStream().synchronize());
    }
    Family.RUNTIME.run(
        () ->
            HostCopyWork.submit(
                asInCuda(target), direction, buffer, /* asBytes= */ buffer.isDirect()));
  }

  /** CUDA4J's copies are ordered by the default stream alone, whatever else uses the buffer. */
  private static Region asInCuda(Region region) {
    return region.on(Handle.bareDefaultStream(region.owner().device()));
  }

  private void fill(long bits, int width, long count) throws CudaException {
    checkFit(count, width);
    Family.DRIVER.run(() -> FillWork.submit(open(), bits, width, count));
  }

  private static void checkRange(long length, long from, long to) {
    if (from > to) {
      throw new IllegalArgumentException("fromIndex(" + from + ") > toIndex(" + to + ")");
    } else if (from < 0) {
      throw new IndexOutOfBoundsException(String.valueOf(from));
    } else if (to > length) {
      throw new IndexOutOfBoundsException(String.valueOf(to));
    }
  }

  private void checkFit(long count, int width) {
    if (count < 0 || count > getLength() / width) {
      throw new IndexOutOfBoundsException(String.valueOf(count));
    }
  }
}
