package cudajvm.compute.internal.translate;

import org.jspecify.annotations.Nullable;

/**
 * An object that stays in Java's heap. Each field that the code reads becomes an {@link Input}.
 *
 * @param sample is the object of the call that is being translated; only its class may be relied on
 */
record Captured(Input input, Object sample) implements Value {
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Captured that && input.equals(that.input);
  }

  @Override
  public int hashCode() {
    return input.hashCode();
  }
}
