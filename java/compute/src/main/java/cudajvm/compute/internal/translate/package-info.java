/** Translates bytecode to PTX. {@code Translation} tells how. */
@NullMarked
package cudajvm.compute.internal.translate;

import org.jspecify.annotations.NullMarked;
