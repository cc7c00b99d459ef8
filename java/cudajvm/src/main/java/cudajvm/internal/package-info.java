/**
 * How the API's packages and the drop-in reach behind a public object. Nothing in this package or
 * in those below it is API.
 */
@NullMarked
package cudajvm.internal;

import org.jspecify.annotations.NullMarked;
