package cudajvm.internal.jni;

/** The driver's handle for a whole allocation, and where in that the exported bytes begin. */
public record ExportedMemory(byte[] handle, long offset) {}
