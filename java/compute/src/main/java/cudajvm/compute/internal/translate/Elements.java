package cudajvm.compute.internal.translate;

import cudajvm.compute.internal.ptx.Kind;

/** An array or a typed buffer. A null one has the length 0, so one check covers both mistakes. */
final class Elements extends Composite {
  /** Where the elements lie. */
  enum Space {
    /** In the device's memory. */
    GLOBAL,
    /** In the thread's own memory. */
    LOCAL,
    /** Nowhere: it is an enum's {@code values()}, and each element is its index. */
    ORDINALS
  }

  final Class<?> element;
  final Space space;

  private Elements(Class<?> type, Class<?> element, Space space, Value[] parts) {
    super(type, parts);
    this.element = element;
    this.space = space;
  }

  /** The length is an int for an array, and a long for a buffer. */
  Elements(
      Class<?> type,
      Class<?> element,
      Space space,
      Scalar isNull,
      Scalar address,
      Scalar length,
      Origin origin) {
    this(type, element, space, new Value[] {isNull, address, length, origin, length, length});
  }

  /** This, with a length that may be -1. */
  Elements withLengthOrNull(Scalar lengthOrNull) {
    return with(new Value[] {isNull(), address(), length(), origin(), length(), lengthOrNull});
  }

  /** The length, or -1 for null. A failure takes it as it is, and so costs a check nothing more. */
  Scalar lengthOrNull() {
    return (Scalar) parts[5];
  }

  /** This buffer, with the length as an unsigned int that is at most 2^31. */
  Elements withReach(Scalar reach) {
    return with(new Value[] {isNull(), address(), length(), origin(), reach, lengthOrNull()});
  }

  /** What an index of this kind must be below. */
  Scalar limitFor(Kind index) {
    return index == length().kind ? length() : (Scalar) parts[4];
  }

  Scalar address() {
    return (Scalar) parts[1];
  }

  Scalar length() {
    return (Scalar) parts[2];
  }

  Origin origin() {
    return (Origin) parts[3];
  }

  @Override
  boolean hasShapeOf(Composite other) {
    return other instanceof Elements that
        && type == that.type
        && element == that.element
        && space == that.space;
  }

  @Override
  Value[] partsOfNull() {
    Value[] nulled = super.partsOfNull();
    nulled[2] = Scalar.ofBits(length().kind, 0);
    nulled[4] = Scalar.ofBits(((Scalar) parts[4]).kind, 0);
    nulled[5] = Scalar.ofBits(length().kind, -1);
    return nulled;
  }

  @Override
  Elements with(Value[] parts) {
    return new Elements(type, element, space, parts);
  }
}
