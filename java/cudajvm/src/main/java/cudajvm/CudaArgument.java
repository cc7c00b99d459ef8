package cudajvm;

/**
 * An object that a kernel can take as an argument: device memory, which arrives as a pointer, or a
 * struct. Only this library's classes implement it.
 */
public interface CudaArgument {}
