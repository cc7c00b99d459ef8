/** Loaded kernels, and the packing of their launches. */
@NullMarked
package cudajvm.internal.launch;

import org.jspecify.annotations.NullMarked;
