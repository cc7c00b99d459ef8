package cudajvm.compute.internal.math;

/** A number of about 106 bits, as the sum of two doubles. The first is that sum, rounded. */
record Wide(double high, double low) {
  static Wide of(double value) {
    return new Wide(value, 0);
  }

  /** It is exact. */
  static Wide sum(double first, double second) {
    double high = first + second;
    double ofSecond = high - first;
    return new Wide(high, (first - (high - ofSecond)) + (second - ofSecond));
  }

  /** It is exact if the first is not the smaller in size. */
  static Wide orderedSum(double large, double small) {
    double high = large + small;
    return new Wide(high, small - (high - large));
  }

  /** It is exact. */
  static Wide product(double first, double second) {
    double high = first * second;
    return new Wide(high, Math.fma(first, second, -high));
  }

  Wide negate() {
    return new Wide(-high, -low);
  }

  Wide plus(double other) {
    Wide sum = sum(high, other);
    return orderedSum(sum.high, sum.low + low);
  }

  Wide plus(Wide other) {
    Wide sum = sum(high, other.high);
    return orderedSum(sum.high, sum.low + (low + other.low));
  }

  Wide times(double other) {
    Wide product = product(high, other);
    return orderedSum(product.high, Math.fma(low, other, product.low));
  }

  Wide times(Wide other) {
    Wide product = product(high, other.high);
    return orderedSum(
        product.high, Math.fma(high, other.low, Math.fma(low, other.high, product.low)));
  }

  Wide timesPowerOfTwo(double power) {
    return new Wide(high * power, low * power);
  }

  Wide dividedBy(Wide other) {
    double quotient = high / other.high;
    double rest = Math.fma(-quotient, other.low, Math.fma(-quotient, other.high, high) + low);
    return orderedSum(quotient, rest / other.high);
  }

  /** Of a number above 0. */
  Wide sqrt() {
    double root = Math.sqrt(high);
    return orderedSum(root, (Math.fma(-root, root, high) + low) / (2 * root));
  }
}
