package cudajvm.internal;

import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Takes other packages from a public object to its core and back, with no public member. */
public final class Seam {
  private static final Map<Class<?>, Function<Core, Backed>> WRAPPERS = new ConcurrentHashMap<>();

  private Seam() {}

  public static Handle handleOf(Backed object) {
    return object.core.owner();
  }

  public static Core coreOf(Backed object) {
    return object.core;
  }

  /** Called by a class's initialiser if other packages make its objects. */
  public static <C extends Core, T extends Backed> void register(
      Class<T> type, Class<C> coreType, Function<C, T> wrapper) {
    WRAPPERS.put(type, core -> wrapper.apply(coreType.cast(core)));
  }

  /** Makes the public object around a core. */
  public static <T extends Backed> T wrap(Class<T> type, Core core) {
    if (!WRAPPERS.containsKey(type)) {
      try {
        MethodHandles.lookup().ensureInitialized(type);
      } catch (IllegalAccessException e) {
        throw new IllegalArgumentException(e);
      }
    }
    return type.cast(Objects.requireNonNull(WRAPPERS.get(type)).apply(core));
  }
}
