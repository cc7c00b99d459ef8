package cudajvm.compile;

import cudajvm.CudaDevice;
import cudajvm.CudaImage;
import cudajvm.CudaModule;
import cudajvm.CudaTarget;
import cudajvm.internal.LoadedModule;
import cudajvm.internal.Seam;
import java.nio.charset.StandardCharsets;
import java.util.Map;

/** The result of compiling or linking: an image and what is known about it. Immutable. */
public final class CudaCompilation {
  private final CudaImage image;
  private final CudaTarget target;
  private final String log;
  private final Map<String, String> linkNames;
  private final boolean fromCache;

  /** {@code parts} are the image and the log, as entries return them. */
  CudaCompilation(
      byte[][] parts, CudaTarget target, Map<String, String> linkNames, boolean fromCache) {
    image = CudaImage.of(parts[0]);
    log = new String(parts[1], StandardCharsets.UTF_8);
    this.target = target;
    this.linkNames = Map.copyOf(linkNames);
    this.fromCache = fromCache;
  }

  /** The code. */
  public CudaImage getImage() {
    return image;
  }

  /** What it was compiled for. */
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
   * Loads the image as {@link CudaModule#load} does. The caller closes the module, whose lookups
   * also take the expressions of {@link #getLinkNames}.
   */
  public CudaModule load(CudaDevice device) {
    CudaModule plain = CudaModule.load(device, image);
    try {
      LoadedModule loaded = (LoadedModule) Seam.coreOf(plain);
      return Seam.wrap(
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
