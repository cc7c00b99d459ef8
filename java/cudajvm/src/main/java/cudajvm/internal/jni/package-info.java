/** The entries of the Rust bridge, the records that cross to it, handles, and waiting. */
@NullMarked
package cudajvm.internal.jni;

import org.jspecify.annotations.NullMarked;
