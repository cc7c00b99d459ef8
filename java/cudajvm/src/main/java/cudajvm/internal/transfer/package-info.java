/** The routes of copies between Java's memory and a device. */
@NullMarked
package cudajvm.internal.transfer;

import org.jspecify.annotations.NullMarked;
