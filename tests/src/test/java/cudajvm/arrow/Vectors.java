package cudajvm.arrow;

import java.util.Random;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.BaseFixedWidthVector;
import org.apache.arrow.vector.types.Types.MinorType;
import org.apache.arrow.vector.types.pojo.Field;

/** Makes vectors for tests. */
final class Vectors {
  private Vectors() {}

  /** It has any bits, and a null in one row of four. The caller closes it. */
  static BaseFixedWidthVector random(BufferAllocator allocator, Field field, int length) {
    BaseFixedWidthVector vector = (BaseFixedWidthVector) field.createVector(allocator);
    Random random = new Random(length + field.getName().hashCode());
    vector.allocateNew(length);
    byte[] bytes = new byte[(int) vector.getDataBuffer().capacity()];
    random.nextBytes(bytes);
    vector.getDataBuffer().setBytes(0, bytes);
    IntStream.range(0, length)
        .filter(i -> !field.isNullable() || random.nextInt(4) > 0)
        .forEach(vector::setIndexDefined);
    vector.setValueCount(length);
    return vector;
  }

  static Field fieldOf(String name, MinorType type) {
    return Field.nullable(name, type.getType());
  }
}
