/** The classes that the build generates for the kernels. They are not part of the API. */
@NullMarked
package cudajvm.algorithms.internal;

import org.jspecify.annotations.NullMarked;
