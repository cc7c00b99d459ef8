package cudajvm.internal.runtime;

/** The backing of a texture or surface object, which a kernel receives as the driver's handle. */
public record RawObject(Handle owner, long bits) implements ScalarArgument {}
