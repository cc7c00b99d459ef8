/** Keeps translated lambdas, and runs them on a device. */
@NullMarked
package cudajvm.compute.internal.run;

import org.jspecify.annotations.NullMarked;
