package cudajvm.internal.runtime;

/** A backing that a kernel receives as 64 bits, such as an address or a texture object. */
public interface ScalarArgument extends Backing {
  long bits();
}
