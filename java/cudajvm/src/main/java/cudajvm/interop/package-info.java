/**
 * Calling any other CUDA library on cudajvm's streams and memory. Start at {@link
 * cudajvm.interop.CudaScope}.
 *
 * @since 0.2.0
 */
@NullMarked
package cudajvm.interop;

import org.jspecify.annotations.NullMarked;
