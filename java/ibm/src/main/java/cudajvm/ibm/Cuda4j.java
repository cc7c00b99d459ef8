package cudajvm.ibm;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;

/**
 * Gives the {@code cudajvm} object behind a {@code com.ibm.cuda} one, so that a program can move
 * over one call at a time. The two are one resource: closing either closes both. No call blocks.
 *
 * <p>Each method throws {@link IllegalStateException} if the JDK's own {@code com.ibm.cuda} hides
 * this library's, as on OpenJ9 by default. The message gives the remedy.
 */
public final class Cuda4j {
  private Cuda4j() {}

  /**
   * The {@code cudajvm} device with the same number.
   *
   * @throws cudajvm.CudaException if there is no such device
   */
  public static cudajvm.CudaDevice unwrap(com.ibm.cuda.CudaDevice device) {
    return (cudajvm.CudaDevice) behind(device, com.ibm.cuda.CudaDevice.class);
  }

  /**
   * The {@code cudajvm} memory behind this buffer: a {@link cudajvm.CudaBuffer} unless {@code
   * buffer} is a slice.
   */
  public static cudajvm.CudaMemory unwrap(com.ibm.cuda.CudaBuffer buffer) {
    return (cudajvm.CudaMemory) behind(buffer, com.ibm.cuda.CudaBuffer.class);
  }

  /** The {@code cudajvm} stream behind this one. Closing either closes both. */
  public static cudajvm.CudaStream unwrap(com.ibm.cuda.CudaStream stream) {
    return (cudajvm.CudaStream) behind(stream, com.ibm.cuda.CudaStream.class);
  }

  /** The {@code cudajvm} event behind this one. Closing either closes both. */
  public static cudajvm.CudaEvent unwrap(com.ibm.cuda.CudaEvent event) {
    return (cudajvm.CudaEvent) behind(event, com.ibm.cuda.CudaEvent.class);
  }

  /** The {@code cudajvm} module behind this one. Closing it unloads this one too. */
  public static cudajvm.CudaModule unwrap(com.ibm.cuda.CudaModule module) {
    return (cudajvm.CudaModule) behind(module, com.ibm.cuda.CudaModule.class);
  }

  /** The {@code cudajvm} function behind this one, which is valid until the module is unloaded. */
  public static cudajvm.CudaFunction unwrap(com.ibm.cuda.CudaFunction function) {
    return (cudajvm.CudaFunction) behind(function, com.ibm.cuda.CudaFunction.class);
  }

  /**
   * The {@code cudajvm} function that this kernel launches, which is valid until the module is
   * unloaded.
   */
  public static cudajvm.CudaFunction unwrap(com.ibm.cuda.CudaKernel kernel) {
    return (cudajvm.CudaFunction) behind(kernel, com.ibm.cuda.CudaKernel.class);
  }

  /** The {@code cudajvm} memory of this variable, which can be read, written and passed. */
  public static cudajvm.CudaGlobal unwrap(com.ibm.cuda.CudaGlobal global) {
    return (cudajvm.CudaGlobal) behind(global, com.ibm.cuda.CudaGlobal.class);
  }

  /**
   * The {@code cudajvm} reference behind this one, to which {@code CudaTexture.bind} gives an
   * array.
   */
  public static cudajvm.CudaTextureReference unwrap(com.ibm.cuda.CudaTexture texture) {
    return (cudajvm.CudaTextureReference) behind(texture, com.ibm.cuda.CudaTexture.class);
  }

  /**
   * The {@code cudajvm} reference behind this one, to which {@code CudaSurface.bind} gives an
   * array.
   */
  public static cudajvm.CudaSurfaceReference unwrap(com.ibm.cuda.CudaSurface surface) {
    return (cudajvm.CudaSurfaceReference) behind(surface, com.ibm.cuda.CudaSurface.class);
  }

  /**
   * By reflection, so that com.ibm.cuda needs no extra public method, and this class loads even
   * where OpenJ9 hides that package.
   */
  private static Object behind(Object dropIn, Class<?> type) {
    try {
      Method unwrap = type.getDeclaredMethod("unwrap");
      unwrap.setAccessible(true);
      return unwrap.invoke(dropIn);
    } catch (NoSuchMethodException | IllegalAccessException e) {
      throw new IllegalStateException(
          "com.ibm.cuda comes from "
              + type.getModule()
              + ", which hides the one in cudajvm-ibm. On OpenJ9, put both jars on the class path"
              + " and start the JVM with --limit-modules java.se",
          e);
    } catch (InvocationTargetException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }
}
