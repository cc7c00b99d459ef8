/**
 * Pipelines. Their kernels are plain Java too, into which the translator inlines the user's
 * functions. All elements are boxed here, which costs nothing on the GPU, and null stands for no
 * element.
 */
@NullMarked
package cudajvm.compute.internal.pipeline;

import org.jspecify.annotations.NullMarked;
