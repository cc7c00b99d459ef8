/** Finds and reads the bytecode of methods and lambdas. */
@NullMarked
package cudajvm.compute.internal.bytecode;

import org.jspecify.annotations.NullMarked;
