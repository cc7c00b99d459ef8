package cudajvm.internal.support;

import java.security.AccessController;
import java.security.PrivilegedAction;
import org.jspecify.annotations.Nullable;

/** Does the library's own set-up with its own permissions, whoever happens to call first. */
public final class Privileged {
  private Privileged() {}

  @SuppressWarnings("removal")
  public static <T extends @Nullable Object> T get(PrivilegedAction<T> action) {
    // From Java 24 there is no security manager, and its classes are due to go.
    return Runtime.version().feature() < 24 ? AccessController.doPrivileged(action) : action.run();
  }
}
