/**
 * Plain Java on the GPU, with Java's answers and Java's exceptions.
 *
 * @since 0.3.0
 */
@NullMarked
package cudajvm.compute;

import org.jspecify.annotations.NullMarked;
