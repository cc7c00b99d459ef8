/** Writes the Java classes and records that stand for compiled CUDA files. */
@NullMarked
package cudajvm.internal.generate;

import org.jspecify.annotations.NullMarked;
