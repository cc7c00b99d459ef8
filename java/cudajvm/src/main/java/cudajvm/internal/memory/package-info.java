/** Ranges of device and host memory, and their allocation. */
@NullMarked
package cudajvm.internal.memory;

import org.jspecify.annotations.NullMarked;
