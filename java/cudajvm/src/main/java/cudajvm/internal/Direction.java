package cudajvm.internal;

/** Which way a copy between Java's memory and a device goes. */
public enum Direction {
  TO_DEVICE,
  TO_HOST
}
