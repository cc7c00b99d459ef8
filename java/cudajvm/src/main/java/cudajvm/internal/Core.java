package cudajvm.internal;

/** What lies behind a public object. */
public interface Core {
  /** The object's own handle or, for a view, that of what it shows. */
  Handle owner();
}
