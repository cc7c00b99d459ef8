package cudajvm.texture;

import cudajvm.CudaDevice;
import cudajvm.CudaDim;
import cudajvm.CudaMemory;
import cudajvm.CudaObject;
import cudajvm.internal.Flight;
import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import java.nio.Buffer;
import java.util.function.Function;

/**
 * Device memory in the layout of the sampling hardware. Kernels reach it through a {@link
 * CudaTexture} or a {@link CudaSurface}. The caller closes one that it allocated; a mipmap level or
 * a wrapped array owns nothing.
 *
 * <p>The copies here are of the whole array, with the other side tightly packed. They block, after
 * the default stream's earlier work. {@link CudaCopy} has boxes, pitches and streams, and says what
 * is thrown.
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
   * Allocates an array, whose content is undefined.
   *
   * @throws IllegalArgumentException if it is past a limit of the device, which the message states
   */
  public static CudaArray allocate(CudaDevice device, CudaArrayDescriptor descriptor) {
    return open(
        device,
        descriptor,
        0,
        handle -> new CudaArray(handle, Native.arrayRawHandle(handle.id()), false));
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
   * Shows another library's CUarray. The caller vouches that it is one, on this device, for as long
   * as it or a texture over it is used.
   *
   * @throws IllegalArgumentException if the handle is 0, or the format is none of {@link
   *     CudaFormat}
   */
  public static CudaArray wrap(CudaDevice device, long rawHandle) {
    if (rawHandle == 0) {
      throw new IllegalArgumentException("0 is no array");
    }
    return new CudaArray(Handle.foreign(device.getOrdinal()), rawHandle, true);
  }

  /** The shape and format, as the driver reported them. */
  public CudaArrayDescriptor getDescriptor() {
    return descriptor;
  }

  /** See {@link CudaArrayDescriptor#getExtent}. */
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

  /** The CUarray, for other libraries. It is valid until the owner closes. */
  public long getRawHandle() {
    owner.requireOpen();
    return raw;
  }

  /** Copies from a Java array. */
  public void copyFrom(byte[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /** Copies from a Java array. */
  public void copyFrom(char[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /** Copies from a Java array. */
  public void copyFrom(short[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /** Copies from a Java array. */
  public void copyFrom(int[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /** Copies from a Java array. */
  public void copyFrom(float[] source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /** Copies from a NIO buffer's remaining values, and leaves its position. */
  public void copyFrom(Buffer source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /** Copies from linear device memory. */
  public void copyFrom(CudaMemory source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /** Copies all of another array of the same format to this one's corner. */
  public void copyFrom(CudaArray source) {
    CudaCopy.of(CudaCopyEnd.of(source), CudaCopyEnd.of(this)).run();
  }

  /** Copies to a Java array. */
  public void copyTo(byte[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /** Copies to a Java array. */
  public void copyTo(char[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /** Copies to a Java array. */
  public void copyTo(short[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /** Copies to a Java array. */
  public void copyTo(int[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /** Copies to a Java array. */
  public void copyTo(float[] target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /** Copies to a NIO buffer's remaining values, and leaves its position. */
  public void copyTo(Buffer target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /** Copies to linear device memory. */
  public void copyTo(CudaMemory target) {
    CudaCopy.of(CudaCopyEnd.of(this), CudaCopyEnd.of(target)).run();
  }

  /**
   * Gives the array up, unless this is a view. Textures, surfaces and references over it keep
   * working. Otherwise it blocks until the device's queued work is done.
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
