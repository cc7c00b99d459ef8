package com.ibm.cuda;

import cudajvm.CudaMemory;
import cudajvm.internal.Direction;
import cudajvm.internal.Element;
import cudajvm.internal.HostData;
import cudajvm.internal.Region;
import cudajvm.internal.Seam;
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

  /** Allocates {@code byteCount} bytes, whose content is undefined. */
  public CudaBuffer(CudaDevice device, long byteCount) throws CudaException {
    this(allocate(device.checked(), byteCount));
  }

  private CudaBuffer(CudaMemory memory) {
    this.memory = memory;
    region = (Region) Seam.coreOf(memory);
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

  /** The slice from {@code fromOffset} to the end. */
  public CudaBuffer atOffset(long fromOffset) {
    return slice(fromOffset, getLength());
  }

  /** A view of a range of bytes, which owns nothing. The whole range gives this same object. */
  public CudaBuffer slice(long fromOffset, long toOffset) {
    if (fromOffset == 0 && toOffset == getLength()) {
      return this;
    }
    checkRange(getLength(), fromOffset, toOffset);
    return new CudaBuffer(Seam.wrap(CudaMemory.class, open().slice(fromOffset, toOffset)));
  }

  /** The size in bytes. It can be read after closing too. */
  public long getLength() {
    return region.size();
  }

  /** Queues a copy of a range of the source's bytes. Between devices it blocks. */
  public void copyFrom(CudaBuffer source, long fromOffset, long toOffset) throws CudaException {
    checkRange(source.getLength(), fromOffset, toOffset);
    checkFit(toOffset - fromOffset, 1);
    Family.RUNTIME.run(() -> open().copyFrom(source.open().slice(fromOffset, toOffset), false));
  }

  /** Copies a whole array to the device. */
  public void copyFrom(byte[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /** Copies a range of an array to the device. */
  public void copyFrom(byte[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 1);
  }

  /** Copies a buffer's remaining elements to the device. */
  public void copyFrom(ByteBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /** Copies a whole array to the device. */
  public void copyFrom(char[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /** Copies a range of an array to the device. */
  public void copyFrom(char[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 2);
  }

  /** Copies a buffer's remaining elements to the device. */
  public void copyFrom(CharBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /** Copies a whole array to the device. */
  public void copyFrom(double[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /** Copies a range of an array to the device. */
  public void copyFrom(double[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 8);
  }

  /** Copies a buffer's remaining elements to the device. */
  public void copyFrom(DoubleBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /** Copies a whole array to the device. */
  public void copyFrom(float[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /** Copies a range of an array to the device. */
  public void copyFrom(float[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 4);
  }

  /** Copies a buffer's remaining elements to the device. */
  public void copyFrom(FloatBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /** Copies a whole array to the device. */
  public void copyFrom(int[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /** Copies a range of an array to the device. */
  public void copyFrom(int[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 4);
  }

  /** Copies a buffer's remaining elements to the device. */
  public void copyFrom(IntBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /** Copies a whole array to the device. */
  public void copyFrom(long[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /** Copies a range of an array to the device. */
  public void copyFrom(long[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 8);
  }

  /** Copies a buffer's remaining elements to the device. */
  public void copyFrom(LongBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /** Copies a whole array to the device. */
  public void copyFrom(short[] array) throws CudaException {
    copyFrom(array, 0, array.length);
  }

  /** Copies a range of an array to the device. */
  public void copyFrom(short[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_DEVICE, array, array.length, fromIndex, toIndex, 2);
  }

  /** Copies a buffer's remaining elements to the device. */
  public void copyFrom(ShortBuffer buffer) throws CudaException {
    copy(Direction.TO_DEVICE, buffer);
  }

  /** Fills a whole array from the device. */
  public void copyTo(byte[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /** Fills a range of an array from the device. */
  public void copyTo(byte[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 1);
  }

  /** Fills a writable buffer's remaining elements from the device. */
  public void copyTo(ByteBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /** Fills a whole array from the device. */
  public void copyTo(char[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /** Fills a range of an array from the device. */
  public void copyTo(char[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 2);
  }

  /** Fills a writable buffer's remaining elements from the device. */
  public void copyTo(CharBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /** Fills a whole array from the device. */
  public void copyTo(double[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /** Fills a range of an array from the device. */
  public void copyTo(double[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 8);
  }

  /** Fills a writable buffer's remaining elements from the device. */
  public void copyTo(DoubleBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /** Fills a whole array from the device. */
  public void copyTo(float[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /** Fills a range of an array from the device. */
  public void copyTo(float[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 4);
  }

  /** Fills a writable buffer's remaining elements from the device. */
  public void copyTo(FloatBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /** Fills a whole array from the device. */
  public void copyTo(int[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /** Fills a range of an array from the device. */
  public void copyTo(int[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 4);
  }

  /** Fills a writable buffer's remaining elements from the device. */
  public void copyTo(IntBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /** Fills a whole array from the device. */
  public void copyTo(long[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /** Fills a range of an array from the device. */
  public void copyTo(long[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 8);
  }

  /** Fills a writable buffer's remaining elements from the device. */
  public void copyTo(LongBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /** Fills a whole array from the device. */
  public void copyTo(short[] array) throws CudaException {
    copyTo(array, 0, array.length);
  }

  /** Fills a range of an array from the device. */
  public void copyTo(short[] array, int fromIndex, int toIndex) throws CudaException {
    copy(Direction.TO_HOST, array, array.length, fromIndex, toIndex, 2);
  }

  /** Fills a writable buffer's remaining elements from the device. */
  public void copyTo(ShortBuffer buffer) throws CudaException {
    copy(Direction.TO_HOST, buffer);
  }

  /** Queues a fill of the first {@code count} elements. */
  public void fillByte(byte value, long count) throws CudaException {
    fill(value, 1, count);
  }

  /** Queues a fill of the first {@code count} elements. */
  public void fillChar(char value, long count) throws CudaException {
    fill(value, 2, count);
  }

  /** Queues a fill of the first {@code count} elements. */
  public void fillFloat(float value, long count) throws CudaException {
    fill(Float.floatToRawIntBits(value), 4, count);
  }

  /** Queues a fill of the first {@code count} elements. */
  public void fillInt(int value, long count) throws CudaException {
    fill(value, 4, count);
  }

  /** Queues a fill of the first {@code count} elements. */
  public void fillShort(short value, long count) throws CudaException {
    fill(value, 2, count);
  }

  /**
   * Frees the memory, and blocks until the device's queued work is done. Closing a slice frees
   * nothing, but ends the use of that slice.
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
    Family.RUNTIME.run(() -> open().copy(direction, HostData.of(array, from, to)));
  }

  private void copy(Direction direction, Buffer buffer) throws CudaException {
    Element element = Element.of(buffer);
    checkFit(buffer.remaining(), element.width());
    // CUDA4J copies these in a loop, which has no check to reach when there is nothing to copy.
    if (!buffer.hasRemaining()
        && element != Element.BYTE
        && !buffer.isDirect()
        && !buffer.hasArray()) {
      return;
    }
    Region target = open();
    if (direction == Direction.TO_HOST && buffer.isReadOnly()) {
      // CUDA4J refuses only after it has copied, so a device's failure comes first.
      Family.RUNTIME.run(() -> memory.getDevice().getDefaultStream().synchronize());
    }
    if (buffer.isDirect()) {
      Family.RUNTIME.run(() -> target.copyBytes(direction, buffer));
    } else {
      Family.RUNTIME.run(() -> target.copyValues(direction, buffer));
    }
  }

  private void fill(long bits, int width, long count) throws CudaException {
    checkFit(count, width);
    Family.DRIVER.run(() -> open().fill(bits, width, count));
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
