package cudajvm.compile;

import cudajvm.CudaImage;
import cudajvm.CudaTarget;
import cudajvm.internal.Flight;
import cudajvm.internal.Native;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Links for a named target with nvJitLink, optimising across the inputs that are LTO-IR. It also
 * takes PTX, relocatable cubins, fatbins, objects and libraries. It only collects its inputs until
 * it links, and may link again. Not thread-safe.
 *
 * <pre>{@code
 * CudaLtoLinker.create(target)
 *     .add(kernel.compileToLtoIr(target))
 *     .add(helpers.compileToLtoIr(target))
 *     .linkToCubin()
 *     .load(gpu);
 * }</pre>
 */
public final class CudaLtoLinker {
  private final CudaTarget target;
  private final List<CudaImage> images = new ArrayList<>();
  private final List<String> names = new ArrayList<>();
  private final List<String> options = new ArrayList<>();
  private final Map<String, String> linkNames = new HashMap<>();

  private CudaLtoLinker(CudaTarget target) {
    this.target = Objects.requireNonNull(target, "target");
    options.add("-arch=" + target);
  }

  /** Starts a link. */
  public static CudaLtoLinker create(CudaTarget target) {
    return new CudaLtoLinker(target);
  }

  /** Adds a compilation's image, and passes its C++ expressions on to the result. */
  public CudaLtoLinker add(CudaCompilation input) {
    linkNames.putAll(input.getLinkNames());
    return add(input.getImage());
  }

  /** Adds an input that messages call "input 1", "input 2" and so on. */
  public CudaLtoLinker add(CudaImage input) {
    return add(input, "input " + (images.size() + 1));
  }

  /** Adds an input under a name for messages. Of a library, only what is needed is taken. */
  public CudaLtoLinker add(CudaImage input, String name) {
    Objects.requireNonNull(name, "name");
    images.add(Objects.requireNonNull(input, "input"));
    names.add(name);
    return this;
  }

  /**
   * Adds a file, as {@link CudaImage#read(Path)} reads it.
   *
   * @throws IOException if it cannot be read
   */
  public CudaLtoLinker add(Path file) throws IOException {
    return add(CudaImage.read(file), file.toString());
  }

  /**
   * Limits the registers of each thread.
   *
   * @throws IllegalArgumentException unless that is from 1 to 255
   */
  public CudaLtoLinker setMaxRegisters(int registers) {
    return addRawOption("-maxrregcount=" + Registers.checked(registers));
  }

  /** Appends one option as nvJitLink's manual spells it, such as {@code -lineinfo}. */
  public CudaLtoLinker addRawOption(String option) {
    if (option.strip().startsWith("-arch")) {
      throw new IllegalArgumentException("The target is " + target + "; it excludes " + option);
    }
    options.add(option);
    return this;
  }

  /**
   * Links to machine code. Blocks, also while other threads link.
   *
   * @throws cudajvm.CudaException with the log, if a symbol is undefined or an input does not suit
   *     the target
   * @throws IllegalArgumentException if an input is not relocatable, and so would be left out
   * @throws IllegalStateException if there is no input
   */
  public CudaCompilation linkToCubin() {
    return link(CudaImage.Kind.CUBIN);
  }

  /** Links to PTX, as {@link #linkToCubin} does. Every input must hold LTO-IR. */
  public CudaCompilation linkToPtx() {
    return link(CudaImage.Kind.PTX);
  }

  private CudaCompilation link(CudaImage.Kind kind) {
    if (images.isEmpty()) {
      throw new IllegalStateException("The link has no input");
    }
    Tool.JIT_LINK.open();
    byte[][] parts;
    try (Flight.Span span = Flight.link("nvJitLink")) {
      parts =
          Native.ltoLink(
              images.stream().map(CudaImage::toByteArray).toArray(byte[][]::new),
              names.toArray(String[]::new),
              CudaProgram.architecture(target),
              options.toArray(String[]::new),
              kind.ordinal());
    }
    return new CudaCompilation(parts, target, linkNames, false);
  }
}
