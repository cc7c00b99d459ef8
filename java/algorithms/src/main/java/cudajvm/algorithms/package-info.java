/**
 * Reductions, scans, sorting and selection on typed buffers.
 *
 * @since 0.2.0
 */
@NullMarked
package cudajvm.algorithms;

import org.jspecify.annotations.NullMarked;
