package cudajvm.texture;

import cudajvm.CudaObject;
import cudajvm.CudaReference;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.bridge.ResourceDescriptor;
import cudajvm.internal.bridge.TextureDescriptor;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.runtime.RawObject;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What a texture or surface reads. A surface has null in place of a texture's descriptor. */
record Storage(Handle owner, ResourceDescriptor resource, CudaFormat format, int dimensions) {
  static Storage of(CudaArray array) {
    return of(array, new ResourceDescriptor.Array(array.raw()), array.getDescriptor());
  }

  static Storage of(CudaObject array, ResourceDescriptor resource, CudaArrayDescriptor shape) {
    return new Storage(
        Internals.handleOf(array), resource, shape.getFormat(), shape.getDimensions());
  }

  TextureDescriptor sampledBy(CudaSampler sampler, int levels) {
    return sampler.toNative(format, dimensions, levels);
  }

  <T> T open(HandleKind kind, @Nullable TextureDescriptor texture, Function<RawObject, T> wrap) {
    return Opening.open(
        owner.device(),
        kind,
        () -> Native.textureCreate(owner.device(), owner.id(), resource, texture),
        handle -> wrap.apply(new RawObject(handle, Native.textureRawHandle(handle.id()))));
  }

  /** Only an array can be bound. */
  void bind(CudaReference reference, @Nullable TextureDescriptor texture) {
    Handle module = Internals.handleOf(reference);
    owner.requireDeviceOf(module);
    long array = ((ResourceDescriptor.Array) resource).array();
    Native.moduleBind(module.id(), reference.getName(), owner.id(), array, texture);
  }
}
