/** Helpers that know nothing of CUDA objects. It uses no other package of cudajvm. */
@NullMarked
package cudajvm.internal.support;

import org.jspecify.annotations.NullMarked;
