package cudajvm.internal.memory;

/** Which way a copy between Java's memory and a device goes. */
public enum Direction {
  TO_DEVICE("to the device"),
  TO_HOST("to the host");

  /** How Flight Recorder events name it. */
  public final String words;

  Direction(String words) {
    this.words = words;
  }
}
