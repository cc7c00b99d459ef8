/** Writes PTX, which is the assembly language that NVIDIA's driver compiles. */
@NullMarked
package cudajvm.compute.internal.ptx;

import org.jspecify.annotations.NullMarked;
