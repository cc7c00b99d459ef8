package com.ibm.cuda;

import cudajvm.CudaImage;
import cudajvm.internal.Handle;
import cudajvm.internal.HandleKind;
import cudajvm.internal.JitOutput;
import cudajvm.internal.Native;
import cudajvm.internal.Opening;
import cudajvm.internal.TimedNative;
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

  /** Starts a link with no options. */
  public CudaLinker(CudaDevice device) throws CudaException {
    this(device, null);
  }

  /** Starts a link. The options are read now, and their outputs are refreshed by every step. */
  public CudaLinker(CudaDevice device, @Nullable CudaJitOptions options) throws CudaException {
    Objects.requireNonNull(device);
    int[] pairs = CudaJitOptions.pairsOf(options);
    int ordinal = device.ordinal();
    this.options = options == null ? new CudaJitOptions() : options;
    handle =
        Family.DRIVER.get(
            () ->
                Opening.open(
                    ordinal,
                    HandleKind.LINKER,
                    () -> Native.linkerCreate(ordinal, pairs),
                    it -> it));
    handle.ignoreLeak();
  }

  /** Adds an input, under a name for the logs. Returns this linker. */
  public CudaLinker add(CudaJitInputType type, byte[] data, @Nullable String name)
      throws CudaException {
    return add(type, data, name, null);
  }

  /** Adds an input with its own options, which may not ask for logs, time or a target. */
  public CudaLinker add(
      CudaJitInputType type, byte[] data, @Nullable String name, @Nullable CudaJitOptions options)
      throws CudaException {
    Objects.requireNonNull(type);
    Objects.requireNonNull(data);
    long id = Handles.open(handle).id();
    int[] pairs = CudaJitOptions.pairsOf(options);
    String shown = name == null ? "input" : name.replace('\0', ' ');
    JitOutput output = new JitOutput();
    try {
      byte[] code = checked(type, data).toByteArray();
      Family.DRIVER.run(() -> TimedNative.linkerAdd(id, code, shown, pairs, output));
      return this;
    } catch (CudaException e) {
      throw asCuda4j(e);
    } finally {
      CudaJitOptions.refresh(options, output);
      refresh(id);
    }
  }

  /** Reads a stream to its end, closes it, and adds the input. */
  public CudaLinker add(CudaJitInputType type, InputStream input, @Nullable String name)
      throws CudaException, IOException {
    return add(type, input, name, null);
  }

  /** Reads a stream to its end, closes it, and adds the input with its own options. */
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

  /** Links the inputs, and returns a cubin that stays valid after {@link #destroy}. */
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

  /** Drivers report an undefined or duplicate symbol as either status. Programs know the second. */
  private static CudaException asCuda4j(CudaException e) {
    return e.code == -INVALID_SOURCE ? e.withCode(CudaError.Unknown) : e;
  }

  private void refresh(long id) {
    JitOutput output = new JitOutput();
    Native.linkerReport(id, output);
    CudaJitOptions.refresh(options, output);
  }

  /** Releases the linker. Its logs and time can still be read. */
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
