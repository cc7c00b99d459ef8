/**
 * Finds and installs NVIDIA's compilers and libraries. It uses the public API's devices and errors.
 */
@NullMarked
package cudajvm.internal.toolkit;

import org.jspecify.annotations.NullMarked;
