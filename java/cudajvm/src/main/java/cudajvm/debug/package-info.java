/**
 * Finding what is wrong or slow: {@link cudajvm.debug.CudaDebugMode} and {@link
 * cudajvm.debug.CudaProfiler}.
 *
 * @since 0.2.0
 */
@NullMarked
package cudajvm.debug;

import org.jspecify.annotations.NullMarked;
