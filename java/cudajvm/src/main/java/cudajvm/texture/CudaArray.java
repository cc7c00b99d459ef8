package cudajvm.texture;

import cudajvm.CudaBuffer;
import cudajvm.CudaDevice;
import cudajvm.CudaDim;
import cudajvm.CudaObject;
import cudajvm.CudaRange;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.queue.WorkQueue;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.support.Debug;
import cudajvm.internal.support.Flight;
import java.nio.Buffer;
import java.util.function.Function;

/**
 * Device memory in the layout of the sampling hardware. Kernels reach it through a {@link
 * CudaTexture} or a {@link CudaSurface}. The caller closes one that it allocated; a mipmap level or
 * a wrapped array owns nothing.
 *
 * <p>The copies here are of the whole array, with the other side tightly packed. They block, after
 * all earlier work on both ends, on any stream. {@link CudaCopy} has boxes, pitches and streams,
 * and says what is thrown.
 *
 * <pre>{@code
 * CudaFormat grey = CudaFormat.of(CudaFormat.Type.FLOAT, 1);
 * try (CudaArray array = CudaArray.allocate(gpu, CudaArrayDescriptor.of(grey, width, height))) {
 *   array.copyFrom(pixels);
 * }
 * }</pre>
 */
public final class CudaArray extends CudaObject implements AutoCloseable {
  private final Handle owner;
  private final long raw;
  private final boolean isView;
  private final CudaArrayDescriptor descriptor;

  CudaArray(Handle owner, long raw, boolean isView) {
    super(owner);
    this.owner = owner;
    this.raw = raw;
    this.isView = isView;
    descriptor =
        CudaArrayDescriptor.fromNative(Native.arrayDescribe(owner.device(), owner.id(), raw));
  }

  /**
   * Allocates an array of this shape and format, whose content is undefined. The caller closes the
   * result.
   *
   * <p>CUDA function: {@code cuArray3DCreate}.
   *
   * @throws IllegalArgumentException if a size is past a limit of the device, which the message
   *     states
   * @throws cudajvm.CudaException if the device is out of memory
   */
  public static CudaArray allocate(CudaDevice device, CudaArrayDescriptor descriptor) {
    return open(
        device,
        descriptor,
        0,
        handle -> new CudaArray(handle, Native.arrayRawHandle(handle.id()), false).markedAsNew());
  }

  /** In debug mode, gives a new array the pattern that a new buffer has. */
  CudaArray markedAsNew() {
    if (Debug.isOn() && !WorkQueue.current().isCapture()) {
      try (CudaBuffer fresh = CudaBuffer.allocate(getDevice(), getSize())) {
        copyFrom(fresh);
      }
    }
    return this;
  }

  static <T> T open(
      CudaDevice device, CudaArrayDescriptor descriptor, int levels, Function<Handle, T> wrap) {
    Limits.check(device, descriptor, levels > 0);
    CudaDim extent = descriptor.getExtent();
    long bytes = (long) extent.x() * extent.y() * extent.z() * descriptor.getFormat().elementSize();
    int ordinal = device.getOrdinal();
    return Opening.allocate(
        ordinal,
        HandleKind.ARRAY,
        Flight.allocation(ordinal, "array", bytes),
        () -> Native.arrayAllocate(ordinal, descriptor.toNative(), levels, bytes),
        wrap);
  }

  /**
   * A view of an array that another CUDA library owns. Closing the view does nothing.
   *
   * <p>CUDA function: {@code cuArray3DGetDescriptor}.
   *
   * @param rawHandle a {@code CUarray} on this device, which the caller must keep alive for as long
   *     as it or a texture over it is used; a wrong one can end the JVM
   * @throws IllegalArgumentException if the handle is 0, or the format is none of {@link
   *     CudaFormat}
   */
  public static CudaArray wrap(CudaDevice device, long rawHandle) {
    if (rawHandle == 0) {
      throw new IllegalArgumentException("The raw handle of an array must not be 0");
    }
    return new CudaArray(Handle.foreign(device.getOrdinal()), rawHandle, true);
  }

  /** The shape and format, as the driver reported them. */
  public CudaArrayDescriptor getDescriptor() {
    return descriptor;
  }

  /** The size in elements. An unused dimension is 1, and z counts layers and faces. */
  public CudaDim getExtent() {
    return descriptor.getExtent();
  }

  /** The number of elements, in all layers and faces. */
  public long getElementCount() {
    CudaDim extent = getExtent();
    return (long) extent.x() * extent.y() * extent.z();
  }

  /** The size of the elements in bytes, without the hardware's padding. */
  public long getSize() {
    return getElementCount() * descriptor.getFormat().elementSize();
  }

  /**
   * The {@code CUarray}, for other CUDA libraries. It is valid until the array's owner is closed.
   * All the device's work counts as its use from then on, as after {@link
   * cudajvm.CudaRange#getAddress}.
   *
   * @throws IllegalStateException if the owner is closed
   */
  public long getRawHandle() {
    owner.expose();
    return raw;
  }

  /** As {@link #getRawHandle}, for cudajvm's own calls, which note their uses. */
  long raw() {
    owner.requireOpen();
    return raw;
  }

  /**
   * Fills this whole array from a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param source one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyFrom(byte[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /**
   * Fills this whole array from a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param source one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyFrom(char[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /**
   * Fills this whole array from a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param source one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyFrom(short[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /**
   * Fills this whole array from a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param source one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyFrom(int[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /**
   * Fills this whole array from a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param source one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyFrom(float[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /**
   * Fills this whole array from a NIO buffer's remaining values, and leaves its position alone. It
   * blocks until the data has arrived, after all earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param source one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless exactly that many remain
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyFrom(Buffer source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /**
   * Fills this whole array from the start of linear memory, whose rows are tightly packed. It
   * blocks until the data has arrived, after all earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @throws IndexOutOfBoundsException if the memory is too small
   * @throws IllegalArgumentException if it is on another device, or is a typed buffer whose
   *     elements are not of this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyFrom(CudaRange source) {
    ElementFormats.requireFit(source, getDescriptor().getFormat());
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /**
   * Copies all of another array into this one, at (0, 0, 0). It blocks until the data has arrived,
   * after all earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @throws IndexOutOfBoundsException if it is larger along any axis
   * @throws IllegalArgumentException if it has another format, or is on another device
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyFrom(CudaArray source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /**
   * Copies this whole array to a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param target gets one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyTo(byte[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /**
   * Copies this whole array to a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param target gets one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyTo(char[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /**
   * Copies this whole array to a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param target gets one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyTo(short[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /**
   * Copies this whole array to a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param target gets one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyTo(int[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /**
   * Copies this whole array to a Java array. It blocks until the data has arrived, after all
   * earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param target gets one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless it has exactly that length
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyTo(float[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /**
   * Copies this whole array to a NIO buffer's remaining values, and leaves its position alone. It
   * blocks until the data has arrived, after all earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @param target gets one value for each channel of each element, row after row
   * @throws IndexOutOfBoundsException unless exactly that many remain
   * @throws IllegalArgumentException if its type cannot carry this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyTo(Buffer target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /**
   * Copies this whole array to the start of linear memory, with tightly packed rows. It blocks
   * until the data has arrived, after all earlier work on both ends, on any stream.
   *
   * <p>CUDA function: {@code cuMemcpy3DAsync}.
   *
   * @throws IndexOutOfBoundsException if the memory is too small
   * @throws IllegalArgumentException if it is on another device, or is a typed buffer whose
   *     elements are not of this array's format
   * @throws IllegalStateException if an end is closed, or this thread is capturing a graph
   */
  public void copyTo(CudaRange target) {
    ElementFormats.requireFit(target, getDescriptor().getFormat());
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /**
   * Frees the array, unless this is a view, after the work that uses it. It does not wait for that.
   * Closing again does nothing. Textures, surfaces and references over it keep working, and it is
   * then freed after the last of them.
   *
   * <p>CUDA function: {@code cuArrayDestroy}.
   */
  @Override
  public void close() {
    if (!isView) {
      owner.close();
    }
  }

  @Override
  public String toString() {
    return "CudaArray[" + descriptor + "]";
  }
}
