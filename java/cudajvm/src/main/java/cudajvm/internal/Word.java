package cudajvm.internal;

/** A core that a kernel receives as 64 bits, such as an address or a texture object. */
public interface Word extends Core {
  long bits();
}
