/** Compiles an application's CUDA files to fatbins, and writes them with their classes. */
@NullMarked
package cudajvm.internal.precompile;

import org.jspecify.annotations.NullMarked;
