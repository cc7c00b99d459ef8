package cudajvm.compute.internal.pipeline;

import cudajvm.CudaLongs;
import cudajvm.compute.internal.translate.Words;
import java.lang.reflect.Array;
import org.jspecify.annotations.Nullable;

/**
 * What a pipeline's kernel needs beyond Java and its thread. The translator writes each method
 * itself, and checks no index. Only {@link #get} and {@link #notNull} also run on the JVM.
 */
@SuppressWarnings("DoNotCallSuggester") // The kernels call them.
public final class Device {
  private Device() {}

  /** An element of an array or a buffer. A byte or a short becomes an int. */
  static Object get(Object elements, int index) {
    Object element = Array.get(elements, index);
    return element instanceof Byte || element instanceof Short
        ? Integer.valueOf(((Number) element).intValue())
        : element;
  }

  /**
   * A value that the caller uses only if it is not null. The translator learns nothing from a test
   * for null. It would check again at each use, and a warp must converge after every check.
   */
  @SuppressWarnings("NullAway") // The caller knows better.
  static Object notNull(@Nullable Object value) {
    return value;
  }

  /** Writes an element of a buffer. A number is cast to the buffer's type. */
  static void set(Object buffer, long index, Object value) {
    throw onlyOnGpu();
  }

  static @Nullable Object load(@Nullable CudaLongs memory, long index, Words words) {
    throw onlyOnGpu();
  }

  static void store(@Nullable CudaLongs memory, long index, Words words, @Nullable Object value) {
    throw onlyOnGpu();
  }

  /** As {@link #store}, for pinned memory that no buffer stands for. */
  static void storeAt(long address, Words words, @Nullable Object value) {
    throw onlyOnGpu();
  }

  /** A null that has the shape of such a value, which spares the translator an attempt. */
  static @Nullable Object nothing(Words words) {
    throw onlyOnGpu();
  }

  /** A read that sees other threads' writes, and orders nothing. */
  static long peek(@Nullable CudaLongs memory, long index) {
    throw onlyOnGpu();
  }

  /** A write that other threads see, and that orders nothing. */
  static void poke(@Nullable CudaLongs memory, long index, long value) {
    throw onlyOnGpu();
  }

  /**
   * Writes a value to zeroed memory of twice its words, for other threads to {@link #take}. Each
   * word tells that it is written, since a fence would cost several microseconds.
   */
  static void publish(@Nullable CudaLongs memory, long index, Words words, @Nullable Object value) {
    throw onlyOnGpu();
  }

  /** Null until all of the value has arrived. */
  static @Nullable Published take(@Nullable CudaLongs memory, long index, Words words) {
    throw onlyOnGpu();
  }

  /** What {@link #take} gives. */
  public record Published(@Nullable Object value) {}

  /** A shared array of such values, which may be null. Its length is a constant. */
  static @Nullable Object[] shared(Words words, int length) {
    throw onlyOnGpu();
  }

  /** Ends the thread. The others of its block end at their next barrier. */
  static void exit() {
    throw onlyOnGpu();
  }

  /**
   * Comes first. A failure then tells the position {@code first} plus the index that was last
   * blamed. Unless the memory is null, it also raises that element to {@code Long.MAX_VALUE} minus
   * the position.
   */
  static void begin(long first, @Nullable CudaLongs memory, int index) {
    throw onlyOnGpu();
  }

  static void blame(int index) {
    throw onlyOnGpu();
  }

  /** Has the kernel note the value's class. */
  static void tell(@Nullable Object value) {
    throw onlyOnGpu();
  }

  private static AssertionError onlyOnGpu() {
    return new AssertionError("This is only ever translated");
  }
}
