/** What the API's packages and the facade share. Nothing here is API. */
@NullMarked
package cudajvm.internal;

import org.jspecify.annotations.NullMarked;
