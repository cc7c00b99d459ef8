/** Data jobs in plain Java, with no C++. */
@NullMarked
package cudajvm.examples.data;

import org.jspecify.annotations.NullMarked;
