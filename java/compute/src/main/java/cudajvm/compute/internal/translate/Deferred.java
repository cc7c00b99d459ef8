package cudajvm.compute.internal.translate;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A string or an exception. The GPU only keeps the numbers that go into it, and the JVM makes it if
 * it is thrown.
 */
final class Deferred implements Value {
  /** Makes the object on the JVM. */
  interface Recipe {
    @Nullable Object make(List<@Nullable Object> parts) throws ReflectiveOperationException;
  }

  final Class<?> type;

  /** A primitive among them is boxed, so that its Java type is known. */
  List<Value> parts;

  /** Null for a choice, whose first part is the index of the one part that counts. */
  @Nullable Recipe recipe;

  Deferred(Class<?> type, List<Value> parts, @Nullable Recipe recipe) {
    this.type = type;
    this.parts = parts;
    this.recipe = recipe;
  }

  static Deferred constant(Object value) {
    return new Deferred(value.getClass(), List.of(), parts -> value);
  }
}
