/** The classes that the build generates from the CUDA files beside this folder. */
@NullMarked
package cudajvm.generated;

import org.jspecify.annotations.NullMarked;
