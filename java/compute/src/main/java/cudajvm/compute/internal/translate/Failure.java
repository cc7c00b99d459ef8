package cudajvm.compute.internal.translate;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A place where the kernel throws, and how the JVM makes that exception.
 *
 * <p>A launch has one record in device memory, which is zero until a thread fails. Of all that
 * fail, the one with the lowest index fills it. Its longs are: the complement of that index's
 * position in the range; a lock; the number of the failure; and the numbers for its message.
 *
 * @param stack is that of the translated code, innermost first
 */
public record Failure(List<StackTraceElement> stack, Maker exception) {
  public static final int POSITION = 0;
  static final int LOCK = 1;
  public static final int NUMBER = 2;
  static final int FIRST_VALUE = 3;
  static final int MOST_VALUES = 29;

  /** In longs. */
  public static final int RECORD_LENGTH = FIRST_VALUE + MOST_VALUES;

  /** Makes an object of a failure's record and the values of the call's inputs. */
  public interface Maker {
    @Nullable Object make(long[] record, @Nullable Object[] inputs)
        throws ReflectiveOperationException;
  }
}
