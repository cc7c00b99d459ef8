/** The one way to put work on a stream: {@link cudajvm.internal.queue.WorkQueue}. */
@NullMarked
package cudajvm.internal.queue;

import org.jspecify.annotations.NullMarked;
