package cudajvm.compute.internal.bytecode;

/** Code that the GPU cannot run. The translator adds the place, and tells the user. */
public final class Unsupported extends RuntimeException {
  private static final long serialVersionUID = 1;

  /**
   * Both parts are for the user.
   *
   * @param what completes "The GPU cannot run"
   * @param wayRound is a sentence without its full stop
   */
  public Unsupported(String what, String wayRound) {
    super("The GPU cannot run " + what + ". " + wayRound, null, false, false);
  }
}
