package com.ibm.cuda;

import cudajvm.CudaImage;
import cudajvm.internal.Internals;
import cudajvm.internal.bridge.CheckedImage;
import cudajvm.internal.bridge.JitOutput;
import cudajvm.internal.bridge.JitSetting;
import cudajvm.internal.bridge.Native;
import cudajvm.internal.runtime.Handle;
import cudajvm.internal.runtime.HandleKind;
import cudajvm.internal.runtime.Opening;
import cudajvm.internal.runtime.TimedNative;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Joins inputs into a cubin for a device. Its calls block while the driver compiles. */
public final class CudaLinker {
  private static final int INVALID_SOURCE = 300;

  private final Handle handle;

  /** Receives the outputs. The driver works from its own copy of the inputs. */
  private final CudaJitOptions options;

  /**
   * Starts a link for a device, with no options. The caller destroys it.
   *
   * <p>CUDA function: {@code cuLinkCreate}.
   *
   * @throws CudaException if there is no such device, or CUDA fails
   */
  public CudaLinker(CudaDevice device) throws CudaException {
    this(device, null);
  }

  /**
   * Starts a link for a device. The caller destroys it.
   *
   * <p>CUDA function: {@code cuLinkCreate}.
   *
   * @param options null for none; they are read now, and every step refreshes their logs and time
   * @throws CudaException if there is no such device, or an option is invalid
   */
  public CudaLinker(CudaDevice device, @Nullable CudaJitOptions options) throws CudaException {
    Objects.requireNonNull(device);
    JitSetting[] settings = CudaJitOptions.settingsOf(options);
    int ordinal = device.ordinal();
    this.options = options == null ? new CudaJitOptions() : options;
    handle =
        Family.DRIVER.get(
            () ->
                Opening.open(
                    ordinal,
                    HandleKind.LINKER,
                    () -> Native.linkerCreate(ordinal, settings),
                    it -> it));
    handle.ignoreLeak();
  }

  /**
   * Adds an input to the link. It blocks while the driver compiles.
   *
   * <p>CUDA function: {@code cuLinkAddData}.
   *
   * @param type what the input is
   * @param name what logs call it, or null
   * @return this linker
   * @throws CudaException if the input is damaged, is of another type, or does not compile
   * @throws IllegalStateException after {@link #destroy}
   */
  public CudaLinker add(CudaJitInputType type, byte[] data, @Nullable String name)
      throws CudaException {
    return add(type, data, name, null);
  }

  /**
   * Adds an input to the link. It blocks while the driver compiles.
   *
   * <p>CUDA function: {@code cuLinkAddData}.
   *
   * @param type what the input is
   * @param name what logs call it, or null
   * @param options for just this input, or null; they may not ask for logs, time or a target
   * @return this linker
   * @throws CudaException if the input is damaged, is of another type, or does not compile
   * @throws IllegalStateException after {@link #destroy}
   */
  public CudaLinker add(
      CudaJitInputType type, byte[] data, @Nullable String name, @Nullable CudaJitOptions options)
      throws CudaException {
    Objects.requireNonNull(type);
    Objects.requireNonNull(data);
    long id = Handles.open(handle).id();
    JitSetting[] settings = CudaJitOptions.settingsOf(options);
    String shown = name == null ? "input" : name.replace('\0', ' ');
    JitOutput output = new JitOutput();
    try {
      CheckedImage code = Internals.api().checked(checked(type, data));
      Family.DRIVER.run(() -> TimedNative.linkerAdd(id, code, shown, settings, output));
      return this;
    } catch (CudaException e) {
      throw asCuda4j(e);
    } finally {
      CudaJitOptions.refresh(options, output);
      refresh(id);
    }
  }

  /**
   * Reads an input to the end of a stream, closes that, and adds it to the link. It blocks while
   * the driver compiles.
   *
   * <p>CUDA function: {@code cuLinkAddData}.
   *
   * @param type what the input is
   * @param name what logs call it, or null
   * @return this linker
   * @throws CudaException if the input is damaged, is of another type, or does not compile
   * @throws IllegalStateException after {@link #destroy}
   * @throws IOException if the stream cannot be read
   */
  public CudaLinker add(CudaJitInputType type, InputStream input, @Nullable String name)
      throws CudaException, IOException {
    return add(type, input, name, null);
  }

  /**
   * Reads an input to the end of a stream, closes that, and adds it to the link. It blocks while
   * the driver compiles.
   *
   * <p>CUDA function: {@code cuLinkAddData}.
   *
   * @param type what the input is
   * @param name what logs call it, or null
   * @param options for just this input, or null; they may not ask for logs, time or a target
   * @return this linker
   * @throws CudaException if the input is damaged, is of another type, or does not compile
   * @throws IllegalStateException after {@link #destroy}
   * @throws IOException if the stream cannot be read
   */
  public CudaLinker add(
      CudaJitInputType type,
      InputStream input,
      @Nullable String name,
      @Nullable CudaJitOptions options)
      throws CudaException, IOException {
    return add(type, Images.readAndClose(input), name, options);
  }

  private static CudaImage checked(CudaJitInputType type, byte[] data) throws CudaException {
    CudaImage image = Images.check(data);
    if (!type.admits(image.getKind())) {
      throw new CudaException(
          CudaError.InvalidKernelImage, "The input is " + image.getKind() + ", not " + type);
    }
    return image;
  }

  /**
   * Links the inputs, and blocks meanwhile.
   *
   * <p>CUDA function: {@code cuLinkComplete}.
   *
   * @return a new array with the cubin, which stays valid after {@link #destroy}; further calls
   *     give the same bytes
   * @throws CudaException if a symbol is undefined or defined twice
   * @throws IllegalStateException after {@link #destroy}
   */
  public byte[] complete() throws CudaException {
    long id = Handles.open(handle).id();
    try {
      return Family.DRIVER.get(() -> TimedNative.linkerComplete(id));
    } catch (CudaException e) {
      throw asCuda4j(e);
    } finally {
      refresh(id);
    }
  }

  /**
   * Drivers report an undefined or duplicate symbol as either status. CUDA4J's programs expect only
   * one of them.
   */
  private static CudaException asCuda4j(CudaException e) {
    return e.code == -INVALID_SOURCE ? e.withCode(CudaError.Unknown) : e;
  }

  private void refresh(long id) {
    JitOutput output = new JitOutput();
    Native.linkerReport(id, output);
    CudaJitOptions.refresh(options, output);
  }

  /**
   * Releases the linker. Its logs and time can still be read. Destroying it again does nothing.
   *
   * <p>CUDA function: {@code cuLinkDestroy}.
   *
   * @throws CudaException if CUDA fails
   */
  public void destroy() throws CudaException {
    Family.DRIVER.run(handle::close);
  }

  /** The error log of the constructor's options, or an empty string. */
  public String getErrorLogBuffer() {
    return options.getErrorLogBuffer();
  }

  /** The information log of the constructor's options, or an empty string. */
  public String getInfoLogBuffer() {
    return options.getInfoLogBuffer();
  }

  /** The wall time of the constructor's options in milliseconds, or 0. */
  public float getWallTime() {
    return options.getWallTime();
  }
}
