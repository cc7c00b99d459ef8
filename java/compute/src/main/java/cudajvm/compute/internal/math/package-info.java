/** Plain Java that is translated in place of JDK methods which the GPU cannot run. */
@NullMarked
package cudajvm.compute.internal.math;

import org.jspecify.annotations.NullMarked;
