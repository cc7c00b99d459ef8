package cudajvm.compute.internal.translate;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A translated body. It keeps none of the objects that the body had captured.
 *
 * <p>The kernel takes the parameters of its inputs, in their order. Then comes the address of a
 * {@link Failure}'s record, and for each dimension the launch's first index and the range's size.
 * The last dimension lies along the grid's x.
 *
 * @param classes are all whose code or identity it depends on
 */
public record Kernel(
    String name,
    String ptx,
    Range range,
    List<Input> inputs,
    List<Failure> failures,
    Set<Class<?>> classes) {

  /**
   * The bytes of an array's element on the device. A row has its distance from the array, and its
   * length.
   */
  public static int strideOf(Class<?> element) {
    return element.isPrimitive() ? Memory.sizeOf(element) : 2 * Long.BYTES;
  }

  /** The value of each input for this body, or null if the body needs another translation. */
  public @Nullable Object @Nullable [] read(Object body) {
    @Nullable Object[] values = new Object[inputs.size()];
    values[0] = body;
    for (int i = 1; i < values.length; i++) {
      if (!inputs.get(i).readInto(values)) {
        return null;
      }
    }
    return values;
  }
}
