/** The way from {@code com.ibm.cuda} objects to {@code cudajvm} ones. */
@NullMarked
package cudajvm.ibm;

import org.jspecify.annotations.NullMarked;
