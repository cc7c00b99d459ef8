/**
 * Apache Arrow's vectors and record batches on the GPU, with their nulls. Start at {@link
 * cudajvm.arrow.CudaRecordBatch} or {@link cudajvm.arrow.CudaColumn}.
 *
 * @since 0.3.0
 */
@NullMarked
package cudajvm.arrow;

import org.jspecify.annotations.NullMarked;
