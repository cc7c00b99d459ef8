package cudajvm.compute.internal.translate;

/** A constant of an enum, by its ordinal. */
final class EnumValue extends Composite {
  EnumValue(Class<?> type, Scalar isNull, Scalar ordinal) {
    super(type, new Value[] {isNull, ordinal});
  }

  static EnumValue of(Enum<?> constant) {
    @SuppressWarnings("EnumOrdinal") // It stands for the constant only while that class is loaded.
    int ordinal = constant.ordinal();
    return new EnumValue(constant.getDeclaringClass(), Scalar.ZERO, Scalar.of(ordinal));
  }

  /** It is -1 for null. */
  Scalar ordinal() {
    return (Scalar) parts[1];
  }

  @Override
  Value[] partsOfNull() {
    return new Value[] {Scalar.ONE, Scalar.of(-1)};
  }

  @Override
  EnumValue with(Value[] parts) {
    return new EnumValue(type, (Scalar) parts[0], (Scalar) parts[1]);
  }
}
