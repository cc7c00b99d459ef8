package cudajvm.internal;

import cudajvm.internal.jni.Backing;

/** Holds a public object's backing where only {@link Internals} can reach it. */
public abstract class Backed {
  final Backing backing;

  protected Backed(Backing backing) {
    this.backing = backing;
  }
}
