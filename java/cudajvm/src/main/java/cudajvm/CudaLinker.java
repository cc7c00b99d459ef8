package cudajvm;

import cudajvm.internal.Internals;
import cudajvm.internal.bridge.Callback;
import cudajvm.internal.bridge.JitOutput;
import cudajvm.internal.bridge.JitSetting;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.runtime.TimedNative;
import cudajvm.internal.support.LockRank;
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
 *   CudaImage linked = linker.add(caller).add(Path.of("callee.ptx")).complete();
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

  /**
   * Starts a link for a device, with the default options. The caller closes the result.
   *
   * <p>CUDA function: {@code cuLinkCreate}.
   */
  public static CudaLinker create(CudaDevice device) {
    return create(device, CudaJitOptions.defaults());
  }

  /**
   * Starts a link for a device, with options for all its inputs. The caller closes the result.
   *
   * <p>CUDA function: {@code cuLinkCreate}.
   *
   * @throws IllegalArgumentException if the options have a fallback
   */
  public static CudaLinker create(CudaDevice device, CudaJitOptions options) {
    int ordinal = device.getOrdinal();
    JitSetting[] settings = options.forLinker();
    return Opening.open(
        ordinal, HandleKind.LINKER, () -> Native.linkerCreate(ordinal, settings), CudaLinker::new);
  }

  /**
   * Adds PTX or relocatable binary code, which logs call "input 1", "input 2" and so on. It blocks
   * while the driver compiles PTX.
   *
   * <p>CUDA function: {@code cuLinkAddData}.
   *
   * @return this linker
   * @throws CudaException with the log, if the input does not compile or does not suit the device
   * @throws IllegalArgumentException if it is LTO-IR
   * @throws IllegalStateException after {@link #complete} or closing
   */
  public CudaLinker add(CudaImage input) {
    return addInput(input, null, CudaJitOptions.defaults());
  }

  /**
   * Adds PTX or relocatable binary code. It blocks while the driver compiles PTX.
   *
   * <p>CUDA function: {@code cuLinkAddData}.
   *
   * @param name what logs and messages call it
   * @return this linker
   * @throws CudaException with the log, if the input does not compile or does not suit the device
   * @throws IllegalArgumentException if it is LTO-IR
   * @throws IllegalStateException after {@link #complete} or closing
   */
  public CudaLinker add(CudaImage input, String name) {
    return add(input, name, CudaJitOptions.defaults());
  }

  /**
   * Adds PTX or relocatable binary code. It blocks while the driver compiles PTX.
   *
   * <p>CUDA function: {@code cuLinkAddData}.
   *
   * @param name what logs and messages call it
   * @param options for compiling just this input
   * @return this linker
   * @throws CudaException with the log, if the input does not compile or does not suit the device
   * @throws IllegalArgumentException if it is LTO-IR, or the options have a target or a fallback
   * @throws IllegalStateException after {@link #complete} or closing
   */
  public CudaLinker add(CudaImage input, String name, CudaJitOptions options) {
    return addInput(input, Objects.requireNonNull(name, "name"), options);
  }

  /**
   * Adds a file of PTX or relocatable binary code. It blocks while the driver compiles PTX.
   *
   * <p>CUDA function: {@code cuLinkAddData}.
   *
   * @return this linker
   * @throws IOException if the file cannot be read
   * @throws CudaException with the log, if it does not compile or does not suit the device
   * @throws IllegalArgumentException if it is not GPU code, or is LTO-IR
   * @throws IllegalStateException after {@link #complete} or closing
   */
  public CudaLinker add(Path file) throws IOException {
    return add(file, CudaJitOptions.defaults());
  }

  /**
   * Adds a file of PTX or relocatable binary code. It blocks while the driver compiles PTX.
   *
   * <p>CUDA function: {@code cuLinkAddData}.
   *
   * @param options for compiling just this input
   * @return this linker
   * @throws IOException if the file cannot be read
   * @throws CudaException with the log, if it does not compile or does not suit the device
   * @throws IllegalArgumentException if it is not GPU code or is LTO-IR, or the options have a
   *     target or a fallback
   * @throws IllegalStateException after {@link #complete} or closing
   */
  public CudaLinker add(Path file, CudaJitOptions options) throws IOException {
    return addInput(CudaImage.read(file), file.toString(), options);
  }

  /**
   * A callback must not wait for the lock. It gets one of its own, and the Rust core refuses it.
   */
  private Lock turn() {
    return Callback.isRunning() ? new ReentrantLock() : LockRank.OBJECT.check(lock);
  }

  private CudaLinker addInput(CudaImage input, @Nullable String name, CudaJitOptions options) {
    Native.requireSpareStack();
    Lock turn = turn();
    turn.lock();
    try {
      long id = Internals.handleOf(this).id();
      if (sealed) {
        throw new IllegalStateException("A link takes no more inputs after complete()");
      }
      String shown = name == null ? "input " + (inputs + 1) : name;
      TimedNative.linkerAdd(id, input.checked, shown, options.forInput(), new JitOutput());
      inputs++;
      return this;
    } finally {
      turn.unlock();
    }
  }

  /**
   * Links the inputs, and blocks meanwhile. The linker then takes no more inputs, even if this
   * fails.
   *
   * <p>CUDA function: {@code cuLinkComplete}.
   *
   * @return a cubin that outlives the linker; further calls return it again
   * @throws CudaException with the log, if a symbol is undefined or defined twice
   * @throws IllegalStateException if there is no input, or the linker is closed
   */
  public CudaImage complete() {
    Native.requireSpareStack();
    Lock turn = turn();
    turn.lock();
    try {
      long id = Internals.handleOf(this).id();
      if (inputs == 0) {
        throw new IllegalStateException("The link has no input: call add first");
      }
      if (result == null) {
        // The driver takes no more inputs even after a failed link. A callback is refused before
        // the driver sees it, and so seals nothing.
        sealed |= !Callback.isRunning();
        result = new CudaImage(TimedNative.linkerComplete(id), "The linker's output");
      }
      return result;
    } finally {
      turn.unlock();
    }
  }

  /**
   * The logs and the time of all steps of this link so far.
   *
   * @throws IllegalStateException if this object is closed
   */
  public CudaJitReport getJitReport() {
    JitOutput output = new JitOutput();
    Native.linkerReport(Internals.handleOf(this).id(), output);
    return new CudaJitReport(output);
  }

  /**
   * Releases the linker. A cubin from {@link #complete} stays valid. Closing again does nothing.
   *
   * <p>CUDA function: {@code cuLinkDestroy}.
   */
  @Override
  public void close() {
    Internals.handleOf(this).close();
  }
}
