package cudajvm.internal.jni;

/** The version of one of NVIDIA's libraries. */
public record Version(int major, int minor) {}
