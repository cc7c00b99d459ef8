package cudajvm.texture;

import cudajvm.CudaObject;
import cudajvm.CudaReference;
import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import cudajvm.internal.Ordering;
import cudajvm.internal.RawObject;
import cudajvm.internal.Seam;
import java.util.function.Function;

/** What a texture or surface reads, as entries take it. */
record Storage(
    Handle owner,
    int kind,
    long raw,
    CudaFormat format,
    int dimensions,
    long first,
    long second,
    long third) {
  // The values of CUresourcetype.
  static final int ARRAY = 0;
  static final int MIPMAPPED = 1;
  static final int LINEAR = 2;
  static final int PITCHED = 3;

  /** In place of a sampler. */
  static long[] surface() {
    return new long[0];
  }

  static Storage of(CudaArray array) {
    return of(array, ARRAY, array.getRawHandle(), array.getDescriptor());
  }

  static Storage of(CudaObject array, int kind, long raw, CudaArrayDescriptor shape) {
    return new Storage(
        Seam.handleOf(array), kind, raw, shape.getFormat(), shape.getDimensions(), 0, 0, 0);
  }

  long[] sampledBy(CudaSampler sampler, int levels) {
    return sampler.toNative(format, dimensions, levels);
  }

  <T> T open(HandleKind what, long[] sampler, Function<RawObject, T> wrap) {
    boolean hasFormat = kind >= LINEAR;
    long[] fields = {
      kind,
      raw,
      hasFormat ? format.type().code : 0,
      hasFormat ? format.channels() : 0,
      first,
      second,
      third
    };
    Ordering.awaitAllocation(owner);
    return Opening.open(
        owner.device(),
        what,
        () -> Native.textureCreate(owner.device(), owner.id(), fields, sampler),
        handle -> wrap.apply(new RawObject(handle, Native.textureRawHandle(handle.id()))));
  }

  void bind(CudaReference reference, long[] sampler) {
    Handle module = Seam.handleOf(reference);
    owner.requireDeviceOf(module);
    Native.moduleBind(module.id(), reference.getName(), owner.id(), raw, sampler);
  }
}
