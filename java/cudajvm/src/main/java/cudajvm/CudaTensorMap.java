package cudajvm;

import cudajvm.internal.bridge.Native;
import cudajvm.internal.launch.PackedStruct;
import cudajvm.internal.launch.TensorRules;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.Opening;
import org.jspecify.annotations.Nullable;

/**
 * Describes a buffer as a tensor to the tensor memory accelerator (TMA), with which a kernel moves
 * a whole box to or from shared memory by one instruction. The kernel takes it as {@code const
 * __grid_constant__ CUtensorMap}. It keeps the buffer's memory alive, and the caller closes it.
 *
 * <pre>{@code
 * var tiles = CudaTensorDescriptor.of(new long[] {width, height}, new int[] {32, 8});
 * try (CudaFloats picture = CudaFloats.of(gpu, pixels);
 *     CudaTensorMap map = CudaTensorMap.of(picture, tiles)) {
 *   function.launch(grid, map, out);
 * }
 * }</pre>
 *
 * @since 0.2.0
 */
public final class CudaTensorMap extends CudaObject implements CudaArgument, AutoCloseable {
  /** As cuda.h has it from CUDA 13 on. */
  private static final int ALIGNMENT = 128;

  private final Handle handle;
  private final CudaTensorDescriptor descriptor;
  private final PackedStruct struct;

  private CudaTensorMap(
      Handle handle, Handle owner, byte[] bytes, CudaTensorDescriptor descriptor) {
    super(handle);
    this.handle = handle;
    this.descriptor = descriptor;
    @Nullable Handle[] owners = new Handle[bytes.length / Long.BYTES];
    owners[0] = owner;
    struct = new PackedStruct(bytes, owners, bytes.length, ALIGNMENT);
  }

  /**
   * A map of the start of a buffer. It does not wait for the GPU. The caller closes it.
   *
   * <p>CUDA function: {@code cuTensorMapEncodeTiled}.
   *
   * @throws IllegalArgumentException if the address, a stride or the box breaks a rule, which it
   *     names
   * @throws IndexOutOfBoundsException if the buffer has too few elements
   * @throws IllegalStateException if the buffer is closed
   * @throws CudaException if the GPU is older than sm_90
   */
  public static CudaTensorMap of(CudaNumbers<?, ?, ?> buffer, CudaTensorDescriptor descriptor) {
    Handle owner = buffer.region().owner();
    long id = owner.id();
    CudaTarget target = buffer.getDevice().getComputeCapability();
    if (target.getMajor() < 9) {
      String message =
          "Could not make a tensor map: it needs sm_90 or later, and device %s is %s"
              + " (CUDA_ERROR_NOT_SUPPORTED, 801)";
      throw new CudaException(
          801, "CUDA_ERROR_NOT_SUPPORTED", message.formatted(owner.device(), target), "");
    }
    byte[] bytes =
        Native.tensorMapEncode(owner.device(), TensorRules.check(buffer, descriptor.values()));
    if (id == 0 || owner.isInsideGraph()) {
      // Another library's memory, and a graph's, cannot be kept alive.
      return new CudaTensorMap(Handle.viewOf(owner), owner, bytes, descriptor);
    }
    return Opening.open(
        owner.device(),
        owner.kind(),
        () -> Native.share(id),
        share -> new CudaTensorMap(share, share, bytes, descriptor));
  }

  /** What this was made from. It can be read after closing too. */
  public CudaTensorDescriptor getDescriptor() {
    return descriptor;
  }

  /** What a kernel gets. */
  PackedStruct struct() {
    if (handle.isClosed()) {
      throw new IllegalStateException("The tensor map is closed");
    }
    return struct;
  }

  /**
   * Lets go of the buffer, and does not wait. If that is closed too, its memory is freed after the
   * work that uses it. Closing again does nothing.
   */
  @Override
  public void close() {
    handle.close();
  }
}
