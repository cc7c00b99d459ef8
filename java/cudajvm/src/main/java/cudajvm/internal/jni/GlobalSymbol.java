package cudajvm.internal.jni;

/** Where a module's variable is, and its size in bytes. */
public record GlobalSymbol(long address, long size) {}
