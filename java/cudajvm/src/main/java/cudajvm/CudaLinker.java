package cudajvm;

import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.JitOutput;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import cudajvm.internal.Seam;
import cudajvm.internal.TimedNative;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * The driver's linker: joins PTX, relocatable cubins, fatbins, objects and libraries into one cubin
 * for a device. The caller closes it. Its calls block while the driver compiles.
 *
 * <pre>{@code
 * try (CudaLinker linker = CudaLinker.create(gpu)) {
 *   CudaImage linked = linker.add(caller).add(callee).complete();
 * }
 * }</pre>
 */
public final class CudaLinker extends CudaObject implements AutoCloseable {
  private final Lock lock = new ReentrantLock();
  private int inputs;
  private boolean sealed;
  private @Nullable CudaImage result;

  private CudaLinker(Handle handle) {
    super(handle);
  }

  /** Starts a link with the default options. */
  public static CudaLinker create(CudaDevice device) {
    return create(device, CudaJitOptions.defaults());
  }

  /**
   * Starts a link.
   *
   * @throws IllegalArgumentException if the options have a fallback
   */
  public static CudaLinker create(CudaDevice device, CudaJitOptions options) {
    int ordinal = device.getOrdinal();
    int[] pairs = options.forLinker();
    return Opening.open(
        ordinal, HandleKind.LINKER, () -> Native.linkerCreate(ordinal, pairs), CudaLinker::new);
  }

  /** Adds an input that logs call "input 1", "input 2" and so on. */
  public CudaLinker add(CudaImage input) {
    return addInput(input, null, CudaJitOptions.defaults());
  }

  /** Adds an input under a name for the logs. */
  public CudaLinker add(CudaImage input, String name) {
    return add(input, name, CudaJitOptions.defaults());
  }

  /**
   * Adds an input under a name for the logs, with options for compiling just this input.
   *
   * @throws CudaException with the log, if it does not compile or does not suit the device
   * @throws IllegalArgumentException if the options have a target or a fallback
   * @throws IllegalStateException after {@link #complete}, even a failed one
   */
  public CudaLinker add(CudaImage input, String name, CudaJitOptions options) {
    return addInput(input, Objects.requireNonNull(name, "name"), options);
  }

  /**
   * Adds a file, as {@link CudaImage#read(Path)} reads it.
   *
   * @throws IOException if it cannot be read
   */
  public CudaLinker add(Path file) throws IOException {
    return add(file, CudaJitOptions.defaults());
  }

  /**
   * Adds a file, with options for compiling just this input.
   *
   * @throws IOException if it cannot be read
   */
  public CudaLinker add(Path file, CudaJitOptions options) throws IOException {
    return addInput(CudaImage.read(file), file.toString(), options);
  }

  private CudaLinker addInput(CudaImage input, @Nullable String name, CudaJitOptions options) {
    Native.requireSpareStack();
    lock.lock();
    try {
      long id = Seam.handleOf(this).id();
      if (sealed) {
        throw new IllegalStateException("A link takes no more inputs after complete()");
      }
      String shown = name == null ? "input " + (inputs + 1) : name;
      TimedNative.linkerAdd(id, input.bytes(), shown, options.forInput(), new JitOutput());
      inputs++;
      return this;
    } finally {
      lock.unlock();
    }
  }

  /**
   * Links the inputs. The cubin outlives the linker, and further calls return it again.
   *
   * @throws CudaException with the log, if a symbol is undefined or defined twice
   * @throws IllegalStateException if there is no input
   */
  public CudaImage complete() {
    Native.requireSpareStack();
    lock.lock();
    try {
      long id = Seam.handleOf(this).id();
      if (inputs == 0) {
        throw new IllegalStateException("The link has no input");
      }
      if (result == null) {
        // The driver refuses further inputs even if this fails.
        sealed = true;
        result = new CudaImage(TimedNative.linkerComplete(id), "The linker's output");
      }
      return result;
    } finally {
      lock.unlock();
    }
  }

  /** The logs and the time of all steps so far. */
  public CudaJitReport getJitReport() {
    JitOutput output = new JitOutput();
    Native.linkerReport(Seam.handleOf(this).id(), output);
    return new CudaJitReport(output);
  }

  @Override
  public void close() {
    Seam.handleOf(this).close();
  }
}
