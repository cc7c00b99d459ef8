package cudajvm.internal.launch;

import cudajvm.internal.jni.Backing;
import cudajvm.internal.jni.CheckedImage;
import cudajvm.internal.jni.Handle;
import cudajvm.internal.jni.HandleKind;
import cudajvm.internal.jni.JitOutput;
import cudajvm.internal.jni.JitSetting;
import cudajvm.internal.jni.Native;
import cudajvm.internal.jni.Opening;
import cudajvm.internal.jni.Waits;
import cudajvm.internal.support.Flight;
import java.util.function.Function;

/** The backing of a module. */
public record LoadedModule(Handle owner, JitOutput output) implements Backing {
  /**
   * Loads with exactly these options. {@code size} is that of the image as it was given, and {@code
   * output} is filled on failure too.
   */
  public static <T> T load(
      int device,
      CheckedImage image,
      int size,
      JitSetting[] options,
      JitOutput output,
      Function<LoadedModule, T> wrap) {
    return Opening.allocate(
        device,
        HandleKind.MODULE,
        Flight.load(device, size),
        () -> {
          Waits.awaitOutsideDriver(device);
          return Native.moduleLoad(device, image, options, output);
        },
        handle -> wrap.apply(new LoadedModule(handle, output)));
  }
}
