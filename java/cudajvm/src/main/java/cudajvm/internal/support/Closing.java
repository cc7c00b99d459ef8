package cudajvm.internal.support;

import java.util.Iterator;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Closes several things as try-with-resources would. */
public final class Closing {
  private Closing() {}

  /** Closes them all, and then throws the first failure with the others suppressed. */
  public static <T> void all(Iterable<T> things, Consumer<T> close) {
    Iterator<T> rest = things.iterator();
    untilNull(() -> rest.hasNext() ? rest.next() : null, close);
  }

  /**
   * As {@link #all}, but takes them one by one, so that an Error leaves the rest where they are.
   */
  public static <T> void untilNull(Supplier<@Nullable T> next, Consumer<T> close) {
    RuntimeException first = null;
    for (T thing = next.get(); thing != null; thing = next.get()) {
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
