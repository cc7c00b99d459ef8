package cudajvm;

import cudajvm.internal.launch.PackedStruct;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A struct to pass by value, laid out as CUDA C lays it out, for which there is no Java record.
 * Immutable. It owns nothing: memory that it points to must be open when a kernel is launched with
 * it.
 *
 * <p>A launch compares each field with what the kernel has in its place, and refuses a mix-up of
 * integers, floating-point numbers and pointers. Bytes pass for any field.
 *
 * <p>Factories throw {@link IllegalArgumentException} for an empty struct, a field of another type
 * than those named, arrays nested more than 64 deep, and more than the 32,764 bytes that a kernel
 * can take.
 *
 * <pre>{@code
 * // struct Span { int length; const float* data; float2 range; };
 * function.launch(grid, CudaStruct.of(n, data, CudaStruct.vector(0f, 1f)));
 * }</pre>
 */
public final class CudaStruct implements CudaArgument {
  final PackedStruct packed;

  private CudaStruct(PackedStruct packed) {
    this.packed = packed;
  }

  /**
   * A struct of these fields, each at its natural alignment. A Java {@code byte} is C's {@code
   * char}.
   *
   * @param fields in the order of their declaration: anything that a launch takes, or an array of
   *     such things, which lies inline
   * @throws IllegalArgumentException if there is no field, one is of another type, arrays nest more
   *     than 64 deep, or the struct has more than 32,764 bytes
   */
  public static CudaStruct of(@Nullable Object... fields) {
    return new CudaStruct(PackedStruct.of(fields));
  }

  /**
   * A built-in vector type such as {@code float4} or {@code int2}, which is aligned more strictly
   * than a struct of the same fields.
   *
   * @param components one to four numbers of one primitive type
   * @throws IllegalArgumentException for any others
   */
  public static CudaStruct vector(Number... components) {
    int count = components.length;
    if (count < 1
        || count > 4
        || !Arrays.stream(components).allMatch(it -> it.getClass() == components[0].getClass())) {
      throw new IllegalArgumentException(
          "A vector has one to four numbers of one type, not " + Arrays.toString(components));
    }
    CudaStruct fields = of((Object[]) components);
    return count == 3 ? fields : fields.alignedTo(Math.min(16, fields.getSize()));
  }

  /**
   * A copy of this struct as if declared with {@code __align__(alignment)}, which may add padding.
   *
   * @param alignment in bytes
   * @throws IllegalArgumentException unless it is a power of two
   */
  public CudaStruct alignedTo(int alignment) {
    if (alignment <= 0 || Integer.bitCount(alignment) != 1) {
      throw new IllegalArgumentException("An alignment must be a power of two, not " + alignment);
    }
    return new CudaStruct(packed.alignedTo(alignment));
  }

  /** The size in bytes, with padding: what C calls {@code sizeof}. */
  public int getSize() {
    return packed.size();
  }

  /** The alignment in bytes: what C calls {@code alignof}. */
  public int getAlignment() {
    return packed.alignment();
  }

  /**
   * A copy of the bytes, with zeros for padding: for copying a struct to device memory. That gives
   * out the address of all that it points to, as {@link CudaRange#getAddress} does.
   */
  public byte[] toByteArray() {
    return packed.toByteArray();
  }

  @Override
  public String toString() {
    return "CudaStruct[" + getSize() + " bytes]";
  }
}
