package cudajvm.internal;

import java.util.Map;

/** The core of a module. {@code linkNames} has the mangled name of each C++ expression. */
public record LoadedModule(Handle owner, JitOutput output, Map<String, String> linkNames)
    implements Core {
  /** Loads with exactly these options. {@code output} is filled on failure too. */
  public static LoadedModule load(int device, byte[] image, int[] options, JitOutput output) {
    try (Flight.Span span = Flight.load(device, image.length)) {
      long id = Native.moduleLoad(device, image, options, output);
      return new LoadedModule(Handle.of(id, device, "module"), output, Map.of());
    }
  }
}
