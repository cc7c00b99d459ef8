package cudajvm.internal;

import java.util.Map;
import java.util.function.Function;

/** The core of a module. {@code linkNames} has the mangled name of each C++ expression. */
public record LoadedModule(Handle owner, JitOutput output, Map<String, String> linkNames)
    implements Core {
  /** Loads with exactly these options. {@code output} is filled on failure too. */
  public static <T> T load(
      int device, byte[] image, int[] options, JitOutput output, Function<LoadedModule, T> wrap) {
    return Opening.allocate(
        device,
        HandleKind.MODULE,
        Flight.load(device, image.length),
        () -> {
          Waits.awaitOutsideDriver(device);
          return Native.moduleLoad(device, image, options, output);
        },
        handle -> wrap.apply(new LoadedModule(handle, output, Map.of())));
  }
}
