/**
 * GPU work in the tasks of Apache Spark 3.5 and 4. {@link cudajvm.spark.CudaTask} gives a task its
 * device, and {@link cudajvm.spark.CudaBatches} runs a function over a partition.
 *
 * @since 0.2.0
 */
@NullMarked
package cudajvm.spark;

import org.jspecify.annotations.NullMarked;
