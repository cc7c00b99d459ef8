/**
 * Testing kernels with JUnit 5.11 or later. Start at {@link cudajvm.junit.CudaTest}.
 *
 * @since 0.2.0
 */
@NullMarked
package cudajvm.junit;

import org.jspecify.annotations.NullMarked;
