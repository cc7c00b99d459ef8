/**
 * Products of matrices and vectors, on NVIDIA's cuBLAS. Start at {@link cudajvm.blas.CudaBlas}.
 *
 * @since 0.2.0
 */
@NullMarked
package cudajvm.blas;

import org.jspecify.annotations.NullMarked;
