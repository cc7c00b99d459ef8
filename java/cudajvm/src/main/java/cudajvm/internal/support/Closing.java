package cudajvm.internal.support;

import java.util.function.Consumer;

/** Closes several things as try-with-resources would. */
public final class Closing {
  private Closing() {}

  /** Closes them all, and then throws the first failure with the others suppressed. */
  public static <T> void all(Iterable<T> things, Consumer<T> close) {
    RuntimeException first = null;
    for (T thing : things) {
      try {
        close.accept(thing);
      } catch (RuntimeException e) {
        if (first == null) {
          first = e;
        } else {
          first.addSuppressed(e);
        }
      }
    }
    if (first != null) {
      throw first;
    }
  }
}
