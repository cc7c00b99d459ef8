package cudajvm.compute.internal.translate;

import cudajvm.compute.internal.bytecode.Unsupported;

/**
 * What the translator knows of a variable. The GPU has no objects, so a reference is taken apart
 * into numbers, and its class is always known.
 */
sealed interface Value
    permits Scalar, Composite, Captured, Deferred, Origin, Unknown, Value.Null, Value.Opaque {
  /** The constant {@code null}. */
  enum Null implements Value {
    NULL
  }

  /** A value that may be passed along, but whose use is refused. */
  final class Opaque implements Value {
    final Unsupported refusal;

    Opaque(String what, String wayRound) {
      refusal = new Unsupported(what, wayRound);
    }
  }
}
