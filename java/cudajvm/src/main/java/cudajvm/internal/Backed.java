package cudajvm.internal;

/** Holds a public object's core where only {@link Seam} can reach it. */
public abstract class Backed {
  final Core core;

  protected Backed(Core core) {
    this.core = core;
  }
}
