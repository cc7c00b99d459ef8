/**
 * Working with other CUDA libraries, by {@link cudajvm.interop.CudaScope}, and with other
 * processes, by {@link cudajvm.interop.CudaIpcMemory}.
 *
 * @since 0.2.0
 */
@NullMarked
package cudajvm.interop;

import org.jspecify.annotations.NullMarked;
