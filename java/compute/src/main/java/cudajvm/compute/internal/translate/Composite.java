package cudajvm.compute.internal.translate;

/** A reference that is made of other values. Two of one shape can be merged part by part. */
abstract sealed class Composite implements Value permits Struct, Elements, EnumValue {
  final Class<?> type;

  /** The first is an int, which is 1 if the reference is null. */
  final Value[] parts;

  Composite(Class<?> type, Value[] parts) {
    this.type = type;
    this.parts = parts;
  }

  final Scalar isNull() {
    return (Scalar) parts[0];
  }

  boolean hasShapeOf(Composite other) {
    return type == other.type;
  }

  abstract Composite with(Value[] parts);

  /** The same reference, which the caller knows is not null. */
  final Composite notNull() {
    Value[] known = parts.clone();
    known[0] = Scalar.ZERO;
    return with(known);
  }

  /** The parts of a null of this shape. A part that does not matter then is left as it is. */
  Value[] partsOfNull() {
    Value[] nulled = parts.clone();
    nulled[0] = Scalar.ONE;
    return nulled;
  }
}
