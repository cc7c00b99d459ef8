package cudajvm.compute.internal.translate;

/**
 * Ends the translation of a block whose rest can never run, since the code before it always throws.
 */
final class Unreachable extends RuntimeException {
  @SuppressWarnings("StaticAssignmentOfThrowable") // It has no stack, and no other state.
  static final Unreachable HERE = new Unreachable();

  private static final long serialVersionUID = 1;

  private Unreachable() {
    super(null, null, false, false);
  }
}
