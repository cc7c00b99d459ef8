package cudajvm.compute;

import java.util.LinkedHashSet;
import java.util.List;

/**
 * A body has code that the GPU cannot run. Nothing of it has run. The message says what that is,
 * the way round it, and the calls that lead there.
 *
 * @since 0.3.0
 */
public final class CudaUnsupportedCodeException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  private final StackTraceElement[] calls;

  /**
   * For cudajvm's own use.
   *
   * @param reason ends with no full stop
   * @param calls lead to the code, innermost first
   */
  public CudaUnsupportedCodeException(String reason, List<StackTraceElement> calls) {
    super(describe(reason, calls));
    this.calls = calls.toArray(StackTraceElement[]::new);
  }

  private static String describe(String reason, List<StackTraceElement> calls) {
    StringBuilder text = new StringBuilder(reason).append('.');
    // A recursion's calls are shown once.
    for (StackTraceElement call : new LinkedHashSet<>(calls)) {
      text.append("\n  in ").append(call);
    }
    return text.toString();
  }

  /** The place of the code, and then each call that leads there from the body. */
  public List<StackTraceElement> getCalls() {
    return List.of(calls);
  }
}
