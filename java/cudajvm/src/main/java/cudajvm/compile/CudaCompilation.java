package cudajvm.compile;

import cudajvm.CudaDevice;
import cudajvm.CudaImage;
import cudajvm.CudaModule;
import cudajvm.CudaTarget;
import cudajvm.internal.Internals;
import cudajvm.internal.jni.ToolOutput;
import cudajvm.internal.launch.LoadedModule;
import java.util.Map;

/** The result of compiling or linking: an image and what is known about it. Immutable. */
public final class CudaCompilation {
  private final CudaImage image;
  private final CudaTarget target;
  private final String log;
  private final Map<String, String> linkNames;
  private final boolean fromCache;

  CudaCompilation(
      ToolOutput result, CudaTarget target, Map<String, String> linkNames, boolean fromCache) {
    image = CudaImage.of(result.image());
    log = result.log();
    this.target = target;
    this.linkNames = Map.copyOf(linkNames);
    this.fromCache = fromCache;
  }

  /** The compiled or linked code, ready to load, link or store. */
  public CudaImage getImage() {
    return image;
  }

  /** The architecture that it was compiled or linked for. */
  public CudaTarget getTarget() {
    return target;
  }

  /** The warnings, each with its file and line, or an empty string. */
  public String getLog() {
    return log;
  }

  /** The name in the image of each expression given to {@link CudaProgram#withName}. */
  public Map<String, String> getLinkNames() {
    return linkNames;
  }

  /** Whether this came from the disk cache, and not from the compiler. */
  public boolean isFromCache() {
    return fromCache;
  }

  /**
   * Loads the image on a device. The caller closes the result. Its lookups also take the C++
   * expressions of {@link #getLinkNames}. It blocks until the device's queued work is done.
   *
   * <p>CUDA function: {@code cuModuleLoadDataEx}.
   *
   * @throws cudajvm.CudaException if the code does not suit the device
   * @throws IllegalArgumentException if it is LTO-IR, which must be linked first
   */
  public CudaModule load(CudaDevice device) {
    CudaModule plain = CudaModule.load(device, image);
    try {
      LoadedModule loaded = (LoadedModule) Internals.backingOf(plain);
      return Internals.wrap(
          CudaModule.class, new LoadedModule(loaded.owner(), loaded.output(), linkNames));
    } catch (RuntimeException | Error e) {
      try (plain) {
        throw e;
      }
    }
  }

  @Override
  public String toString() {
    return "CudaCompilation[" + image.getKind() + " for " + target + "]";
  }
}
