/** Debug mode: guard bytes, and launches that are waited for. */
@NullMarked
package cudajvm.internal.debug;

import org.jspecify.annotations.NullMarked;
