/**
 * Graphs of GPU work, which launch far faster than their parts one by one. Build or capture a
 * {@link cudajvm.graph.CudaGraph}, instantiate it, and launch the result any number of times.
 *
 * <p>The rules of package {@link cudajvm} hold. A graph, its copies and its executables keep alive
 * all that their nodes use, even after the caller has closed it.
 */
@NullMarked
package cudajvm.graph;

import org.jspecify.annotations.NullMarked;
