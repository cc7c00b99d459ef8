package cudajvm.texture;

import cudajvm.CudaRange;
import cudajvm.CudaType;
import cudajvm.CudaTypedBuffer;
import cudajvm.internal.types.ElementType;
import java.util.List;
import java.util.stream.Stream;

/** Relates a typed buffer's elements to the formats of textures and arrays. */
final class ElementFormats {
  private ElementFormats() {}

  /** Integers are taken as signed. */
  static CudaFormat of(CudaTypedBuffer<?, ?> buffer) {
    CudaType type = buffer.getElementType();
    List<CudaType> channels =
        type.getKind() == CudaType.Kind.STRUCT
            ? type.getFields().stream().map(CudaType.Field::type).toList()
            : List.of(type);
    CudaType first = channels.get(0);
    boolean isUniform =
        channels.stream()
            .allMatch(
                it ->
                    it.getKind() == first.getKind()
                        && it.getSize() * channels.size() == type.getSize());
    ElementType element = isUniform ? ElementType.of(first).orElse(null) : null;
    return Stream.of(CudaFormat.Type.values())
        .filter(it -> it.element == element)
        .findFirst()
        .map(it -> CudaFormat.of(it, channels.size()))
        .orElseThrow(
            () ->
                new IllegalArgumentException("No texture format has elements of the type " + type));
  }

  /**
   * Throws for a typed buffer, unless its numbers are those of the format's channels, with either
   * sign.
   */
  static void requireFit(CudaRange memory, CudaFormat format) {
    if (memory instanceof CudaTypedBuffer<?, ?> buffer
        && !of(buffer).type().element.hasBitsOf(format.type().element)) {
      throw new IllegalArgumentException(
          "The format "
              + format
              + " does not have elements of the type "
              + buffer.getElementType());
    }
  }
}
