package cudajvm;

import java.util.Objects;

/**
 * A failure of another CUDA library, which its Java binding throws. So a program catches all that
 * CUDA refuses as one {@link CudaException}. A binding may extend it.
 *
 * @since 0.2.0
 */
public non-sealed class CudaLibraryException extends CudaException {
  private static final long serialVersionUID = 1L;

  /**
   * An exception whose message ends with the name and the code, as those of cudajvm do.
   *
   * @param message what was attempted, and why it failed
   * @param name of the library's status, such as {@code CUFFT_INVALID_SIZE}
   * @param code that status as a number
   */
  public CudaLibraryException(String message, String name, int code) {
    super(
        code, Objects.requireNonNull(name, "name"), message + " (" + name + ", " + code + ")", "");
  }
}
