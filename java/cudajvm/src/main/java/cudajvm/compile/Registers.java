package cudajvm.compile;

/** The register limit that compiling and linking share. */
final class Registers {
  private Registers() {}

  static int checked(int registers) {
    if (registers < 1 || registers > 255) {
      throw new IllegalArgumentException(
          "The register limit must be from 1 to 255, not " + registers);
    }
    return registers;
  }
}
