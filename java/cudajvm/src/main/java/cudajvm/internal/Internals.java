package cudajvm.internal;

import cudajvm.CudaObject;
import cudajvm.compile.CudaProgram;
import cudajvm.internal.runtime.Backing;
import cudajvm.internal.runtime.Handle;
import java.lang.invoke.MethodHandles;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The one way behind the public classes. A class that grants access hands it over in its
 * initializer. That initializer never needs the access itself, so two threads cannot wait for each
 * other here.
 */
public final class Internals {
  // Neither object has fields, so a thread that reads one in a race sees all of it.
  private static @Nullable ApiAccess api;
  private static @Nullable CompileAccess compile;

  private Internals() {}

  public static void grant(ApiAccess access) {
    api = access;
  }

  public static void grant(CompileAccess access) {
    compile = access;
  }

  public static ApiAccess api() {
    return Api.ACCESS;
  }

  /** A constant, so that the JIT compiler turns each use into a plain read of a field. */
  private static final class Api {
    static final ApiAccess ACCESS;

    static {
      initialize(CudaObject.class);
      ACCESS = Objects.requireNonNull(api);
    }
  }

  public static CompileAccess compile() {
    initialize(CudaProgram.class);
    return Objects.requireNonNull(compile);
  }

  private static void initialize(Class<?> type) {
    try {
      MethodHandles.lookup().ensureInitialized(type);
    } catch (IllegalAccessException e) {
      throw new LinkageError("The class is public", e);
    }
  }

  public static Backing backingOf(CudaObject object) {
    return api().backingOf(object);
  }

  public static Handle handleOf(CudaObject object) {
    return backingOf(object).owner();
  }
}
