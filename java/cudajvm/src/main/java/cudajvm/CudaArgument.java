package cudajvm;

/**
 * An object that a kernel can take as an argument: device memory, which arrives as a pointer, a
 * texture, a surface, a 16-bit float or a struct. Only this library's classes implement it.
 */
public interface CudaArgument {}
