/**
 * Copies and views for {@link java.lang.foreign.MemorySegment}.
 *
 * @since 0.2.0
 */
@NullMarked
package cudajvm.ffm;

import org.jspecify.annotations.NullMarked;
